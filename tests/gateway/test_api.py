"""The upload API under [auth]: readers, tenants and curators."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import httpx2
import pytest

from citewell.auth.http import trusted
from citewell.stores.sqlite.database import DATABASE_NAME
from tests.gateway.deployment import Deployment, bearer
from tests.gateway.signing_in import files_holding, get
from tests.support.endpoint import Endpoint, use_remote_embeddings
from tests.support.values import eventually

USERS = {
    "cu": ("acme", ["curators"]),
    "ana": ("acme", ["finance"]),
    "bo": ("acme", []),
    "zed": ("zenith", ["curators", "finance"]),
    "eve": ("other", ["curators", "finance"]),
}
UPLOADS = {"walnut": ("cu", "*"), "saffron": ("cu", "finance"), "juniper": ("zed", "finance")}
SEES = {"cu": {"walnut"}, "ana": {"walnut", "saffron"}, "bo": {"walnut"}, "zed": {"juniper"}}
OWNERS_TOKEN = "the-owners-token-for-this-test"


@pytest.fixture(scope="module")
def site(provider, tmp_path_factory):
    root, tenants = tmp_path_factory.mktemp("api"), {name: {"home": name} for name in ("acme", "zenith")}
    with (
        Endpoint() as endpoint,
        Deployment(
            root / "home",
            provider,
            tenants=tenants,
            auth={"curators": ["curators"]},
            embeddings={"model": "remote-a", "base_url": endpoint.url},
            retrieval={"rerank_candidates": 0, "graph_hops": 0},
        ) as deployment,
        httpx2.Client(verify=trusted(), timeout=120) as http,
    ):
        for tenant in tenants:
            (own := deployment.home / tenant).mkdir()
            use_remote_embeddings(own, endpoint, more="[retrieval]\nrerank_candidates = 0\ngraph_hops = 0\n")
        deployment.environment["API_TOKEN"] = OWNERS_TOKEN
        api, owners = (deployment.start("api", "--port", 0, *more) for more in ([], ["--token-env", "API_TOKEN"]))
        for name, (tenant, groups) in USERS.items():
            provider.add_user(f"{name}@example.com", tenant, groups)
        tokens = {name: provider.access_token(f"{name}@example.com", api.url) for name in USERS}

        def send(user, method, path, **options):
            return http.request(method, api.url + path, headers=bearer(tokens.get(user)), **options)

        def upload(word, user, readers):
            assert send(user, "POST", "/create_collection", json={"name": word}).status_code == 201
            file = {"file": (f"{word}.md", f"The bonus pool is called {word}.".encode())}
            accepted = send(
                user, "POST", "/process_document", files=file, data={"collection": word, "readers": readers}
            )
            eventually(lambda: send(user, "GET", accepted.headers["location"]).json()["state"] == "done")
            return accepted.headers["location"]

        jobs = {word: upload(word, *who) for word, who in UPLOADS.items()}
        yield SimpleNamespace(send=send, upload=upload, jobs=jobs, tokens=tokens, owners=owners.url, home=own.parent)
        assert not files_holding(root, [*tokens.values(), OWNERS_TOKEN])


def words_in(reply):
    assert reply.status_code == 200, reply.text
    return {word for word in UPLOADS if word in reply.text}


@pytest.mark.parametrize("user", SEES)
def test_each_finds_and_opens_only_what_they_may_read(site, user):
    assert words_in(site.send(user, "POST", "/search", json={"query": "bonus pool"})) == SEES[user]
    missing = site.send(user, "GET", "/documents/nowhere.md")
    for word in UPLOADS:
        reply = site.send(user, "GET", f"/documents/{word}.md")
        if word in SEES[user]:
            assert words_in(reply) == {word}
        else:
            assert (reply.status_code, reply.text.replace(word, "nowhere")) == (404, missing.text)


def test_readers_see_their_collections_and_curators_all_their_tenants(site):
    listed = {user: words_in(site.send(user, "GET", "/collections")) for user in SEES}
    assert listed == SEES | {"cu": {"walnut", "saffron"}}
    hidden, missing = (
        site.send("bo", "POST", "/search", json={"query": "bonus", "collections": [name]}).text.replace(name, "")
        for name in ("saffron", "nowhere")
    )
    assert hidden == missing


def test_only_curators_change_anything_or_see_jobs(site):
    paths = site.send(None, "GET", "/openapi.json").json()["paths"]
    routes = {(method.upper(), path) for path, methods in paths.items() for method in methods} - {("GET", "/healthz")}
    reading = {("POST", "/search"), ("GET", "/collections"), ("GET", "/documents/{document}")}
    assert reading < routes
    for method, path in routes:
        filled = path.format(name="walnut", document="walnut.md", job_id=site.jobs["walnut"].split("/")[-1])
        statuses = [site.send(user, method, filled).status_code for user in (None, "eve", "ana")]
        assert statuses[:2] == [401, 403] and (statuses[2] == 403) == ((method, path) not in reading)
    assert site.send("bo", "GET", "/documents/walnut.md").status_code == 200


def test_a_curator_reaches_nothing_of_another_tenant(site):
    assert words_in(site.send("zed", "GET", "/jobs", params={"state": "done"})) == {"juniper"}
    job = site.jobs["walnut"]
    for route in (f"GET {job}", f"POST {job}/retry", "DELETE /documents/walnut.md", "DELETE /collections/walnut"):
        reply = site.send("zed", *route.split())
        assert reply.status_code in (404, 422) and "saffron" not in reply.text
    site.upload("brief", "zed", "*")
    assert site.send("zed", "DELETE", "/documents/brief.md").json() == {"removed": 1}
    assert site.send("bo", "GET", "/documents/walnut.md").status_code == 200


def test_token_env_serves_one_home_to_its_owner_as_without_auth(site):
    assert get(f"{site.owners}/jobs", headers=bearer(OWNERS_TOKEN)).json() == []
    assert get(f"{site.owners}/collections", headers=bearer(OWNERS_TOKEN)).json() == []
    for token in (None, site.tokens["cu"]):
        reply = get(f"{site.owners}/collections", headers=bearer(token))
        assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")


def test_its_health_is_open_to_all_and_names_no_tenant(site):
    assert site.send(None, "GET", "/healthz").json() == {"status": "ok"}
    eventually(lambda: site.send("zed", "GET", "/jobs").json() == [])
    with closing(sqlite3.connect(site.home / "zenith" / DATABASE_NAME, 120, isolation_level=None)) as database:
        change = "UPDATE meta SET value = ? WHERE key = 'embedding_model'"
        database.execute(change, ["zeniths-own-model"])
        reply = site.send(None, "GET", "/healthz")
        database.execute(change, ["remote-a"])
    assert (reply.status_code, reply.json()) == (503, {"detail": "The API's log says why it is unhealthy."})
