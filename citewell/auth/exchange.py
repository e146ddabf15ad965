"""From the caller's token to one that is meant for the next hop alone."""

import asyncio
import math
import os
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, Protocol
from urllib.parse import quote

import jwt

from citewell.auth.http import json_reply
from citewell.auth.identity import Identity
from citewell.auth.jwts import audiences_in
from citewell.core.document import sha256
from citewell.core.errors import AccessDeniedError, CitewellError, UsageError, one_line
from citewell.core.words import fits_a_header
from citewell.settings import OAuthClient

_ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"
JWT = "urn:ietf:params:oauth:token-type:jwt"
_GRANT = "urn:ietf:params:oauth:grant-type:token-exchange"
_OF_THE_USER = ("invalid_request", "invalid_grant", "access_denied", "interaction_required", "consent_required")
_LONGEST_KEPT = 300  # so that the provider gets to refuse a user who has been disabled
_MARGIN = 20
_MOST_KEPT = 10_000

_Key = tuple[str, str, str | None]


class StepUpError(AccessDeniedError):
    """The provider wants the user to sign in again, with these claims."""

    def __init__(self, claims: str) -> None:
        super().__init__("The identity provider asks for a stronger sign-in. Sign in again.")
        self.claims = claims


class Exchanger(Protocol):
    async def exchange(self, identity: Identity, audience: str, scope: str | None) -> tuple[str, float]:
        """The new token, and when it expires."""


class Exchanges:
    """Keeps each token for a while. Calls that want the same one meanwhile share one exchange."""

    def __init__(self, exchanger: Exchanger, tenant_claim: str | None = None) -> None:
        self._exchanger = exchanger
        self._tenant_claim = tenant_claim
        self._kept: OrderedDict[_Key, asyncio.Task[tuple[str, float]]] = OrderedDict()

    async def token_for(self, identity: Identity, audience: str, scope: str | None = None, refused: str = "") -> str:
        """`refused` is a token from here that was not accepted."""
        key = (sha256(identity.token), audience, scope)
        if not (task := self._kept.get(key)) or (task.done() and not _is_usable(task, refused)):
            task = self._kept[key] = asyncio.create_task(self._exchange(identity, audience, scope))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())  # its caller may have gone
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        return (task.result() if task.done() else await asyncio.shield(task))[0]

    async def _exchange(self, identity: Identity, audience: str, scope: str | None) -> tuple[str, float]:
        token, expires = await self._exchanger.exchange(identity, audience, scope)
        claims = _claims_of(token)
        if claims.get(self._tenant_claim or "", identity.tenant) not in (identity.tenant, [identity.tenant]):
            raise AccessDeniedError(f"The token that the provider made for {audience} is of another tenant than yours.")
        audiences = audiences_in(claims)
        if token == identity.token or audiences & identity.audiences or audiences > {audience.removesuffix("/")}:
            raise CitewellError(
                f"The token that the provider made for {audience} is valid at another service too, so it was not "
                "sent. Have the provider give it that one audience."
            )
        return token, min(expires - _MARGIN, time.time() + _LONGEST_KEPT)


class StandardExchanger:
    """RFC 8693."""

    def __init__(
        self, what: str, endpoint: Callable[[], Awaitable[str]], client: OAuthClient | None, kind: str = _ACCESS_TOKEN
    ) -> None:
        self._what = what
        self._endpoint = endpoint
        self._basic = client and (quote(client.client_id or "", safe=""), quote(secret_in(client), safe=""))
        self._kind = kind

    async def exchange(self, identity: Identity, audience: str, scope: str | None) -> tuple[str, float]:
        form = {
            "grant_type": _GRANT,
            "subject_token": identity.token,
            "subject_token_type": self._kind,
            "resource" if audience.startswith(("http://", "https://")) else "audience": audience,
            "scope": scope,
        }
        sent = {name: value for name, value in form.items() if value}
        status, body = await json_reply(self._what, "POST", await self._endpoint(), data=sent, auth=self._basic)
        is_answer = status == 200 or (status < 500 and "error" in body)
        return token_in(body if is_answer else {"error": f"status {status}"}, self._what, identity)


def token_in(reply: Mapping[str, Any], what: str, identity: Identity) -> tuple[str, float]:
    if isinstance(token := reply.get("access_token"), str) and token and fits_a_header(token):
        lifetime = 60.0
        with suppress(KeyError, TypeError, ValueError):
            lifetime = float(reply["expires_in"])
        return token, time.time() + (lifetime if math.isfinite(lifetime) else 60)
    code = str(reply.get("error", "no token in its reply"))
    said = one_line(f"{code}: {reply.get('error_description', '')}".replace(identity.token, "***").rstrip(": "), 200)
    raise (AccessDeniedError if code in _OF_THE_USER else CitewellError)(
        f"The token exchange at {what} failed ({said.rstrip('.')})."
    )


def secret_in(client: OAuthClient) -> str:
    if not (secret := os.environ.get(client.client_secret_env or "", "").strip()):
        variable = client.client_secret_env or "a variable, and name it in client_secret_env"
        raise UsageError(f"The OAuth client '{client.client_id}' needs its secret. Put it in {variable}.")
    return secret


def _is_usable(task: asyncio.Task[tuple[str, float]], refused: str) -> bool:
    return not (task.cancelled() or task.exception()) and task.result()[0] != refused and task.result()[1] > time.time()


def _claims_of(token: str) -> dict[str, Any]:
    try:
        return jwt.decode(token, options={"verify_signature": False})
    except jwt.PyJWTError:  # an opaque one, which only its own server can read
        return {}
