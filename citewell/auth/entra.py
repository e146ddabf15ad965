"""Microsoft Entra's on-behalf-of flow, which takes the place of RFC 8693 there."""

import asyncio
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from citewell.auth.exchange import StepUpError, secret_in, token_in
from citewell.auth.identity import Identity
from citewell.core.errors import CitewellError, UsageError, one_line
from citewell.settings import OAuthClient


class EntraExchanger:
    def __init__(self, issuer: str, client: OAuthClient) -> None:
        if not find_spec("msal"):
            raise UsageError('exchange = "entra" needs an extra. Install it with: pip install msal')
        self._authority = issuer.rstrip("/").removesuffix("/v2.0")
        self._client_id = client.client_id
        self._secret = secret_in(client)

    async def exchange(self, identity: Identity, audience: str, scope: str | None) -> tuple[str, float]:
        scopes = (scope or f"{audience}/.default").split()
        reply = await asyncio.to_thread(self._acquire, identity.token, scopes)
        if isinstance(claims := reply.get("claims"), str) and "error" in reply:
            raise StepUpError(claims)
        return token_in(reply, "Entra", identity)

    def _acquire(self, token: str, scopes: list[str]) -> Any:
        from msal.exceptions import MsalError

        try:
            return self._application.acquire_token_on_behalf_of(token, scopes)
        except (MsalError, OSError, ValueError, RuntimeError) as error:
            said = one_line(str(error).replace(token, "***"), 160)
            raise CitewellError(f"Cannot use Entra at {self._authority} ({said}).") from error

    @cached_property
    def _application(self) -> Any:
        """Made on first use, as that calls Entra."""
        import msal

        class Forgetful(msal.TokenCache):  # type: ignore[misc]
            """msal would keep every user's tokens for ever, and never read them."""

            def add(self, *_: Any, **__: Any) -> None:
                pass

        return msal.ConfidentialClientApplication(
            self._client_id,
            self._secret,
            authority=self._authority,
            instance_discovery=False,
            token_cache=Forgetful(),
            exclude_scopes=["offline_access"],
            timeout=10,
        )
