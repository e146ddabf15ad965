"""Each user's own grant at a service that takes no exchanged token. The SDK refreshes it, once across replicas."""

from collections.abc import Mapping
from urllib.parse import urlencode

from mcp.client.oauth import (
    AuthorizationServerMetadata,
    OAuthApp,
    OAuthError,
    OAuthStore,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)

from citewell.auth.exchange import secret_in
from citewell.auth.http import new_client
from citewell.auth.identity import Identity
from citewell.auth.oauth_errors import oauth_explained
from citewell.core.errors import AccessDeniedError, UsageError
from citewell.core.hosts import origin_of
from citewell.settings import GrantSettings

# The addresses for authorising and for tokens, the scopes, and what else the service wants.
_SERVICES: Mapping[str, tuple[str, str, list[str], dict[str, str]]] = {
    "atlassian": (
        "https://auth.atlassian.com/authorize",
        "https://auth.atlassian.com/oauth/token",
        [
            *("offline_access", "read:jira-work", "read:jira-user"),
            *(f"read:{what}:confluence" for what in ("space", "page", "content-details", "comment", "attachment")),
        ],
        {"audience": "api.atlassian.com", "prompt": "consent"},
    ),
    "github": (
        "https://github.com/login/oauth/authorize",
        "https://github.com/login/oauth/access_token",
        ["repo", "read:org"],
        {},
    ),
    "google": (
        "https://accounts.google.com/o/oauth2/v2/auth",
        "https://oauth2.googleapis.com/token",
        ["https://www.googleapis.com/auth/drive.readonly"],
        {"access_type": "offline", "prompt": "consent"},
    ),
}
_ENDED = "unauthorized_client"  # Atlassian's word for a revoked grant, which the SDK takes for a fault of ours
_GRANT_TYPES = {"confluence": "atlassian", "jira": "atlassian", "github": "github", "google-drive": "google"}


class Grants:
    def __init__(self, settings: Mapping[str, GrantSettings], gateway: str, store: OAuthStore) -> None:
        self.settings = settings
        self._origin = origin_of(gateway)
        self._store = store

    def name_for(self, connector: str, kind: str) -> str | None:
        """Tenants name their own connectors, so the name alone could send one service's token to another."""
        fitting = (name for name, grant in self.settings.items() if grant.type == _GRANT_TYPES.get(kind))
        return next((name for name in fitting if connector in self.settings[name].connectors), None)

    async def token(self, identity: Identity, name: str) -> str:
        not_connected = f"Your {name} account is not connected. {advice(name)}"
        with oauth_explained(f"Renewing your {name} connection", not_connected):
            try:
                return await self._of(identity, name).get_access_token()
            except OAuthError as error:
                if error.error_code == _ENDED:
                    raise AccessDeniedError(not_connected) from error
                raise

    async def is_connected(self, identity: Identity, name: str) -> bool:
        with oauth_explained(f"Reading your {name} connection", ""):
            status = await self._of(identity, name).status()
        return status.state == "authorized" and not (status.failure and status.failure.error_code == _ENDED)

    async def start(self, identity: Identity, name: str) -> tuple[str, str]:
        """Where the user's browser is to go, and the state with which it comes back."""
        with oauth_explained(f"Connecting {name}", advice(name)):
            request = await self._of(identity, name).start_authorization(session_id=identity.key)
        return request.url, request.state

    async def finish(self, identity: Identity, name: str, returned: Mapping[str, str]) -> None:
        """Only for the user who started it."""
        # Without `iss`, which some services give another origin: each has a callback of its own instead.
        query = urlencode({key: returned[key] for key in ("code", "state", "error") if key in returned})
        try:
            with oauth_explained(f"Connecting {name}", f"Connecting {name} failed."):
                url = f"{self.callback(name)}?{query}"
                await self._of(identity, name).finish_authorization(url, session_id=identity.key)
        except AccessDeniedError as error:
            is_declined = getattr(error.__cause__, "reason", "") == "access_denied"
            told = f"Access to your {name} account was not allowed." if is_declined else error
            raise AccessDeniedError(f"{told} To connect it, start again.") from error

    async def forget(self, identity: Identity, name: str) -> None:
        with oauth_explained(f"Disconnecting {name}", ""):
            await self._of(identity, name).delete_tokens(revoke=False)

    def callback(self, name: str) -> str:
        return f"{self._origin}/connections/{name}/callback"

    def _of(self, identity: Identity, name: str) -> UserAuth:
        if not (grant := self.settings.get(name)):
            raise UsageError(f"There is no such service to connect. There are: {', '.join(self.settings) or 'none'}.")
        authorization_url, token_url, scopes, parameters = _SERVICES[grant.type]
        issuer = origin_of(token_url := grant.token_url or token_url)
        metadata = AuthorizationServerMetadata(
            issuer=issuer,
            authorization_endpoint=grant.authorization_url or authorization_url,
            token_endpoint=token_url,
            code_challenge_methods_supported=("S256",),
            token_endpoint_auth_methods_supported=("client_secret_post",),
        )
        settings = ServerSettings(
            client=RegisteredClient(
                issuer=issuer, client_id=grant.client_id, client_secret=secret_in(grant), metadata=metadata
            ),
            scopes=scopes if grant.scopes is None else grant.scopes,
            redirect_uri=self.callback(name),
            allow_fixed_redirect_uri=True,
            authorization_params={**parameters, "resource": None},
            token_params={"resource": None},
        )
        application = OAuthApp(
            "Citewell", store=self._store, server_settings={issuer: settings}, http_client_factory=new_client
        )
        return application.auth(issuer, user_id=identity.key, account=name)


def advice(name: str) -> str:
    return f"Run `citewell connect {name}`, or connect it in the chat."
