"""A user's sign-in for the gateway: the code flow with PKCE, which the MCP SDK runs and whose `iss` it checks."""

from urllib.parse import urlsplit

from mcp.client.oauth import AuthorizationHandler, OAuthApp, OAuthStore, RegisteredClient, ServerSettings
from pydantic import BaseModel, Field, ValidationError

from citewell.auth.door import METADATA_PATH
from citewell.auth.http import json_reply, new_client
from citewell.core.errors import CitewellError, UsageError
from citewell.core.hosts import is_private_channel, origin_of
from citewell.core.json_values import object_at
from citewell.core.names import is_web_address

LOOPBACK_CALLBACK = "http://127.0.0.1:0/callback"
HINTS = "citewell"  # in the gateway's metadata, for its own clients


class SignIn(BaseModel):
    """How to sign in to one gateway. With no issuer, it takes tokens of `citewell token create`."""

    gateway: str
    issuer: str | None = None
    client_id: str | None = None  # an https address is that of a client id metadata document
    scopes: list[str] = []
    is_entra: bool = False
    claims: str | None = Field(default=None, exclude=True)  # what the provider has asked of the next sign-in

    def application(
        self, store: OAuthStore, redirect: str, secret: str | None = None, handler: AuthorizationHandler | None = None
    ) -> OAuthApp:
        if not (self.issuer and self.client_id):
            raise UsageError(
                "The gateway names no OAuth client. Give one with --client-id, or set auth.client_id there."
            )
        is_document = self.client_id.startswith("https://")
        client = RegisteredClient(issuer=self.issuer, client_id=self.client_id, client_secret=secret)
        # Entra takes its audience from the scope, and does not say that it supports PKCE.
        without: dict[str, str | None] = {"resource": None} if self.is_entra else {}
        # Asked to prompt for consent, it turns away those whose administrator has consented for them.
        asked = without | ({"prompt": None} if self.is_entra else {}) | ({"claims": self.claims} if self.claims else {})
        settings = ServerSettings(
            issuer=self.issuer,
            client=None if is_document else client,
            client_registration="metadata_document" if is_document else "auto",
            scopes=[*self.scopes, "offline_access"],
            redirect_uri=redirect,
            allow_fixed_redirect_uri=True,  # there is one issuer, so no other's code can arrive there
            authorization_params=asked,
            token_params=without,
            assume_pkce_support=self.is_entra,
        )
        return OAuthApp(
            "Citewell",
            store=store,
            authorization_handler=handler,
            client_metadata_url=self.client_id if is_document else None,
            server_settings={self.gateway: settings},
            http_client_factory=new_client,
        )


async def sign_in_for(gateway: str) -> SignIn:
    """As the gateway's own metadata tells. `gateway` may lack its /mcp."""
    if not (is_web_address(gateway) and is_private_channel(gateway)):
        raise UsageError("The gateway's address must start with https://, or with http:// on this machine.")
    path = urlsplit(gateway).path.rstrip("/")
    status, metadata = await json_reply("the gateway", "GET", origin_of(gateway) + METADATA_PATH + path)
    if status >= 500:
        raise CitewellError(f"The gateway answered {status}. Try again later.")
    stranger = CitewellError(f"{gateway} asks for no sign-in, or is not a Citewell gateway. Check the address.")
    if status != 200 or HINTS not in metadata or not is_web_address(resource := str(metadata.get("resource"))):
        raise stranger
    if origin_of(resource) != origin_of(gateway):
        raise CitewellError(f"That gateway calls itself {resource}. Use that address, or correct its gateway.url.")
    issuer = issuers[0] if isinstance(issuers := metadata.get("authorization_servers"), list) and issuers else None
    facts = {"gateway": resource, "issuer": issuer, "scopes": metadata.get("scopes_supported", [])}
    try:
        return SignIn.model_validate({**object_at(metadata, HINTS), **facts})
    except ValidationError as error:
        raise stranger from error


def client_document(url: str) -> dict[str, object]:
    """The client id metadata document of `citewell login`, to be served at `url`."""
    return {
        "client_id": url,
        "client_name": "Citewell",
        "application_type": "native",
        "redirect_uris": [LOOPBACK_CALLBACK.replace(":0/", "/")],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }
