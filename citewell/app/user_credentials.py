"""Behind the gateway, a live call carries the caller's own token for that service, or is not made."""

from citewell.app.authentication import Authentication
from citewell.auth.exchange import JWT, Exchanges, StandardExchanger
from citewell.auth.grants import advice
from citewell.auth.identity import CALLER, Identity
from citewell.connectors.credentials import Credential
from citewell.connectors.errors import SignedOutError
from citewell.core.access import Principal
from citewell.core.errors import AccessDeniedError, CitewellError
from citewell.settings import ConnectorSettings

_DATABRICKS_IN_ENTRA = "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d"
_DATABRICKS_ADVICE = "Check that your account is in that workspace."


class UserCredentials:
    def __init__(self, auth: Authentication) -> None:
        self._auth = auth
        self._grants = auth.grants()
        self._exchanges: dict[str, Exchanges] = {}  # by the address of the workspace

    def serves(self, principal: Principal, connector: str, settings: ConnectorSettings) -> bool:
        if settings.type == "databricks":
            return self._auth.provider is not None
        return self._grants.name_for(connector, settings.type) is not None

    async def of(self, principal: Principal, connector: str, settings: ConnectorSettings) -> Credential:
        identity = CALLER.get()
        if identity.principal != principal or not self.serves(principal, connector, settings):
            raise SignedOutError(f"There is no token of {principal.subject}'s own for {connector}.")
        if not (name := self._grants.name_for(connector, settings.type)):
            return await self._for_databricks(identity, settings.model_dump()["url"].rstrip("/"))
        if getattr(settings, "is_cloud", False) and not getattr(settings, "api_url", None):
            raise CitewellError(
                f"Atlassian Cloud takes a user's grant only at api_url. Set it in [connectors.{connector}]."
            )
        return Credential(await self._grants.token(identity, name), advice=advice(name))

    async def _for_databricks(self, identity: Identity, url: str) -> Credential:
        async def endpoint() -> str:
            return f"{url}/oidc/v1/token"

        own = self._auth.own
        is_by_entra = own.exchange == "entra" and own.databricks.client_id
        if url not in self._exchanges:
            self._exchanges[url] = Exchanges(
                self._auth.exchanger(own.databricks, "auth.databricks")
                if is_by_entra
                else StandardExchanger("Databricks", endpoint, None, JWT)
            )
        target = (_DATABRICKS_IN_ENTRA, None) if is_by_entra else ("", "all-apis")
        try:
            return Credential(await self._exchanges[url].token_for(identity, *target), advice=_DATABRICKS_ADVICE)
        except AccessDeniedError as error:
            raise SignedOutError(f"{error} {_DATABRICKS_ADVICE}") from error
