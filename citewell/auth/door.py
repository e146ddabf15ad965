"""What every service that listens does first: tells who is calling, or turns them away as RFC 6750 and 9728 say."""

import base64
import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from citewell.auth.identity import LOCAL_OWNER, BadTokenError, Identity, Verifier
from citewell.auth.jwts import MissingScopeError
from citewell.core.errors import AccessDeniedError, CitewellError, StoreError
from citewell.core.hosts import host_of, is_loopback, origin_of

METADATA_PATH = "/.well-known/oauth-protected-resource"


class RefusalError(Exception):
    def __init__(self, status: int, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.headers = dict(headers or {})

    @property
    def response(self) -> JSONResponse:
        return JSONResponse({"detail": str(self)}, self.status, self.headers)


def is_from_this_machine(headers: Headers) -> bool:
    """Any web page may send a request to this machine, or point its own name at it."""
    own = f"http://{headers.get('host', '')}"
    return is_loopback(host_of(own)) and headers.get("origin", own) == own


@dataclass(frozen=True)
class Door:
    """With no verifier, it admits programs on this machine as the owner."""

    url: str
    verifier: Verifier | None = None
    tenants: Collection[str] = ()
    issuer: str | None = None
    scope: str | None = None
    more_metadata: Mapping[str, Any] = field(default_factory=dict)

    async def identify(self, headers: Headers) -> Identity:
        if not (is_from_this_machine(headers) or (self.verifier and self._is_for_its_own_site(headers))):
            raise RefusalError(403, "Requests from another site's pages, or under another name, are not served.")
        if self.verifier is None:
            return LOCAL_OWNER
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise self._challenge(401, "Send a token as: Authorization: Bearer TOKEN")
        try:
            identity = await self.verifier.verify(token.strip())
        except BadTokenError as error:
            raise self._bad_token(str(error)) from error
        except MissingScopeError as error:
            raise self._challenge(403, str(error), error="insufficient_scope") from error
        except StoreError as error:  # which names the store, to a caller who is not yet known
            logging.getLogger(__name__).warning("%s", error)
            raise RefusalError(503, "The service cannot use its store. Try again shortly.") from error
        except CitewellError as error:
            raise RefusalError(403 if isinstance(error, AccessDeniedError) else 503, str(error)) from error
        if identity.tenant not in self.tenants:
            raise RefusalError(403, "Your organisation is not a tenant here.")
        return identity

    def _bad_token(self, reason: str) -> RefusalError:
        told = f"The token {reason}."
        return self._challenge(401, told, error="invalid_token", error_description=told)

    def step_up(self, detail: str, claims: str) -> RefusalError:
        return self._challenge(
            401, detail, error="insufficient_claims", claims=base64.b64encode(claims.encode()).decode()
        )

    @property
    def metadata_routes(self) -> list[Route]:
        document = {
            "resource": self.url,
            "bearer_methods_supported": ["header"],
            **({"authorization_servers": [self.issuer]} if self.issuer else {}),
            **({"scopes_supported": [self.scope]} if self.scope else {}),
            **self.more_metadata,
        }

        async def metadata(_: Request) -> JSONResponse:
            return JSONResponse(document)

        paths = dict.fromkeys((self._metadata_path, METADATA_PATH)) if self.verifier else {}
        return [Route(path, metadata) for path in paths]

    @property
    def _metadata_path(self) -> str:
        return METADATA_PATH + urlsplit(self.url).path.rstrip("/")

    def _is_for_its_own_site(self, headers: Headers) -> bool:
        """Behind a proxy or a service it goes by many names, and the token is what protects it."""
        own = origin_of(self.url)
        is_named_well = not is_loopback(host_of(own)) or is_loopback(host_of(f"http://{headers.get('host', '')}"))
        return is_named_well and headers.get("origin", own) == own

    def _challenge(self, status: int, detail: str, **parameters: str) -> RefusalError:
        parameters |= {"resource_metadata": origin_of(self.url) + self._metadata_path}
        parameters |= {"scope": self.scope} if self.scope else {}
        challenge = ", ".join(f'{name}="{value}"' for name, value in parameters.items())
        return RefusalError(status, detail, {"WWW-Authenticate": f"Bearer {challenge}"})
