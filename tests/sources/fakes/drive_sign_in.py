"""Google's token service, for a fake that also answers the calls that the tokens are for."""

import json
from functools import cache
from urllib.parse import parse_qsl

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.sources.fakes.drive_syntax import error
from tests.sources.fakes.service import FakeService, Reply, route

ROBOT = "citewell@acme-sync.iam.example"
SCOPES = {
    "/drive/": "drive.readonly",
    "/v1/": "drive.readonly",
    "/v4/": "drive.readonly",
    "/admin/directory/v1/groups": "admin.directory.group.member.readonly",
    "/admin/directory/v1/users": "admin.directory.user.readonly",
}


@cache
def _private_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def _refusal(status, code, description):
    return Reply(status, {"error": code, "error_description": description})


class FakeSignIn(FakeService):
    def __init__(self):
        super().__init__()
        self.scopes = set(SCOPES.values())  # those delegated to the service account, or that the user agreed to
        self.staff = {"sync@acme.example"}  # who may be a subject
        self.colleagues = set()  # who have connected their own accounts
        self.lifetime = 3600
        self.is_revoked = False
        self.tokens = {}  # each with its account and scopes
        self.issued = 0

    @property
    def key(self):
        """A service account's."""
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        own = {"client_email": ROBOT, "client_id": "1077", "private_key": _private_key().private_bytes(*form).decode()}
        return json.dumps({"type": "service_account", "token_uri": f"{self.url}/token", **own})

    @property
    def user_key(self):
        return json.dumps(
            {
                "type": "authorized_user",
                "client_id": "app",
                "client_secret": "app-secret",
                "refresh_token": "lasting-secret",
            }
        )

    def access_token_of(self, address, scopes=("drive.readonly",)):
        """As a colleague's own grant yields."""
        self.colleagues.add(address)
        return self._issue(address, scopes)["access_token"]

    def revoke(self):
        self.is_revoked = True
        self.tokens.clear()

    def account_of(self, request):
        return self._held(request)[0]

    def before(self, request):
        if request.path != "/token":
            needed = next((scope for start, scope in SCOPES.items() if request.path.startswith(start)), None)
            if needed and needed not in self._held(request)[1]:
                raise error(403, "insufficientPermissions", "Request had insufficient authentication scopes.")

    @route("POST", "/token")
    def token(self, request):
        form = dict(parse_qsl(request.content.decode()))
        assert "Authorization" not in request.headers
        if self.is_revoked:
            return _refusal(400, "invalid_grant", "It has been expired or revoked.")
        if form["grant_type"] == "refresh_token":
            if (form["refresh_token"], form["client_secret"]) != ("lasting-secret", "app-secret"):
                return _refusal(400, "invalid_grant", f"Bad Request: {form['refresh_token']}")
            return self._issue("sync@acme.example", self.scopes)
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        claims = jwt.decode(
            form["assertion"], _private_key().public_key(), ["RS256"], {"verify_aud": False}, issuer=ROBOT
        )
        scopes = {scope.rpartition("/")[2] for scope in claims["scope"].split()}
        if "sub" in claims and claims["sub"] not in self.staff:
            return _refusal(400, "invalid_grant", "Invalid email or User ID")
        if "sub" in claims and not scopes <= self.scopes:
            return _refusal(401, "unauthorized_client", "Client is not authorized for the scopes requested.")
        return self._issue(claims.get("sub", ROBOT), scopes)

    def _issue(self, account, scopes):
        self.issued += 1
        self.tokens[token := f"access-{self.issued}"] = (account, set(scopes))
        return {"access_token": token, "expires_in": self.lifetime, "token_type": "Bearer"}

    def _held(self, request):
        if not (held := self.tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))):
            raise error(401, "authError", "Invalid Credentials")
        return held
