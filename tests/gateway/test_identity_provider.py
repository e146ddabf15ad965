import httpx2
import jwt
import pytest

from tests.gateway.identity_provider import TOKEN_EXCHANGE, IdentityProvider, Issued

ANA = "ana@acme.example"
GATEWAY = "https://gateway.example/mcp"


@pytest.fixture
def provider():
    with IdentityProvider() as running:
        running.add_user(ANA, "acme", ["finance"])
        yield running


@pytest.fixture
def http(provider):
    with httpx2.Client(base_url=provider.issuer, trust_env=False, timeout=30) as client:
        yield client


def verified(http, token, audience):
    metadata = http.get("/.well-known/oauth-authorization-server").json()
    key = jwt.PyJWKSet.from_dict(http.get(metadata["jwks_uri"]).json())[jwt.get_unverified_header(token)["kid"]]
    return jwt.decode(token, key, ["RS256"], audience=audience, issuer=metadata["issuer"])


def test_a_sign_in_outlives_a_change_of_keys_until_it_is_revoked(provider, http):
    def refresh(tokens):
        form = {"grant_type": "refresh_token", "client_id": "citewell-cli", "refresh_token": tokens["refresh_token"]}
        return http.post("/token", data=form).json()

    first = provider.tokens(ANA, GATEWAY)
    provider.rotate_keys()
    claims = verified(http, first["access_token"], GATEWAY)
    assert claims == provider.claims(ANA, GATEWAY, jti=claims["jti"], iat=claims["iat"], exp=claims["exp"])
    assert (claims["email"], claims["org"], claims["groups"]) == (ANA, "acme", ["finance"])

    provider.rotate_keys(keep_old=False)
    provider.set_lifetime(600)
    second = refresh(first)
    claims = verified(http, second["access_token"], GATEWAY)
    assert claims["exp"] - claims["iat"] == 600
    assert second["refresh_token"] != first["refresh_token"]
    with pytest.raises(KeyError):
        verified(http, first["access_token"], GATEWAY)

    http.post("/token/revocation", data={"client_id": "citewell-cli", "token": second["refresh_token"]})
    assert refresh(second)["error"] == "invalid_grant"


def test_exchange_needs_a_valid_token_and_an_allowed_audience(provider, http):
    def exchange(token, **target):
        kind = "urn:ietf:params:oauth:token-type:access_token"
        form = {"grant_type": TOKEN_EXCHANGE, "subject_token": token, "subject_token_type": kind} | target
        return http.post("/token", data=form, auth=("gateway", "gateway-secret")).json()

    token = provider.access_token(ANA, GATEWAY)
    exchanged = exchange(token, resource="https://search.example/mcp")["access_token"]
    claims = verified(http, exchanged, "https://search.example/mcp")
    assert (claims["email"], claims["scope"], claims["act"]) == (ANA, "citewell", {"sub": "gateway"})
    assert provider.issued == [
        Issued(token, GATEWAY, "authorization_code", "citewell-cli"),
        Issued(exchanged, "https://search.example/mcp", TOKEN_EXCHANGE, "gateway"),
    ]

    valid = provider.claims(ANA, GATEWAY)
    assert verified(http, exchange(provider.signed(valid), audience="sql")["access_token"], "sql")["aud"] == "sql"
    for bad in (
        "not a token",
        provider.signed(valid, key="stranger"),
        provider.signed(valid, alg="none"),
        provider.signed(valid, alg="HS256"),
        provider.signed(valid | {"exp": 1}),
        provider.signed(valid | {"iss": "https://other.example"}),
    ):
        assert exchange(bad, audience="sql")["error"] == "invalid_request"
    provider.refuse("sql")
    assert exchange(token, audience="sql")["error"] == "invalid_target"


def test_listed_and_published_clients_sign_in_known_users(provider):
    query = {
        "client_id": "citewell-chat",
        "redirect_uri": "http://127.0.0.1:8501/auth/callback",
        "response_type": "code",
        "scope": "openid",
        "code_challenge": "a" * 43,
        "code_challenge_method": "S256",
    }
    url = httpx2.URL(f"{provider.issuer}/auth", params=query)
    callback = httpx2.URL(provider.follow(url, ANA))
    assert (callback.port, callback.params["iss"], "code" in callback.params) == (8501, provider.issuer, True)
    with pytest.raises(RuntimeError, match="No user has that address"):
        provider.follow(url, "nobody@acme.example")

    client_id = provider.publish_client(
        {"redirect_uris": ["http://127.0.0.1/callback"], "token_endpoint_auth_method": "none"}
    )
    provider.tokens(ANA, GATEWAY, client_id=client_id)
    assert [issued.client for issued in provider.issued] == [client_id]
    with pytest.raises(RuntimeError, match="invalid_client"):
        provider.tokens(ANA, GATEWAY, client_id="https://clients.example/unpublished.json")
