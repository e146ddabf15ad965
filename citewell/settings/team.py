"""The tables of citewell.toml for signing in, the gateway and tenants."""

from typing import Literal, Self

from pydantic import Field, model_validator

from citewell.settings.fields import GatewayUrl, Key, Name, PrivateUrl, Scope, Section, Variable

DEFAULT_TENANT = "default"
GATEWAY_PORT = 8760


class OAuthClient(Section):
    client_id: Name | None = None
    client_secret_env: Variable | None = None


class GrantSettings(OAuthClient):
    type: Literal["atlassian", "github", "google"]
    client_id: Name
    client_secret_env: Variable
    connectors: list[Key] = Field(min_length=1)
    scopes: list[Scope] | None = None
    authorization_url: PrivateUrl | None = None
    token_url: PrivateUrl | None = None

    @model_validator(mode="after")
    def _one_service(self) -> Self:
        if (self.authorization_url is None) != (self.token_url is None):
            raise ValueError("give both authorization_url and token_url, or neither")
        return self


class ChatClient(OAuthClient):
    url: PrivateUrl | None = None


class AuthSettings(Section):
    issuer: PrivateUrl | None = None  # without one, the tokens are those of `citewell token create`
    exchange: Literal["rfc8693", "entra"] = "rfc8693"
    scope: Scope | None = None
    client_id: Name | None = None  # the public client of `citewell login`
    user_claim: Name = "sub"
    groups_claim: Name = "groups"
    tenant_claim: Name | None = None
    curators: list[Name] = []
    secret_env: Variable | None = None
    chat: ChatClient = ChatClient()
    databricks: OAuthClient = OAuthClient()
    grants: dict[Key, GrantSettings] = {}


class GatewaySettings(OAuthClient):
    url: GatewayUrl | None = None
    audience: Name | None = None
    registry: Name = "registry.toml"
    audit: Name | None = None
    requests_per_minute: int = Field(default=600, ge=1)
    max_request_mb: float = Field(default=1, gt=0, le=100)
    max_result_mb: float = Field(default=8, gt=0, le=100)


class MtlsSettings(Section):
    authority: Name
    gateway_certificate: Name | None = None
    gateway_key: Name | None = None
    server_certificate: Name | None = None
    server_key: Name | None = None


class TenantSettings(Section):
    home: Name
