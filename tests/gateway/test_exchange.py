"""RFC 8693, with a token endpoint that may misbehave as the real provider does not."""

import asyncio
import base64
import secrets

import jwt
import pytest

from citewell.auth.exchange import Exchanges, StandardExchanger
from citewell.auth.identity import Identity
from citewell.auth.provider import Provider
from citewell.core.errors import AccessDeniedError, CitewellError
from citewell.settings import OAuthClient
from tests.gateway.deployment import Deployment
from tests.gateway.identity_provider import TOKEN_EXCHANGE, SigningKey
from tests.gateway.stand_ins import StandIn
from tests.support.endpoint import Raw

GATEWAY, SERVER = "https://gateway.example/mcp", "https://code.example/mcp"
ANA, BO = (Identity(name, "acme", token=f"token-of-{name}", audiences=frozenset([GATEWAY])) for name in ("ana", "bo"))


def granted(lifetime=3600, **claims):
    return Raw(200, {"access_token": jwt.encode(claims, secrets.token_bytes(32)), "expires_in": lifetime})


@pytest.fixture
def service():
    with StandIn(lambda seen: granted(aud=seen.fields.get("resource", "by-name"))) as running:
        yield running


@pytest.fixture
def exchanges(service, monkeypatch):
    async def endpoint():
        return f"{service.origin}/token"

    monkeypatch.setenv("SECRET", "s:e+t")
    client = OAuthClient(client_id="the gateway", client_secret_env="SECRET")
    return Exchanges(StandardExchanger("the provider", endpoint, client), "org")


@pytest.mark.anyio
async def test_an_address_is_asked_for_as_a_resource_and_a_name_as_an_audience(service, exchanges):
    await exchanges.token_for(ANA, SERVER)
    await exchanges.token_for(ANA, "code", "read")
    kind = "urn:ietf:params:oauth:token-type:access_token"
    common = {"grant_type": TOKEN_EXCHANGE, "subject_token": ANA.token, "subject_token_type": kind}
    assert [seen.fields for seen in service.seen] == [
        common | {"resource": SERVER},
        common | {"audience": "code", "scope": "read"},
    ]
    assert base64.b64decode(service.seen[0].headers["authorization"].split()[1]) == b"the%20gateway:s%3Ae%2Bt"


@pytest.mark.anyio
async def test_calls_at_once_share_one_exchange_for_each_user_audience_and_scope(service, exchanges):
    wanted = [(ANA, SERVER), (BO, SERVER), (ANA, f"{SERVER}2"), (ANA, SERVER, "write")]
    tokens = await asyncio.gather(*(exchanges.token_for(*each) for each in wanted * 5))
    assert tokens == tokens[:4] * 5 and len(set(tokens)) == len(service.seen) == 4


@pytest.mark.anyio
async def test_a_token_that_was_refused_is_replaced_once(service, exchanges):
    first = await exchanges.token_for(ANA, SERVER)
    second = await exchanges.token_for(ANA, SERVER, refused=first)
    assert first != second == await exchanges.token_for(ANA, SERVER, refused=first)


@pytest.mark.anyio
async def test_neither_a_failure_nor_a_token_about_to_expire_is_kept(service, exchanges):
    service.answer = lambda _: Raw(503, {})
    with pytest.raises(CitewellError, match="status 503"):
        await exchanges.token_for(ANA, SERVER)
    service.answer = lambda _: granted(lifetime=5, aud=SERVER)
    assert await exchanges.token_for(ANA, SERVER) != await exchanges.token_for(ANA, SERVER)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (Raw(200, {"access_token": ANA.token}), CitewellError, "valid at another service too"),
        (granted(aud=GATEWAY), CitewellError, "valid at another service too"),
        (granted(aud=[SERVER, "https://sql.example/mcp"]), CitewellError, "valid at another service too"),
        (granted(aud=SERVER, org="zenith"), AccessDeniedError, "another tenant"),
        (Raw(400, {"error": "invalid_grant", "error_description": f"{ANA.token} ended"}), AccessDeniedError, "ended"),
        (Raw(400, {"error": "invalid_target"}), CitewellError, "invalid_target"),
        (Raw(401, {"error": "invalid_client"}), CitewellError, "invalid_client"),
        (Raw(429, b"Slow down"), CitewellError, "status 429"),
        (Raw(302, {}, {"location": "/elsewhere"}), CitewellError, "status 302"),
        (Raw(200, b"<html>"), CitewellError, "no token"),
        (Raw(200, {"access_token": "two\nlines"}), CitewellError, "no token"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_reply_gives_no_token_and_shows_none(service, exchanges, reply, kind, words):
    service.answer = lambda _: reply
    with pytest.raises(CitewellError, match=words) as failure:
        await exchanges.token_for(ANA, SERVER)
    assert failure.type is kind and ANA.token not in str(failure.value) and len(service.seen) == 1


@pytest.mark.anyio
async def test_unknown_key_ids_share_one_fetch_and_a_key_just_published_is_found(service):
    keys = [SigningKey()]
    metadata = {"issuer": service.origin, "jwks_uri": f"{service.origin}/keys"}
    service.answer = lambda seen: Raw(200, {"keys": [key.jwk for key in keys]} if seen.path == "/keys" else metadata)
    provider, new = Provider(service.origin), SigningKey()
    assert await provider.keys(keys[0].id)
    keys.append(new)
    *unknown, found = await asyncio.gather(*map(provider.keys, [*map(str, range(50)), new.id]))
    assert found and not any(unknown) and sum(seen.path == "/keys" for seen in service.seen) <= 3


@pytest.mark.anyio
async def test_old_keys_are_fetched_again_and_outlast_only_a_short_outage(service, monkeypatch):
    withdrawn, kept = keys = [SigningKey(), SigningKey()]
    metadata = {"issuer": service.origin, "jwks_uri": f"{service.origin}/keys"}
    service.answer = lambda seen: Raw(200, {"keys": [key.jwk for key in keys]} if seen.path == "/keys" else metadata)
    provider = Provider(service.origin)
    assert await provider.keys(withdrawn.id)
    keys.remove(withdrawn)
    monkeypatch.setattr("citewell.auth.provider._FRESH_SECONDS", 0)
    assert not await provider.keys(withdrawn.id)
    service.answer = lambda _: Raw(503, {})
    assert await provider.keys(kept.id)
    monkeypatch.setattr("citewell.auth.provider._LONGEST_OUTAGE", 0)
    with pytest.raises(CitewellError, match="answered 503"):
        await provider.keys(kept.id)


@pytest.mark.anyio
@pytest.mark.parametrize("keys", [Raw(500, {}), Raw(200, b"<html>"), Raw(200, {"keys": ["x", {"kty": "RSA"}]})])
async def test_keys_that_cannot_be_read_are_a_failure_and_not_a_bad_token(service, keys):
    metadata = {"issuer": service.origin, "jwks_uri": f"{service.origin}/keys"}
    service.answer = lambda seen: keys if seen.path == "/keys" else Raw(200, metadata)
    with pytest.raises(CitewellError, match="Tokens cannot be checked"):
        await Provider(service.origin).keys("any")


def test_a_gateway_that_could_not_exchange_does_not_start(cli, home, monkeypatch):
    monkeypatch.delenv("SECRET", raising=False)
    for client, words in (({}, "Set client_id"), ({"client_id": "g", "client_secret_env": "SECRET"}, "in SECRET")):
        Deployment(home, auth={"issuer": "http://127.0.0.1"}, gateway=client)
        ran = cli("gateway", "--port", 0)
        assert ran.code == 2 and words in ran.err
