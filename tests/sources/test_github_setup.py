"""Addresses, signing in as an app, and what the doctor says."""
# ruff: noqa: F811

import tomllib

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from citewell.connectors.credentials import Credential
from citewell.connectors.github import GitHub
from citewell.connectors.github.settings import GitHubSettings
from citewell.core.errors import UsageError
from tests.sources.contract import ANA, BO, CY, PEOPLE
from tests.sources.fakes.github import SYNCER
from tests.sources.fakes.github_stage import calls, github, repo  # noqa: F401
from tests.sources.home import OwnTokens


@pytest.fixture
def app(company, github, repo, monkeypatch):
    key = rsa.generate_private_key(65537, 2048)
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    monkeypatch.setenv("APP_KEY", key.private_bytes(*form).decode().replace("\n", "\\n"))
    github.app = (12, 34, key.public_key())
    company.connect("github", token_env=None, app_id=12, installation_id=34, private_key_env="APP_KEY", repos=["acme"])
    repo.commit({"a.md": "A lantern."})


@pytest.mark.parametrize(
    ("keys", "api"),
    [
        ({}, "https://api.github.com"),
        ({"url": "https://api.github.com/"}, "https://api.github.com"),
        ({"url": "https://acme.ghe.com"}, "https://api.acme.ghe.com"),
        ({"url": "https://git.acme.example:8443"}, "https://git.acme.example:8443/api/v3"),
        ({"url": "https://git.acme.example/api/v3/"}, "https://git.acme.example/api/v3"),
    ],
)
def test_the_example_is_valid_and_the_api_is_found_from_the_site(keys, api):
    assert GitHubSettings(**tomllib.loads(GitHub.example)["connectors"]["github"], **keys).api_url == api


def test_an_app_syncs_and_renews_a_token_that_runs_out(company, github, app):
    github.fault(lambda _: github.tokens.clear(), lambda request: "/blobs/" in request.path)
    company.synced()
    assert company.readers_of("lantern", *PEOPLE) == [ANA, BO] and len(calls(github, "access_tokens")) == 2


def test_an_app_never_makes_a_live_call(company, github, app):
    with pytest.raises(UsageError, match="token of the user's own"):
        company.call("github", "search_github_code", {"query": "lantern"})
    tokens = OwnTokens({CY: Credential(github.token_of("cy"))})
    assert not company.result("github", "search_github_code", {"query": "lantern"}, reader=CY, credentials=tokens)[
        "hits"
    ]
    assert {request.login for request in github.requests} == {"cy"}


def test_each_mistake_in_an_apps_keys_is_named(company, github, app, monkeypatch):
    for keys, said in [({"app_id": 13}, "app_id"), ({"app_id": 12, "installation_id": 35}, "installation_id")]:
        company.connect("github", **keys)
        assert said in company.sync().failed[0].reason
    monkeypatch.setenv("APP_KEY", "quokka.pem")
    assert company.sync().failed[0].reason == "APP_KEY holds no private key. Set it to the text of the app's .pem file."
    monkeypatch.delenv("APP_KEY")
    assert "APP_KEY is not set" in company.sync().failed[0].reason


def test_the_doctor_says_what_to_fix(company, github, repo):
    assert company.fixes("github") == []
    repo.rename("acme/store")
    repo.access[SYNCER] = "read"
    github.lacking = {"Pull requests"}
    company.connect("github", repos=["acme/shop", "acme/typo", "nobody"])
    wanted = ("is now acme/store", "access to Pull requests", "write access", "acme/typo cannot", "nobody cannot")
    assert all(words in line for words, line in zip(wanted, company.fixes("github"), strict=True))
