"""What a home's [auth] makes of each service that listens."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from citewell.app.storage import open_database
from citewell.auth.door import Door
from citewell.auth.exchange import Exchanger, StandardExchanger
from citewell.auth.identity import Hop, Verifier
from citewell.auth.jwts import JwtVerifier
from citewell.auth.provider import Provider
from citewell.auth.sealing import SealedStore, Secret, secret_of
from citewell.auth.team_tokens import HopTokens, HopTokenVerifier, TeamTokenVerifier
from citewell.core.errors import UsageError
from citewell.core.hosts import is_loopback
from citewell.settings import GATEWAY_PORT, AuthSettings, OAuthClient, load_settings, resolve_home
from citewell.stores.engine import Database
from citewell.stores.tokens import DbTokens, DbVault

if TYPE_CHECKING:
    from citewell.auth.grants import Grants


class Authentication:
    """It opens no index and loads no model."""

    def __init__(self, home: str | os.PathLike[str] | None) -> None:
        self.home: Path = resolve_home(home)
        self.settings = load_settings(self.home)
        self.is_on = self.settings.auth is not None
        self.own = self.settings.auth or AuthSettings()
        self.provider = Provider(self.own.issuer) if self.own.issuer else None
        self.gateway_url = self.settings.gateway.url or f"http://127.0.0.1:{GATEWAY_PORT}/mcp"

    @cached_property
    def database(self) -> Database:
        return open_database(self.home, self.settings)

    @cached_property
    def tokens(self) -> DbTokens:
        return DbTokens(self.database)

    @cached_property
    def secret(self) -> Secret:
        if self.settings.store and not self.own.secret_env:
            raise UsageError("With [store], replicas must share one secret. Name its variable in auth.secret_env.")
        return secret_of(self.home, self.own.secret_env)

    def sealed(self, longest: int | None = None) -> SealedStore:
        return SealedStore(DbVault(self.database), self.secret, longest)

    def grants(self, gateway_url: str | None = None) -> "Grants":
        from citewell.auth.grants import Grants

        return Grants(self.own.grants, gateway_url or self.gateway_url, self.sealed())

    def door(
        self,
        service: Hop,
        url: str,
        audience: str | None,
        more_metadata: Mapping[str, Any] | None = None,
    ) -> Door:
        if not self.is_on:
            return Door(url)
        audience, gateways = audience or url, self.settings.gateway.audience or self.gateway_url
        if service != "gateway" and audience.removesuffix("/") == gateways.removesuffix("/"):
            raise UsageError(f"{audience} is the gateway's audience, whose tokens would be valid here. Use another.")
        verifier: Verifier
        if self.provider:
            verifier = JwtVerifier(self.provider, service, audience, self.own)
        elif service == "server":
            verifier = HopTokenVerifier(self.secret, audience)
        else:
            verifier = TeamTokenVerifier(self.tokens, service)
        scope = None if service == "server" else self.own.scope
        return Door(url, verifier, self.settings.tenant_names, self.own.issuer, scope, more_metadata or {})

    def exchanger(self, client: OAuthClient, table: str) -> Exchanger:
        if not (provider := self.provider):
            return HopTokens(self.secret)
        if not client.client_id:
            raise UsageError(
                f"Exchanging tokens takes an OAuth client. Set client_id and client_secret_env in [{table}]."
            )
        if self.own.exchange == "entra":
            from citewell.auth.entra import EntraExchanger

            if self.own.user_claim == "sub" and table == "gateway":
                raise UsageError(
                    "Entra gives a user another `sub` at each hop. Set auth.user_claim to oid or preferred_username."
                )
            return EntraExchanger(provider.issuer, client)
        return StandardExchanger("the identity provider", lambda: provider.endpoint("token_endpoint"), client)

    def require_fit_to_listen(self, host: str, url: str | None, how_to_name_it: str) -> None:
        if is_loopback(host):
            return
        if not self.is_on:
            raise UsageError(
                f"Listening on '{host}' would open everything to other machines. Add [auth] to citewell.toml, "
                "or leave out --host."
            )
        if not url:
            raise UsageError(f"Beyond loopback it must know the address that it is called by. {how_to_name_it}")

    def require_no_reader(self, reader: str | None) -> None:
        if self.is_on and reader is not None:
            raise UsageError("--as is refused with [auth], where each caller's token says who they are. Leave it out.")

    def close(self) -> None:
        if database := vars(self).get("database"):
            database.close()
