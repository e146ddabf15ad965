"""From a key to access tokens. google-auth makes the grant, which travels as every other call does."""

import asyncio
import os
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from citewell.connectors.credentials import Credential
from citewell.connectors.drive.keys import USER, key_in
from citewell.connectors.drive.settings import DriveSettings
from citewell.connectors.errors import RefusedError, SignedOutError
from citewell.connectors.http import Caller, Reply
from citewell.connectors.site import Site
from citewell.core.errors import CitewellError, one_line

_SCOPES = "https://www.googleapis.com/auth/"
DRIVE_SCOPE = f"{_SCOPES}drive.readonly"
MEMBERS_SCOPE = f"{_SCOPES}admin.directory.group.member.readonly"
USERS_SCOPE = f"{_SCOPES}admin.directory.user.readonly"

_NOT_DELEGATED = ("unauthorized_client", "access_denied", "invalid_scope")


class ScopeRefusedError(SignedOutError):
    """The key is good, but not for this scope."""


@dataclass(frozen=True)
class _Response:
    """As google-auth wants it from a transport."""

    status: int
    data: bytes


class _TokenSite(Site):
    async def credential(self) -> None:
        return None

    def is_signed_out(self, reply: Reply) -> bool:
        return False  # the words of a refusal decide the advice

    async def grant(self, form: dict[str, str]) -> _Response:
        self._secrets |= {form[name] for name in ("assertion", "refresh_token", "client_secret") if form.get(name)}
        # The call that wants the token is what is tried again, or the tries would multiply.
        reply = await self.send("POST", "/token", form=form, is_repeatable=False)
        if not (isinstance(reply.json, dict) and isinstance(reply.json.get("access_token"), str)):
            raise self.unexpected("an access token")
        return _Response(reply.status, reply.content)


class Tokens:
    """For one scope, since delegation refuses a whole token if any of its scopes is not granted."""

    def __init__(self, scope: str, settings: DriveSettings, caller: Caller) -> None:
        self._scope = scope
        self._settings = settings
        self._caller = caller
        self._site = _TokenSite("Google's sign-in", settings.url_of("oauth2"), caller)
        self._turn = asyncio.Lock()
        self._key: dict[str, Any] = {}
        self._credentials: Any = None
        self._is_stale = False
        self._refusal: SignedOutError | None = None

    async def current(self) -> Credential:
        """Renewed shortly before it expires. A user's access token is passed on, as its giver renews it."""
        async with self._turn:
            if self._refusal:
                raise self._refusal
            if self._credentials is None:
                given = await self._caller.credential()
                if self._is_access_token(given.secret):
                    return given
                self._key = self._permitted(key_in(given.secret, self._settings.token_env))
                self._credentials = self._from_key()
            if self._is_stale or not self._credentials.valid:
                await self._refresh()
                self._is_stale = False
            advice = f"The key in {self._settings.token_env} may have been revoked; make a new one."
            return Credential(self._credentials.token, advice=advice)

    def discard(self) -> bool:
        """Whether another token may be had. There is none if it was the key that was refused."""
        self._is_stale = True
        return self._credentials is not None and self._refusal is None

    def _is_access_token(self, secret: str) -> bool:
        """Only the variable's own value may be a path, so that no user's token can name a file with another's key."""
        configured = os.environ.get(self._settings.token_env, "").strip()
        return self._caller.is_delegated and not secret.startswith("{") and secret != configured

    def _permitted(self, key: dict[str, Any]) -> dict[str, Any]:
        if key["type"] != USER and self._caller.is_delegated:
            raise SignedOutError("A service account's key makes no live call to Google Drive. Sign in as a user.")
        if key["type"] == USER and self._settings.subject:
            variable = self._settings.token_env
            raise SignedOutError(f"subject needs a service-account key, and {variable} holds a user's. Remove subject.")
        return key

    def _from_key(self) -> Any:
        try:
            from google.oauth2 import credentials, service_account
        except ImportError as error:
            raise CitewellError("Google Drive needs google-auth. Install it with: pip install google-auth") from error
        # The key's own token_uri is not used, so that no file decides where its secret is sent.
        token_uri, key = f"{self._site.url}/token", self._key
        robot: Any = service_account.Credentials
        user: Any = credentials.Credentials
        try:
            if key["type"] == USER:
                grant = {name: str(key[name]) for name in ("refresh_token", "client_id", "client_secret")}
                return user(None, token_uri=token_uri, **grant)
            names = ("client_email", "private_key", "private_key_id")
            signing: dict[str, Any] = {name: key[name] for name in names if name in key}
            signing["token_uri"] = token_uri
            return robot.from_service_account_info(signing, scopes=[self._scope], subject=self._settings.subject)
        except (KeyError, TypeError, ValueError):  # whose text may quote the key
            variable = self._settings.token_env
            raise SignedOutError(f"The key in {variable} is incomplete or damaged. Download it again.") from None

    async def _refresh(self) -> None:
        from google.auth.exceptions import GoogleAuthError

        loop = asyncio.get_running_loop()

        def transport(body: bytes, **_: Any) -> _Response:
            return asyncio.run_coroutine_threadsafe(self._site.grant(dict(parse_qsl(body.decode()))), loop).result()

        try:
            await asyncio.to_thread(self._credentials.refresh, transport)
        except (RefusedError, GoogleAuthError) as error:
            self._refusal = self._explained(one_line(error).removesuffix(" for /token."))
            raise self._refusal from error

    def _explained(self, said: str) -> SignedOutError:
        opening, settings = f"No token was given: {said.rstrip('.')}.", self._settings
        if self._key["type"] == USER:
            return SignedOutError(f"{opening} Sign in again, and put the new JSON in {settings.token_env}.")
        if any(code in said for code in _NOT_DELEGATED):
            return ScopeRefusedError(
                f"{opening} In the Admin console, under domain-wide delegation, give the client "
                f"{self._key.get('client_id') or self._key['client_email']} the scope {self._scope}."
            )
        user = f", that {settings.subject} is an active user," if settings.subject else ""
        return SignedOutError(
            f"{opening} Check that the key in {settings.token_env} still exists{user} and that this clock is right."
        )
