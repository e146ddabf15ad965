"""Who is signed in to the chat. The browser holds a random id; the tokens stay in the vault, which replicas share."""

import secrets
import time
from dataclasses import dataclass
from functools import partial

from mcp.client.oauth import AuthorizationRequest, OAuthApp

from citewell.app.authentication import Authentication
from citewell.app.login import gateway_with
from citewell.auth.exchange import secret_in
from citewell.auth.identity import Identity
from citewell.auth.oauth_errors import oauth_explained
from citewell.auth.sign_in import SignIn
from citewell.core.document import sha256
from citewell.core.errors import UsageError
from citewell.mcp_clients.gateway import Gateway, SignInNeededError

CALLBACK = "/auth/callback"
SESSION_SECONDS = 12 * 3600

_TRUSTED_SECONDS = 10  # for how long the gateway's word on who someone is stands
_ADVICE = "Reload the page to sign in again."
_ENDED = f"Your sign-in has ended. {_ADVICE}"
_BY_PROVIDER = "-"  # in place of a team's token


@dataclass(frozen=True)
class Session:
    identity: Identity
    gateway: Gateway


class Sessions:
    """The chat is only the gateway's client: it checks no token, and asks the gateway whose one is."""

    def __init__(self, auth: Authentication, origin: str) -> None:
        own = auth.own
        if own.issuer and not own.chat.client_id:
            raise UsageError("Signing in to the chat takes an OAuth client. Set client_id in [auth.chat].")
        self.origin = origin
        self.has_provider = own.issuer is not None
        self._secret = secret_in(own.chat) if own.chat.client_secret_env else None
        self._store = auth.sealed(SESSION_SECONDS)
        self._sign_in = SignIn(
            gateway=auth.gateway_url,
            issuer=own.issuer,
            client_id=own.chat.client_id,
            scopes=[own.scope] if own.scope else [],
            is_entra=own.exchange == "entra",
        )
        self._known: dict[str, tuple[Identity, float]] = {}

    async def start(self, page: str, earlier: str) -> tuple[str, AuthorizationRequest]:
        """A new session's id, and where the browser is to sign in on its way to `page`. `earlier` is its last id."""
        cookie, claims = secrets.token_urlsafe(32), await self._store.get(f"{_key(earlier)}/claims")
        with oauth_explained("Signing in", _ADVICE):
            user = self._application().auth(self._sign_in.gateway, user_id=sha256(cookie))
            return cookie, await user.start_authorization(
                session_id=sha256(cookie), data={"page": page}, params={"claims": claims}
            )

    async def finish(self, cookie: str, query: str) -> str:
        """Returns the page that was wanted."""
        with oauth_explained("Signing in", _ADVICE):
            url, key = f"{self.origin}{CALLBACK}?{query}", sha256(cookie)
            result = await self._application().finish_authorization(url, user_id=key, session_id=key)
        if not result.repeated:  # or a session that has ended could be opened again
            await self._store.put(_key(cookie), _BY_PROVIDER)
        return str(result.data["page"])

    async def with_token(self, token: str) -> str:
        await gateway_with(self._sign_in.gateway, token).route("GET", "/me")
        await self._store.put(_key(cookie := secrets.token_urlsafe(32)), token.strip())
        return cookie

    async def exists(self, cookie: str) -> bool:
        return bool(cookie and await self._store.get(_key(cookie)))

    async def session(self, cookie: str) -> Session:
        """Raises SignInNeededError if it has ended. Each window calls from a thread of its own."""
        if not await self.exists(cookie):
            raise SignInNeededError(_ENDED)
        gateway, now = (
            Gateway(self._sign_in.gateway, partial(self._token, cookie), _ADVICE, partial(self._step_up, cookie)),
            time.monotonic(),
        )
        for key, (_, asked) in self._known.copy().items():
            if now - asked >= _TRUSTED_SECONDS:
                self._known.pop(key, None)
        if not (known := self._known.get(_key(cookie))):
            me = await gateway.route("GET", "/me")
            known = self._known[_key(cookie)] = (Identity(me["user"], me["tenant"], frozenset(me["groups"])), now)
        return Session(known[0], gateway)

    async def end(self, cookie: str) -> None:
        await self._store.put(_key(cookie), None)
        if self.has_provider:
            with oauth_explained("Signing out", _ADVICE):
                # Not revoked: providers may end the user's other sessions with it.
                await (
                    self._application().auth(self._sign_in.gateway, user_id=sha256(cookie)).delete_tokens(revoke=False)
                )

    async def _step_up(self, cookie: str, claims: str) -> None:
        """The provider wants a stronger sign-in, which the next one asks it for."""
        await self._store.put(f"{_key(cookie)}/claims", claims)
        await self.end(cookie)

    async def _token(self, cookie: str, refused: str | None) -> str:
        if refused:  # so that reloading leads to the sign-in at once
            self._known.pop(_key(cookie), None)
        if not (kept := await self._store.get(_key(cookie))):
            raise SignInNeededError(_ENDED)
        if not self.has_provider:
            return kept
        with oauth_explained("Renewing your sign-in", _ENDED, SignInNeededError):
            user = self._application().auth(self._sign_in.gateway, user_id=sha256(cookie))
            return await user.get_access_token(rejected_token=refused)

    def _application(self) -> OAuthApp:
        return self._sign_in.application(self._store, self.origin + CALLBACK, self._secret)


def _key(cookie: str) -> str:
    return f"session/{sha256(cookie)}"
