"""Signs in as a GitHub App."""

import asyncio
import os
import time

import jwt

from citewell.connectors.credentials import Credential
from citewell.connectors.errors import RefusedError, SignedOutError
from citewell.connectors.github.settings import GitHubSettings
from citewell.connectors.github.site import Api
from citewell.connectors.http import Caller
from citewell.connectors.paths import path

_TOKEN_SECONDS = 50 * 60  # of the hour that an installation's token lasts
_APP_ADVICE = "Check app_id, installation_id and the private key, and this machine's clock."


class Installation(Api):
    """Calls as a GitHub App's installation, with tokens that it makes as they run out."""

    def __init__(self, settings: GitHubSettings, caller: Caller) -> None:
        super().__init__(settings, caller)
        self._app = _App(settings, caller)
        self._making = asyncio.Lock()
        self._token, self._good_until = "", 0.0

    async def credential(self) -> Credential:
        async with self._making:
            if time.time() >= self._good_until:
                self._token, self._good_until = await self._new_token(), time.time() + _TOKEN_SECONDS
        return Credential(self._token, advice=_APP_ADVICE)

    async def renew(self) -> bool:
        self._good_until = 0
        return bool(self._token)

    async def _new_token(self) -> str:
        target = path("/app/installations/{}/access_tokens", self.settings.installation_id)
        try:
            return self.text(await self._app.post(target, None), "token")
        except RefusedError as error:
            raise SignedOutError(f"The app was given no token: {error} {_APP_ADVICE}") from error


class _App(Api):
    async def credential(self) -> Credential:
        variable = self.settings.private_key_env or ""
        # Secret stores often hold a PEM file on one line.
        if not (key := os.environ.get(variable, "").strip().replace("\\n", "\n")):
            raise SignedOutError(f"The environment variable {variable} is not set. Set it to the app's private key.")
        now = int(time.time())
        claims = {"iat": now - 60, "exp": now + 8 * 60, "iss": str(self.settings.app_id)}  # clocks differ
        try:
            return Credential(await asyncio.to_thread(jwt.encode, claims, key, "RS256"), advice=_APP_ADVICE)
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise SignedOutError(
                f"{variable} holds no private key. Set it to the text of the app's .pem file."
            ) from None
