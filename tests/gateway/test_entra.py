"""On-behalf-of through the real msal, with a stand-in that answers as Entra is documented to."""

import base64
import json
import secrets
import time
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlencode

import jwt
import pytest

from citewell.app.authentication import Authentication
from citewell.app.sessions import Sessions
from citewell.mcp_clients.gateway import SignInNeededError
from tests.gateway.deployment import Deployment, bearer, call, post
from tests.gateway.identity_provider import SigningKey
from tests.gateway.signing_in import files_holding, get, log_in
from tests.gateway.stand_ins import Authority, StandIn, Tap
from tests.support.endpoint import Raw

SCOPE = "api://gateway-id/access"
CLAIMS = json.dumps({"access_token": {"acrs": {"essential": True, "value": "c1"}}})


class Entra(StandIn):
    """A user's name tells how an exchange for them ends."""

    def __init__(self, certificate):
        super().__init__(self._answer, certificate)
        self.issuer = f"{self.origin}/tenant-id/v2.0"
        self.issued, self._key, self._stepped_up = [], SigningKey(), False

    def token(self, user, audience="gateway-id", **more):
        claims = {"iss": self.issuer, "aud": audience, "exp": int(time.time()) + 3600, "sub": secrets.token_hex(8)}
        claims |= {"preferred_username": user, "scp": "access", **more}
        self.issued.append(jwt.encode(claims, self._key.private, "RS256", {"kid": self._key.id}))
        return self.issued[-1]

    @property
    def exchanges(self):
        return [seen.fields for seen in self.seen if "assertion" in seen.fields]

    def _answer(self, seen):
        base, fields = f"{self.origin}/tenant-id", seen.fields
        if seen.path == "/tenant-id/v2.0/.well-known/openid-configuration":
            endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            urls = {name: f"{base}/oauth2/v2.0/{path}" for name, path in endpoints.items()}
            return Raw(200, {"issuer": self.issuer, "response_types_supported": ["code"], **urls})
        match seen.path.removeprefix("/tenant-id/oauth2/v2.0/"):
            case "keys":
                return Raw(200, {"keys": [{name: self._key.jwk[name] for name in ("kty", "use", "kid", "n", "e")}]})
            case _ if "resource" in fields or fields.get("prompt") == "consent":
                return Raw(400, {"error": "invalid_request"})
            case "authorize":
                self._stepped_up = fields.get("claims") == CLAIMS
                query = urlencode({"code": "the-code", "state": fields["state"]})
                return Raw(302, {}, {"location": f"{fields['redirect_uri']}?{query}"})
            case "token" if "assertion" in fields:
                return self._on_behalf_of(fields)
            case "token":
                return self._granted(self.token("guarded", acrs=["c1"] * self._stepped_up), refresh_token="refresh")
        return Raw(404, {})

    def _on_behalf_of(self, fields):
        claims = jwt.decode(fields["assertion"], self._key.private.public_key(), ["RS256"], audience="gateway-id")
        match user := claims["preferred_username"]:
            case "guarded" if not claims.get("acrs"):
                return Raw(400, {"error": "interaction_required", "error_description": "AADSTS50076", "claims": CLAIMS})
            case "disabled":
                return Raw(400, {"error": "invalid_grant", "error_description": f"AADSTS50057 {fields['assertion']}"})
            case "unlucky":
                return Raw(503, b"Service unavailable")
        (audience,) = (scope.removesuffix("/.default") for scope in fields["scope"].split() if "/" in scope)
        return self._granted(self.token(user, audience))

    @staticmethod
    def _granted(token, **more):
        return Raw(200, {"access_token": token, "token_type": "Bearer", "expires_in": 3600, **more})


def settings_for(issuer, **auth):
    return {
        "auth": {"issuer": issuer, "exchange": "entra", "scope": SCOPE, "client_id": "cli-id", **auth},
        "gateway": {"audience": "gateway-id", "client_id": "gateway-id", "client_secret_env": "GATEWAY_SECRET"},
    }


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    authority = Authority(root := tmp_path_factory.mktemp("entra"), "authority")
    trust = dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), str(authority.file))
    with (
        Entra(authority.issue("entra")) as entra,
        Deployment(
            root / "home", **settings_for(entra.issuer, user_claim="preferred_username", chat={"client_id": "chat-id"})
        ) as deployment,
        Tap() as tap,
    ):
        deployment.environment |= trust
        tap.service = deployment.serve("code", "--audience", "code-id")
        deployment.register("code", url=tap.url, audience="code-id")
        deployment.gateway()
        assert tap.service.url
        yield SimpleNamespace(
            home=deployment.home, entra=entra, url=deployment.url, tap=tap, trust=trust, authority=authority
        )
        assert not files_holding(root, [*entra.issued, "gateway-secret"])


def search(site, token):
    return call(site.url, token, "code_search_code", pattern="orders")


def test_the_server_gets_a_token_on_behalf_of_the_user_which_is_kept(site):
    token, before = site.entra.token("ana"), len(site.entra.exchanges)
    assert not search(site, token)["isError"] and not search(site, token)["isError"]
    (sent,) = site.entra.exchanges[before:]
    assert sent["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    assert (sent["assertion"], sent["requested_token_use"]) == (token, "on_behalf_of")
    assert (sent["client_id"], sent["client_secret"]) == ("gateway-id", "gateway-secret")
    assert "offline_access" not in sent["scope"]
    assert token != site.tap.tokens[-1] == site.entra.issued[-1]
    assert post(site.tap.url, token, "tools/list").status_code == 401
    assert post(site.url, site.entra.issued[-1], "tools/list").status_code == 401


def test_an_applications_own_token_is_refused(site):
    for url, audience in ((site.url, "gateway-id"), (site.tap.url, "code-id")):
        assert post(url, site.entra.token("robot", audience, scp=None), "tools/list").status_code == 403


@pytest.mark.parametrize("request_", [("tools/list", {}), ("tools/call", {"name": "code_search_code"})])
def test_a_claims_challenge_is_passed_back_as_401(site, request_):
    reply = post(site.url, site.entra.token("guarded"), *request_)
    challenge = f'error="insufficient_claims", claims="{base64.b64encode(CLAIMS.encode()).decode()}"'
    assert reply.status_code == 401 and challenge in reply.headers["www-authenticate"]
    listed = get(site.url.replace("/mcp", "/servers"), headers=bearer(site.entra.token("guarded")))
    assert listed.status_code == 401 and challenge in listed.headers["www-authenticate"]


def test_the_next_login_meets_the_claims_challenge(site, cli, home, monkeypatch):
    def browse(url):
        return get(url, verify=site.authority.trusted()).headers["location"]

    monkeypatch.setattr("citewell.auth.http.trusted", site.authority.trusted)
    assert log_in(home, browse, site.url, environment=site.trust)[0] == 0
    ran = cli("search", "orders")
    assert ran.code == 1 and "stronger sign-in" in ran.err and "citewell login" in ran.err
    assert log_in(home, browse, environment=site.trust)[0] == 0
    assert "code_search_code" in cli("servers").out


@pytest.mark.anyio
async def test_the_chats_next_sign_in_meets_the_claims_challenge(site, monkeypatch):
    def search_code(client):
        return client.call_tool("code_search_code", {"pattern": "orders"})

    async def signed_in(earlier):
        cookie, started = await sessions.start("/", earlier)
        await sessions.finish(
            cookie, get(started.url, verify=site.authority.trusted()).headers["location"].partition("?")[2]
        )
        return cookie, (await sessions.session(cookie)).gateway

    monkeypatch.setattr("citewell.auth.http.trusted", site.authority.trusted)
    with closing(Authentication(site.home)) as auth:
        sessions = Sessions(auth, "http://127.0.0.1:8501")
        cookie, gateway = await signed_in("")
        with pytest.raises(SignInNeededError, match="sign in again"):
            await gateway.use(search_code)
        assert not await sessions.exists(cookie)
        _, gateway = await signed_in(cookie)
        assert not (await gateway.use(search_code)).is_error


@pytest.mark.parametrize(("user", "words"), [("disabled", "Access denied: The token exchange"), ("unlucky", "503")])
def test_a_refusal_or_an_outage_is_told_and_nothing_is_sent(site, user, words):
    seen, result = len(site.tap.tokens), search(site, token := site.entra.token(user))
    assert result["isError"] and words in result["content"][0]["text"]
    assert token[:40] not in str(result) and len(site.tap.tokens) == seen


def test_a_user_claim_that_differs_between_hops_is_refused(cli, home):
    Deployment(home, **settings_for("https://127.0.0.1/tenant-id/v2.0"))
    ran = cli("gateway", "--port", 0)
    assert ran.code == 2 and "auth.user_claim" in ran.err
