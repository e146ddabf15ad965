"""A home's sign-in to a gateway, after which its questions go through there."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from mcp.client.oauth import AuthorizationHandler, OAuthError, UserAuth, authorize_in_browser
from pydantic import ValidationError

from citewell.auth.oauth_errors import oauth_explained
from citewell.auth.sealing import SealedStore, secret_of
from citewell.auth.sign_in import LOOPBACK_CALLBACK, SignIn
from citewell.core.errors import CitewellError, StoreError, UsageError
from citewell.core.files import replaced_whole
from citewell.core.words import fits_a_header
from citewell.mcp_clients.gateway import Gateway, SignInNeededError
from citewell.settings import LOGIN_NAME
from citewell.stores.engine import Database
from citewell.stores.tokens import DbVault

_ADVICE = "Run `citewell login` again."
_USER = "owner"
_TEAM_TOKEN = "login/token"
_CLAIMS = "login/claims"


class Login:
    def __init__(self, home: Path, database: Database) -> None:
        self._file = home / LOGIN_NAME
        self._store = SealedStore(DbVault(database), secret_of(home, None))

    def current(self) -> SignIn | None:
        try:
            return SignIn.model_validate_json(self._file.read_bytes()) if self._file.exists() else None
        except (OSError, ValidationError) as error:
            raise UsageError(f"Cannot read {self._file}. Delete it, and run `citewell login URL`.") from error

    def gateway(self) -> Gateway:
        if not (sign_in := self.current()):
            raise UsageError("You are not signed in to a gateway. Run `citewell login URL`.")
        return self._gateway(sign_in)

    async def in_browser(self, sign_in: SignIn, open_url: Callable[[str], Awaitable[object]]) -> dict[str, object]:
        """Returns who the gateway takes the user for."""
        stronger = sign_in.model_copy(update={"claims": await self._store.get(f"{_CLAIMS}/{sign_in.gateway}")})
        with oauth_explained("Signing in", _ADVICE):
            await self._of(stronger, partial(authorize_in_browser, open_url=open_url)).authorize()
        try:
            me = await self._gateway(sign_in).route("GET", "/me")
        except CitewellError:
            await self._forget(sign_in)  # or they would stay, with no sign-in for `logout` to end
            raise
        await self._store.put(f"{_CLAIMS}/{sign_in.gateway}", None)
        await self._keep(sign_in)
        return me

    async def with_token(self, sign_in: SignIn, token: str) -> dict[str, object]:
        me = await gateway_with(sign_in.gateway, token).route("GET", "/me")
        await self._store.put(f"{_TEAM_TOKEN}/{sign_in.gateway}", token.strip())
        await self._keep(sign_in)
        return me

    async def end(self, sign_in: SignIn) -> None:
        await self._forget(sign_in)
        await self._store.put(f"{_CLAIMS}/{sign_in.gateway}", None)
        self._file.unlink(missing_ok=True)

    async def _forget(self, sign_in: SignIn) -> None:
        if sign_in.issuer:
            with suppress(OAuthError):  # they are deleted here even if the provider cannot be told
                await self._of(sign_in).delete_tokens()
        else:
            await self._store.put(f"{_TEAM_TOKEN}/{sign_in.gateway}", None)

    def _gateway(self, sign_in: SignIn) -> Gateway:
        on_claims = partial(self._store.put, f"{_CLAIMS}/{sign_in.gateway}")
        return Gateway(sign_in.gateway, partial(self._token, sign_in), _ADVICE, on_claims)

    async def _token(self, sign_in: SignIn, refused: str | None) -> str:
        if sign_in.issuer:
            with oauth_explained("Renewing your sign-in", f"Your sign-in has ended. {_ADVICE}", SignInNeededError):
                return await self._of(sign_in).get_access_token(rejected_token=refused)
        if not (token := await self._store.get(f"{_TEAM_TOKEN}/{sign_in.gateway}")):
            raise SignInNeededError(f"Your token is no longer stored here. {_ADVICE}")
        return token

    def _of(self, sign_in: SignIn, handler: AuthorizationHandler | None = None) -> UserAuth:
        return sign_in.application(self._store, LOOPBACK_CALLBACK, handler=handler).auth(sign_in.gateway, user_id=_USER)

    async def _keep(self, sign_in: SignIn) -> None:
        with suppress(UsageError):  # a damaged file is replaced
            # A sign-in of the same kind to the same gateway has overwritten the last one's tokens.
            if (last := self.current()) and (last.gateway, not last.issuer) != (sign_in.gateway, not sign_in.issuer):
                await self._forget(last)
        try:
            with replaced_whole(self._file) as file:
                file.write(sign_in.model_dump_json(indent=2).encode())
        except OSError as error:
            raise StoreError(f"Cannot write {self._file}: {error.strerror}.") from error


def gateway_with(url: str, token: str) -> Gateway:
    async def given(_: str | None) -> str:
        return token.strip()

    if not (token.strip() and fits_a_header(token.strip())):
        raise UsageError("That is not a token. Give the one that `citewell token create` printed.")
    return Gateway(url, given, "Ask for a new one.")
