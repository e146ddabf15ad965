"""The Databricks server exchanges the token that it was given for one of Databricks' own."""

from types import SimpleNamespace
from urllib.parse import parse_qsl

import jwt
import pytest

from citewell.core.errors import DENIED
from tests.gateway.deployment import Deployment, call
from tests.gateway.identity_provider import TOKEN_EXCHANGE
from tests.sources.fakes.databricks import FakeDatabricks
from tests.sources.fakes.service import Reply, route

ANA, BO, CY = (f"{name}@acme.example" for name in ("ana", "bo", "cy"))


class FederatedDatabricks(FakeDatabricks):
    """Its federation policy trusts one issuer's tokens for one audience."""

    def __init__(self, issuer):
        super().__init__()
        self.issuer = issuer
        self.audience = None
        self.exchanged = {}  # what it was given, by the token that it gave

    @route("POST", "/oidc/v1/token")
    def issue(self, request):
        form = dict(parse_qsl(request.content.decode()))
        given = form.pop("subject_token")
        kind = "urn:ietf:params:oauth:token-type:jwt"
        assert form == {"grant_type": TOKEN_EXCHANGE, "subject_token_type": kind, "scope": "all-apis"}
        assert "Authorization" not in request.headers
        key = jwt.PyJWKClient(f"{self.issuer}/jwks", timeout=120).get_signing_key_from_jwt(given)
        user = jwt.decode(given, key, ["RS256"], audience=self.audience, issuer=self.issuer)["email"]
        if user not in self.users:
            return Reply(400, {"error": "invalid_grant", "error_description": f"No user for the token {given}"})
        self.exchanged[token := f"federated-{len(self.exchanged)}"] = given
        self.tokens[token] = user
        return {"access_token": token, "token_type": "Bearer", "expires_in": 3600}


@pytest.fixture(scope="module")
def company(provider, tmp_path_factory):
    for email in (ANA, BO, CY):
        provider.add_user(email, "acme")
    with FederatedDatabricks(provider.issuer) as fake:
        for email, schema in ((ANA, "main"), (BO, "main.marts")):
            fake.add_user(email)
            fake.allow(email, schema)
        fake.add_table("main.marts.orders", comment="One row per sale.")
        fake.add_table("main.hr.commissions", comment="What is paid for a sale.")
        connectors = {"catalog": {"type": "databricks", "url": f"{fake.url}/", "token_env": "DATABRICKS_TOKEN"}}
        with Deployment(tmp_path_factory.mktemp("databricks") / "home", provider, connectors=connectors) as deployment:
            deployment.environment["DATABRICKS_TOKEN"] = fake.token
            fake.audience = deployment.serve("databricks").url
            deployment.register("databricks", url=fake.audience)
            deployment.gateway()
            yield SimpleNamespace(deployment=deployment, fake=fake)


def search(company, token):
    """The result, and the tokens with which Databricks was called for it."""
    company.fake.requests.clear()
    result = call(company.deployment.url, token, "databricks_search_catalog", query="sale")
    sent = {request.headers.get("Authorization", "").removeprefix("Bearer ") for request in company.fake.requests}
    return result, sent - {""}


@pytest.mark.parametrize(("email", "tables"), [(ANA, {"orders", "commissions"}), (BO, {"orders"})])
def test_each_hop_has_its_own_token_and_the_user_sees_their_own_tables(company, provider, email, tables):
    at_gateway, before = company.deployment.token(email), len(company.fake.exchanged)
    result, (at_databricks,) = search(company, at_gateway)
    assert {hit["title"].rpartition(".")[2] for hit in result["structuredContent"]["hits"]} == tables
    at_server = company.fake.exchanged[at_databricks]
    assert len({at_gateway, at_server, at_databricks, company.fake.token}) == 4
    audiences = {each.token: each.audience for each in provider.issued}
    assert (audiences[at_gateway], audiences[at_server]) == (company.deployment.url, company.fake.audience)
    assert company.fake.tokens[at_databricks] == email and len(company.fake.exchanged) == before + 1


def test_someone_whom_databricks_does_not_know_is_denied_and_no_other_token_is_tried(company):
    result, sent = search(company, company.deployment.token(CY))
    text = result["content"][0]["text"]
    assert DENIED in text and "No user for the token ***" in text and "your account is in that workspace" in text
    assert not sent


def test_an_outage_of_the_exchange_is_a_failure_that_is_not_kept(company):
    token = company.deployment.token(ANA)
    company.fake.go_down()
    result, sent = search(company, token)
    company.fake.recover()
    assert result["isError"] and "503" in (text := result["content"][0]["text"]) and DENIED not in text and not sent
    assert search(company, token)[0]["structuredContent"]["hits"]
