"""Which of an identity provider's tokens the gateway, a server and the API take."""

import base64
import time
from types import SimpleNamespace

import httpx2
import jwt
import pytest

from citewell.app.authentication import Authentication
from citewell.auth.door import RefusalError
from citewell.auth.http import trusted
from citewell.core.sources import ASKED
from tests.gateway.deployment import Deployment, bearer, call, post
from tests.gateway.identity_provider import TOKEN_EXCHANGE, IdentityProvider
from tests.gateway.signing_in import files_holding, get
from tests.gateway.stand_ins import Tap
from tests.support.endpoint import unused_url

ANA, BO = "ana@acme.example", "bo@acme.example"
HOPS = ("gateway", "server", "api")
WELL_KNOWN = "/.well-known/oauth-protected-resource"
NO_MODELS = {"retrieval": {"rerank_candidates": 0, "graph_hops": 0}}


@pytest.fixture(scope="module")
def site(provider, tmp_path_factory):
    for email in (ANA, BO):
        provider.add_user(email, "acme")
    root = tmp_path_factory.mktemp("tokens")
    embeddings = {"model": "unused", "base_url": unused_url()}
    with Deployment(root / "home", provider, embeddings=embeddings, **NO_MODELS) as deployment, Tap() as tap:
        tap.service = deployment.serve("code", "--url", tap.url)
        other, api = deployment.serve("code"), deployment.start("api", "--port", 0, "--no-worker")
        deployment.register("code", url=tap.url)
        deployment.register("other", url=other.url)
        deployment.gateway()
        audiences = {"gateway": deployment.url, "server": tap.url, "other": other.url, "api": api.url}
        urls, sent = audiences | {"server": tap.service.url}, []

        def ask(hop, token):
            sent.extend([token] * bool(token))
            if hop == "api":
                return get(f"{api.url}/collections", headers=bearer(token))
            return post(urls[hop], token, "tools/list")

        def token(hop, **claims):
            return provider.signed(provider.claims(ANA, audiences[hop], **claims))

        yield SimpleNamespace(deployment=deployment, tap=tap, audiences=audiences, urls=urls, ask=ask, token=token)
        assert not files_holding(root, [*sent, *(each.token for each in provider.issued), "gateway-secret"])


def search(site, token, server="code"):
    return call(site.deployment.url, token, f"{server}_search_code", pattern="orders")


def challenge_of(reply):
    scheme, _, parameters = reply.headers["www-authenticate"].partition(" ")
    assert scheme == "Bearer"
    return dict(each.split('="') for each in parameters.removesuffix('"').split('", '))


@pytest.mark.parametrize("hop", HOPS)
def test_with_no_token_the_reply_leads_to_the_provider(site, provider, hop):
    reply = site.ask(hop, None)
    challenge, audience = challenge_of(reply), site.audiences[hop]
    assert reply.status_code == 401 and "error" not in challenge
    assert challenge["resource_metadata"] == audience.removesuffix("/mcp") + WELL_KNOWN + "/mcp" * (hop != "api")
    metadata = get(challenge["resource_metadata"]).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (audience, [provider.issuer])
    assert metadata.get("scopes_supported", [None]) == [challenge.get("scope")]
    assert site.ask(hop, provider.access_token(ANA, metadata["resource"])).status_code == 200


@pytest.mark.parametrize("hop", HOPS)
def test_an_unsound_token_is_refused_with_its_reason(site, provider, hop):
    claims, now = provider.claims(ANA, site.audiences[hop]), int(time.time())
    head, _, signature = provider.signed(claims).split(".")
    nested = base64.urlsafe_b64encode(b"[" * 5000).decode().rstrip("=")
    reasons = {
        site.token(hop, iat=now - 600, exp=now - 60): "has expired",
        site.token(hop, nbf=now + 3000): "is not valid yet",
        site.token(hop, iss="https://other.example"): "is from another issuer",
        site.token(hop, iss=provider.issuer[:-1]): "is from another issuer",
        site.token(hop, aud="https://other.example"): "is meant for another service",
        site.token(hop, aud=f"{site.audiences[hop]}/more"): "is meant for another service",
        **{site.token(hop, **{name: None}): "lacks an issuer, audience or expiry" for name in ("iss", "aud", "exp")},
        provider.signed(claims, key="stranger"): "is not signed by the issuer's keys",
        provider.signed(claims, alg="none"): "is not signed by the issuer's keys",
        provider.signed(claims, alg="HS256"): "is not signed by the issuer's keys",
        f"{head}.{site.token(hop, email=BO).split('.')[1]}.{signature}": "is not signed by the issuer's keys",
        "cw_12345678_made-by-another-team": "is not a JWT",
        f"{nested}.e30.{signature}": "is not a JWT",
    }
    for token, reason in reasons.items():
        reply = site.ask(hop, token)
        assert (reply.status_code, reply.json()) == (401, {"detail": f"The token {reason}."})
        assert challenge_of(reply)["error"] == "invalid_token" and token not in str(reply.headers)


@pytest.mark.parametrize("hop", HOPS)
def test_a_sound_token_that_admits_to_nothing_is_forbidden(site, hop):
    reply = site.ask(hop, site.token(hop, scope=None))
    assert (reply.status_code, challenge_of(reply)["error"]) == (403, "insufficient_scope")
    assert site.ask(hop, site.token(hop, scope="read citewells")).status_code == (200 if hop == "server" else 403)
    for claims, words in (
        ({"email": None}, "claim 'email'"),
        ({"email": [ANA, BO]}, "claim 'email'"),
        ({"email_verified": False}, "has not verified"),
        ({"groups": None, "_claim_names": {"groups": "src1"}}, "too many groups"),
    ):
        reply = site.ask(hop, site.token(hop, **claims))
        assert reply.status_code == 403 and words in reply.text


def test_each_hop_has_a_token_that_is_valid_there_alone(site, provider):
    tokens = {"gateway": site.deployment.token(ANA), "api": provider.access_token(ANA, site.audiences["api"])}
    for hop, name in (("server", "code"), ("other", "other")):
        assert not search(site, tokens["gateway"], name)["isError"]
        issued = provider.issued[-1]
        assert (issued.audience, issued.grant_type, issued.client) == (site.audiences[hop], TOKEN_EXCHANGE, "gateway")
        tokens[hop] = issued.token
    assert site.tap.tokens[-1] == tokens["server"] and tokens["gateway"] not in str(site.tap.seen)
    assert {jwt.decode(each, options={"verify_signature": False})["email"] for each in tokens.values()} == {ANA}
    statuses = {(own, hop): site.ask(hop, token).status_code for own, token in tokens.items() for hop in tokens}
    assert statuses == {(own, hop): 200 if own == hop else 401 for own, hop in statuses}


def test_a_token_for_two_audiences_opens_at_most_one(site):
    for first, second in (("gateway", "server"), ("gateway", "api"), ("other", "server")):
        token = site.token(first, aud=[site.audiences[first], site.audiences[second]])
        assert site.ask(first, token).status_code == (200 if first == "gateway" else 401)
        assert "valid at another service too" in challenge_of(site.ask(second, token))["error_description"]
    both = site.token("gateway", aud=[site.audiences["gateway"], site.audiences["server"]])
    assert "Get one for the gateway alone" in search(site, both)["content"][0]["text"]
    assert not search(site, site.token("gateway", aud=[site.audiences["gateway"], "gateway"]))["isError"]


def test_exchanges_are_kept_by_user_and_audience(site, provider):
    tokens = [site.deployment.token(email) for email in (ANA, BO)]
    before = len(provider.issued)
    for _ in range(2):
        for email, token in zip((ANA, BO), tokens, strict=True):
            assert not any(search(site, token, server)["isError"] for server in ("other", "code"))
            assert jwt.decode(site.tap.tokens[-1], options={"verify_signature": False})["email"] == email
    assert [each.audience for each in provider.issued[before:]] == [site.audiences["other"], site.tap.url] * 2


@pytest.mark.parametrize("hop", HOPS)
@pytest.mark.parametrize("headers", [{"Origin": "https://other.example"}, {"Host": "other.example"}])
def test_another_sites_page_is_not_served_even_with_a_token(site, hop, headers):
    url = f"{site.urls[hop]}/collections" if hop == "api" else site.urls[hop]
    assert get(url, headers=headers | bearer(site.token(hop))).status_code == 403


def test_a_server_logs_each_reason_for_refusing_once(site):
    for _ in range(2):
        assert site.ask("server", site.token("other")).status_code == 401
    assert site.tap.service.log.read_text().count("Refused a call: The token is meant for another service.") == 1


def test_a_server_explains_a_bad_request_of_a_known_user(site):
    url, token = site.urls["server"], site.token("server")
    for asked in ("text", {"collections": 1}, {"now": "never"}):
        reply = post(url, token, "tools/list", {"_meta": {ASKED: asked}})
        assert reply.status_code == 400 and ASKED in reply.text
    headers = {**bearer(token), "Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    for content in (b"", b"[1]", b"\xff", b"[" * 5000):
        assert httpx2.post(url, content=content, headers=headers, verify=trusted(), timeout=120).status_code == 400


def test_a_new_key_is_taken_at_once_and_a_withdrawn_one_is_not(site, provider):
    old = {hop: site.token(hop) for hop in HOPS}
    for keep_old, status in ((True, 200), (False, 401)):
        provider.rotate_keys(keep_old)
        for hop in HOPS:
            assert site.ask(hop, site.token(hop)).status_code == 200
            assert site.ask(hop, old[hop]).status_code == status
    assert not search(site, site.deployment.token(ANA))["isError"]


def test_an_audience_that_the_provider_refuses_fails_alone(site, provider):
    provider.refuse(site.tap.url)
    token, seen = site.deployment.token(BO), len(site.tap.tokens)
    result = search(site, token)
    assert result["isError"] and "invalid_target" in result["content"][0]["text"] and token not in str(result)
    assert len(site.tap.tokens) == seen and not search(site, token, "other")["isError"]


def test_with_the_provider_down_nothing_falls_back(tmp_path):
    with IdentityProvider() as provider, Deployment(tmp_path / "door", provider) as deployment, Tap() as tap:
        provider.add_user(ANA, "acme")
        tap.service = deployment.serve("code", "--url", tap.url)
        deployment.register("code", url=tap.url)
        deployment.gateway()
        token, servers = deployment.token(ANA), provider.access_token(ANA, tap.url)
        assert get(deployment.url.replace("mcp", "me"), headers=bearer(token)).json()["user"] == ANA
        provider.rotate_keys()
        of_a_new_key = deployment.token(ANA)
        provider.stop()
        for reply in (post(deployment.url, of_a_new_key, "tools/list"), post(tap.service.url, servers, "tools/list")):
            assert reply.status_code == 503 and "Cannot reach the identity provider" in reply.text
        # The keys that it has still tell who calls, but there is no token for the server.
        result = call(deployment.url, token, "code_search_code", pattern="orders")
        assert result["isError"] and "identity provider" in result["content"][0]["text"] and not tap.tokens
        assert post(deployment.url, None, "tools/list").status_code == 401
    assert not files_holding(tmp_path, [token, servers, of_a_new_key])


@pytest.mark.anyio
async def test_a_misspelt_issuer_is_named(home, provider, site):
    (home / "citewell.toml").write_text(f'[auth]\nissuer = "{provider.issuer}/"\n')
    door = Authentication(home).door("api", site.audiences["api"], None)
    with pytest.raises(RefusalError, match=f"calls itself {provider.issuer}. Set auth.issuer") as refusal:
        await door.identify({"host": "127.0.0.1", "authorization": f"Bearer {site.token('api')}"})
    assert refusal.value.status == 503


@pytest.fixture
def unbound(monkeypatch):
    """So that a refusal which is missing fails the test, and opens no port."""
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it went on to listen"))


@pytest.mark.usefixtures("unbound")
@pytest.mark.parametrize("command", ["gateway", "serve code --http", "api", "ui --no-browser"])
def test_nothing_listens_beyond_loopback_without_authentication_and_an_address(cli, home, command):
    for host in ("0.0.0.0", "::", ""):
        ran = cli(*command.split(), "--host", host)
        assert ran.code == 2 and "[auth]" in ran.err
    (home / "citewell.toml").write_text("[auth]\n")
    ran = cli(*command.split(), "--host", "0.0.0.0")
    assert ran.code == 2 and "url" in ran.err


@pytest.mark.usefixtures("unbound")
@pytest.mark.parametrize("command", ["serve code --http", "ui --no-browser"])
def test_with_authentication_nobody_is_named_on_the_command_line(cli, home, command):
    (home / "citewell.toml").write_text("[auth]\n")
    ran = cli(*command.split(), "--as", ANA)
    assert ran.code == 2 and "--as is refused" in ran.err


@pytest.mark.parametrize("command", ["serve code --http", "api"])
def test_no_other_service_may_have_the_gateways_audience(cli, site, command):
    ran = cli(*command.split(), "--port", 0, "--audience", site.deployment.url, "--home", site.deployment.home)
    assert ran.code == 2 and "the gateway's audience" in ran.err
