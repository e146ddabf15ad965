"""`citewell login` and `logout`, with the real provider."""

import asyncio
import io
import json
import sqlite3
import stat
from contextlib import closing
from types import SimpleNamespace

import httpx2
import pytest

from citewell.app.workspace import Workspace
from citewell.auth.http import trusted
from citewell.auth.sealing import SealedStore, secret_of
from citewell.auth.sign_in import sign_in_for
from citewell.settings import LOGIN_NAME
from citewell.stores.sqlite.database import DATABASE_NAME
from citewell.stores.tokens import DbVault
from tests.gateway.deployment import Deployment
from tests.gateway.signing_in import files_holding, get, log_in
from tests.gateway.stand_ins import StandIn
from tests.support.endpoint import Raw, unused_url

ANA, OUTSIDER = "ana@acme.example", "zed@zenith.example"


@pytest.fixture(scope="module")
def site(provider, tmp_path_factory):
    provider.add_user(ANA, "acme", ["finance"])
    provider.add_user(OUTSIDER, "zenith")
    with Deployment(tmp_path_factory.mktemp("login") / "home", provider, tenants={"acme": {"home": "a"}}) as deployment:
        yield SimpleNamespace(origin=deployment.gateway().origin, url=deployment.url, deployment=deployment)


@pytest.fixture
def login(provider, home):
    def run(*arguments, user=ANA, change=lambda url: url):
        return log_in(home, lambda url: change(httpx2.URL(provider.follow(url, user))), *arguments)

    return run


@pytest.fixture
def signed_in(site, provider, home):
    """In this process, which is quicker."""

    async def browse(url):
        await asyncio.to_thread(lambda: get(provider.follow(get(url).headers["location"], ANA)))

    with closing(Workspace(home, None, None)) as workspace:
        workspace.loop.run(workspace.login.in_browser(workspace.loop.run(sign_in_for(site.url)), browse))


def kept_tokens(home):
    """What the home's own key opens."""
    with closing(sqlite3.connect(home / DATABASE_NAME)) as connection:
        keys = [key for (key,) in connection.execute("SELECT key FROM vault")]
    with closing(Workspace(home, None, None)) as workspace:
        store = SealedStore(DbVault(workspace.database), secret_of(home, None))
        values = [json.loads(workspace.loop.run(store.get(key))) for key in keys]
    return [value["tokens"] for value in values if value.get("tokens")]


def at_the_provider(provider, path, **form):
    url, form = provider.issuer + path, {"client_id": "citewell-cli", **form}
    return httpx2.post(url, data=form, verify=trusted(), timeout=120)


def test_a_sign_in_lasts_until_logout_and_leaves_nothing_readable(site, provider, cli, home):
    asked = []
    code, said = log_in(
        home, lambda url: asked.append(httpx2.URL(url).params) or provider.follow(url, ANA), site.origin
    )
    assert code == 0 and f"Signed in as {ANA}" in said
    assert (asked[0]["code_challenge_method"], asked[0]["resource"]) == ("S256", site.url)
    assert (provider.issued[-1].client, provider.issued[-1].audience) == ("citewell-cli", site.url)
    assert cli("servers").code == 0 and site.deployment.audit[-1]["user"] == ANA

    (tokens,) = kept_tokens(home)
    secrets = [tokens["access_token"], tokens["refresh_token"]]
    assert not files_holding(home, secrets) and not any(secret in said for secret in secrets)
    assert stat.S_IMODE((home / "secret.key").stat().st_mode) == 0o600

    assert "Signed out" in cli("logout").out and not kept_tokens(home)
    renewal = at_the_provider(provider, "/token", grant_type="refresh_token", refresh_token=tokens["refresh_token"])
    assert renewal.json()["error"] == "invalid_grant"
    assert "not signed in" in cli("servers").err and "not signed in" in cli("logout").out


def test_the_gateways_client_document_signs_in_and_is_remembered(site, provider, login, cli):
    document = get(f"{site.origin}/client.json").json()
    assert document.pop("client_id") == f"{site.origin}/client.json"
    client = provider.publish_client(document)  # at an https address, as a provider requires
    for arguments in ([site.url, "--client-id", client], []):
        before, (code, said) = len(provider.issued), login(*arguments)
        assert code == 0, said
        assert [each.client for each in provider.issued[before:]] == [client]
    assert cli("servers").code == 0


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda url: url.copy_set_param("iss", "https://other.example"), "iss is not"),
        (lambda url: url.copy_remove_param("iss"), "no iss"),
        (lambda url: url.copy_remove_param("code").copy_set_param("error", "access_denied"), "access_denied"),
    ],
    ids=["wrong iss", "no iss", "declined"],
)
def test_a_bad_return_from_the_browser_redeems_no_code(site, provider, login, home, change, words):
    before, (code, said) = len(provider.issued), login(site.url, change=change)
    assert code == 1 and words in said and "unexpected" not in said
    assert len(provider.issued) == before and not (home / LOGIN_NAME).exists()


def test_someone_the_gateway_turns_away_is_left_with_no_token(site, login, home):
    code, said = login(site.url, user=OUTSIDER)
    assert code == 1 and "not a tenant here" in said
    assert not kept_tokens(home) and not (home / LOGIN_NAME).exists()


def test_an_expired_token_is_renewed_until_the_provider_ends_the_sign_in(signed_in, provider, cli, home):
    def after_expiry(*command):
        (tokens,) = kept_tokens(home)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("time.time", lambda: tokens["expires_at"] + 1)
            return cli(*command)

    for _ in range(2):  # the second uses the refresh token that replaced the first
        before = len(provider.issued)
        assert after_expiry("servers").code == 0
        assert [each.grant_type for each in provider.issued[before:]] == ["refresh_token"]
    assert at_the_provider(provider, "/token/revocation", token=kept_tokens(home)[0]["refresh_token"]).is_success
    ran = after_expiry("servers")
    assert ran.code == 1 and "Your sign-in has ended. Run `citewell login` again." in ran.err
    ran = after_expiry("search", "orders")  # and not from this home in its place
    assert ran.code == 1 and "Your sign-in has ended" in ran.err


def test_a_token_that_the_gateway_refuses_is_renewed_and_another_key_opens_nothing(
    signed_in, site, provider, cli, home
):
    provider.rotate_keys(keep_old=False)
    assert get(f"{site.origin}/me", headers={"Authorization": f"Bearer {site.deployment.token(ANA)}"}).is_success
    assert cli("servers").code == 0 and provider.issued[-1].grant_type == "refresh_token"
    (home / "secret.key").unlink()
    assert "Your sign-in has ended" in cli("servers").err


def test_signing_in_to_another_gateway_ends_the_earlier_sign_in(signed_in, provider, cli, home, monkeypatch):
    (tokens,) = kept_tokens(home)
    monkeypatch.setattr("sys.stdin", io.StringIO("a-token"))
    with StandIn(lambda _: Raw(200, {"resource": f"{other.origin}/mcp", "citewell": {}, "user": "ana"})) as other:
        assert cli("login", other.origin).code == 0
    assert tokens["access_token"] not in str(other.seen)
    renewal = at_the_provider(provider, "/token", grant_type="refresh_token", refresh_token=tokens["refresh_token"])
    assert renewal.json()["error"] == "invalid_grant"


def test_a_wrong_address_is_explained(site, cli):
    def metadata(seen):
        resource = site.url if seen.path.endswith("/elsewhere") else odd.origin
        status = 502 if seen.path.endswith("/down") else 200
        return Raw(status, {"resource": resource, "citewell": 1, "scopes_supported": 1})

    with StandIn(metadata) as odd:
        for arguments, words in (
            ([], "Name the gateway"),
            (["citewell.example"], "must start with https://"),
            (["https://["], "must start with https://"),
            ([unused_url()], "Cannot reach the gateway"),
            ([f"{site.origin}/other"], "is not a Citewell gateway"),
            ([odd.origin], "is not a Citewell gateway"),
            ([f"{odd.origin}/elsewhere"], f"calls itself {site.url}"),
            ([f"{odd.origin}/down"], "answered 502"),
        ):
            ran = cli("login", *arguments)
            assert ran.code in (1, 2) and words in ran.err


def test_a_damaged_sign_in_is_explained(cli, home):
    (home / LOGIN_NAME).write_text("{")
    ran = cli("search", "orders")
    assert ran.code == 2 and "citewell login URL" in ran.err
