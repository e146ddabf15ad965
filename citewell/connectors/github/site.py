"""How GitHub's API is called: its headers, its rate limits, and whose token goes with a request."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import jwt

from citewell.connectors.credentials import Credential
from citewell.connectors.errors import RefusedError, SignedOutError
from citewell.connectors.github.settings import GitHubSettings
from citewell.connectors.http import Caller, Reply, Site, path
from citewell.connectors.paging import by_link_header
from citewell.core.json_values import at
from citewell.core.retry_after import retry_after

_UNSTATED_WAIT = 60
_TOKEN_SECONDS = 50 * 60  # of the hour that an installation's token lasts
_APP_ADVICE = "Check app_id, installation_id and the private key, and this machine's clock."


class Api(Site):
    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}  # noqa: RUF012

    def __init__(self, settings: GitHubSettings, caller: Caller) -> None:
        super().__init__("GitHub", settings.api_url, caller)
        self.settings = settings

    def rows(self, target: str, key: str = "", /, **params: Any) -> AsyncIterator[Any]:
        return by_link_header(self, target, {**params, "per_page": 100}, key)

    def text(self, row: Any, *keys: str) -> str:
        """What a reply must hold under these nested keys."""
        value = at(row, *keys)
        if not isinstance(value, str | int) or value == "":
            raise self.unexpected(f"the field {'.'.join(keys)}")
        return str(value)

    def throttle(self, reply: Reply) -> float | None:
        """A 403 is a rate limit or a refusal, which only its headers and words tell apart."""
        if reply.status not in (403, 429):
            return super().throttle(reply)
        if (asked := retry_after(reply.headers)) is not None:
            return asked
        if reply.headers.get("x-ratelimit-remaining") == "0":
            with suppress(KeyError, ValueError):
                return max(1, int(reply.headers["x-ratelimit-reset"]) - time_of(reply).timestamp() + 1)
            return _UNSTATED_WAIT
        return _UNSTATED_WAIT if reply.status == 429 or "rate limit" in self.said(reply).lower() else None


class Anonymous(Api):
    async def credential(self) -> None:
        return None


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


def time_of(reply: Reply) -> datetime:
    """By the service's clock, which is the one that its reset times and `since` go by."""
    with suppress(KeyError, ValueError):
        return datetime.fromtimestamp(parsedate_to_datetime(reply.headers["date"]).timestamp(), UTC)
    return datetime.now(UTC)
