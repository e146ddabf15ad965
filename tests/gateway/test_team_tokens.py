"""`citewell token`, for a team with no identity provider."""

import io
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import jwt
import pytest

from citewell import Citewell
from citewell.settings import LOGIN_NAME
from citewell.stores.sqlite.database import DATABASE_NAME
from tests.gateway.deployment import Deployment, bearer, call, post
from tests.gateway.signing_in import files_holding, get
from tests.gateway.stand_ins import Tap
from tests.support.endpoint import Endpoint, use_remote_embeddings

TENANTS = {"acme": {"home": "acme"}, "zenith": {"home": "zenith"}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("team")
    with Deployment(root / "home", auth={}, tenants=TENANTS) as deployment, Tap() as tap, Endpoint() as endpoint:
        for tenant in TENANTS:
            (own := deployment.home / tenant).mkdir()
            use_remote_embeddings(own, endpoint, more="[retrieval]\nrerank_candidates = 0\ngraph_hops = 0\n")
            (file := root / f"{tenant}_payroll.py").write_text("salaries = load()\n")
            with Citewell(own) as citewell:
                citewell.ingest(file, readers=["finance"])
        tap.service = deployment.serve("code", "--url", tap.url)
        other, api = deployment.serve("code"), deployment.start("api", "--port", 0, "--no-worker")
        deployment.register("code", url=tap.url)
        replica = deployment.start("gateway", "--port", 0)
        urls, made = [deployment.gateway().url, replica.url], []
        assert tap.service.url
        yield SimpleNamespace(home=deployment.home, urls=urls, tap=tap, other=other.url, api=api.url, made=made)
        assert not files_holding(root, made + tap.tokens)


@pytest.fixture
def token(site, cli):
    return lambda *arguments: cli("token", *arguments, "--home", site.home)


@pytest.fixture
def create(site, token):
    def run(user, *options, tenant="acme"):
        site.made.append(text := token("create", user, "--tenant", tenant, *options).out.strip())
        return text

    return run


@pytest.fixture
def login(cli, monkeypatch):
    def run(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return cli("login", *arguments)

    return run


def statuses(site, token):
    return [post(url, token, "tools/list").status_code for url in site.urls]


def found(site, token):
    hits = call(site.urls[0], token, "code_search_code", pattern="salaries")["structuredContent"]["hits"]
    return [hit["title"] for hit in hits]


def test_a_token_stands_for_its_user_groups_and_tenant(site, create):
    assert found(site, create("ana,finance")) == ["acme_payroll.py"]
    assert found(site, create("ana,finance", tenant="zenith")) == ["zenith_payroll.py"]
    assert found(site, create("ana")) == found(site, create("owner")) == []


def test_it_is_shown_once_and_listed_without_its_secret(site, token):
    made = token("create", "cy,b,a", "--tenant", "acme", "--days", 2, "--json").json
    site.made.append(text := made.pop("token"))
    assert made in token("list", "--json").json["tokens"] and (made["user"], made["groups"]) == ("cy", ["a", "b"])
    assert f"{made['id']}  cy,a,b  of acme" in token("list").out and text not in token("list").out
    assert statuses(site, text) == [200, 200] and statuses(site, text[:-1]) == [401, 401]
    with closing(sqlite3.connect(site.home / DATABASE_NAME)) as database:
        ((digest,),) = database.execute("SELECT hash FROM tokens WHERE id = ?", (made["id"],))
    assert statuses(site, digest) == [401, 401]


def test_it_expires(site, create):
    with pytest.MonkeyPatch.context() as patch:
        then = time.time() - 2 * 86_400
        patch.setattr("time.time", lambda: then)
        old, long = create("ana", "--days", 1), create("ana", "--days", 3)
    assert post(site.urls[0], old, "tools/list").json() == {"detail": "The token has expired."}
    assert statuses(site, long) == [200, 200]


def test_a_revocation_holds_at_once_on_both_replicas(site, create, token):
    first, second, third, others = (create(user) for user in ("di", "di", "di", "ed"))
    assert statuses(site, first) == statuses(site, second) == [200, 200]
    assert token("revoke", first.split("_")[1]).out == "Revoked 1 token.\n"
    assert (statuses(site, first), statuses(site, second)) == ([401, 401], [200, 200])
    assert token("revoke", "di").out == "Revoked 2 tokens.\n"
    assert statuses(site, second) == statuses(site, third) == [401, 401] and statuses(site, others) == [200, 200]
    ran = token("revoke", others)
    assert ran.code == 2 and others not in ran.err


def test_each_hop_has_a_token_that_is_valid_there_alone(site, create):
    def status(hop, token):
        if hop == "api":
            return get(f"{site.api}/collections", headers=bearer(token)).status_code
        return post(urls[hop], token, "tools/list").status_code

    urls = {"server": site.tap.service.url, "gateway": site.urls[0], "other": site.other}
    tokens = {"gateway": create("ana,finance"), "api": create("ana,finance", "--for", "api")}
    assert found(site, tokens["gateway"]) and tokens["gateway"] not in str(site.tap.seen)
    tokens["server"] = site.tap.tokens[-1]
    claims = jwt.decode(tokens["server"], options={"verify_signature": False})
    assert (claims["aud"], claims["sub"]) == (site.tap.url, "ana") and claims["exp"] <= time.time() + 60
    tokens |= {"unsigned": jwt.encode(claims, None, "none"), "forged": jwt.encode(claims, "another key " * 3)}
    got = {(own, hop): status(hop, token) for hop in (*urls, "api") for own, token in tokens.items()}
    assert got == {(own, hop): 200 if own == hop else 401 for own, hop in got}


def test_login_takes_a_token_and_keeps_it_sealed(site, create, token, login, cli, home):
    text = create("flo,finance")
    for typed, options, words in (
        ("\n", [], "not a token"),
        (f"{text}x\n", [], "unknown or was revoked"),
        (create("flo", "--for", "api"), [], "meant for another service"),
        (text, ["--client-id", "any"], "Leave out --client-id"),
    ):
        ran = login(typed, site.urls[0], *options)
        assert ran.code and words in ran.err and text not in ran.err and not (home / LOGIN_NAME).exists()
    assert "Signed in as flo" in login(f" {text}\n", site.urls[0]).out
    assert "code_search_code" in cli("servers").out and not files_holding(home, [text])
    token("revoke", "flo")
    ran = cli("servers")
    assert ran.code == 1 and "revoked" in ran.err and "citewell login" in ran.err
    assert "Signed in as gus" in login(create("gus")).out
    assert cli("logout").code == 0
    with closing(sqlite3.connect(home / DATABASE_NAME)) as database:
        assert database.execute("SELECT * FROM vault").fetchall() == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ana"], "--tenant one of: acme, zenith"),
        (["ana", "--tenant", "other"], "--tenant one of"),
        ([",finance", "--tenant", "acme"], "no name"),
        (["*", "--tenant", "acme"], "other than '*'"),
        (["ana\nbo", "--tenant", "acme"], "one line"),
        *((["ana", "--tenant", "acme", "--days", days], "--days") for days in ("0", "367", "nan")),
    ],
)
def test_bad_input_makes_no_token(token, arguments, words):
    ran = token("create", *arguments)
    assert (ran.code, ran.out) == (2, "") and words in ran.err


def test_a_short_secret_for_the_hops_stops_the_start(cli, home, monkeypatch):
    monkeypatch.setenv("HOP_SECRET", "too-short")
    Deployment(home, auth={"secret_env": "HOP_SECRET"})
    for command in (["gateway"], ["serve", "code", "--http"]):
        ran = cli(*command, "--port", 0)
        assert ran.code == 2 and "HOP_SECRET must hold at least 32" in ran.err and "too-short" not in ran.err


@pytest.mark.parametrize("settings", ["", '[auth]\nissuer = "https://id.example"\n'])
def test_there_are_none_without_authentication_or_with_a_provider(cli, home, settings):
    (home / "citewell.toml").write_text(settings)
    ran = cli("token", "create", "ana")
    assert ran.code == 2 and "[auth] with no issuer" in ran.err
