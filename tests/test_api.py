import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx2 as httpx
import pytest
from starlette.testclient import TestClient

from citewell.api.routes import new_api
from citewell.app.http_api import CallersKnowledgeBase
from citewell.app.working import work_off
from citewell.settings import DEFAULT_TENANT
from tests.support.endpoint import hashed_words, use_remote_embeddings
from tests.support.values import CITEWELL, eventually, names, running

TOKEN = "a-token-for-this-test-only"
JSON = {"Content-Type": "application/json"}


@contextmanager
def served(*options):
    with (
        running([*CITEWELL, "api", "--port", "0", *options], until="Serving") as (process, line),
        httpx.Client(base_url=line.split()[2].rstrip(";"), timeout=120, trust_env=False) as client,
    ):
        yield process, client


@pytest.fixture
def api(remote):
    """In this process and with no worker, so that a test says when jobs run."""
    base = CallersKnowledgeBase({DEFAULT_TENANT: remote._workspace}, ())
    with TestClient(new_api(base, None), "http://127.0.0.1") as client:
        client.work = lambda: work_off(remote._workspace, lambda *_: None, uploads=True)
        yield client


def upload(client, name, content, **fields):
    return client.post("/process_document", files={"file": (name, content)}, data=fields)


@pytest.mark.sqlite_only
def test_an_accepted_upload_survives_a_kill_and_search_works_meanwhile(home, endpoint):
    use_remote_embeddings(home, endpoint)
    release = threading.Event()
    endpoint.script["embed"] = [lambda r: ("slow" not in str(r.body) or release.wait(120)) and hashed_words(r)]
    with served("--no-worker") as (process, client):
        assert client.post("/create_collection", json={"name": "handbook"}).status_code == 201
        accepted = upload(client, "Prices.CSV", b"sku;price\nA1;3,50\n", collection="handbook", tags="shop,eu")
        assert accepted.status_code == 202
        process.kill()
    with served() as (_, client):

        def done(reply):
            return eventually(lambda: (job := client.get(reply.headers["location"]).json())["state"] == "done" and job)

        (document,) = done(accepted)["result"]["documents"]
        assert "| A1 | 3,50 |" in client.get(f"/documents/{quote(document, safe='')}").json()["text"]
        for number in range(3):  # while the embedding of the first hangs
            done(upload(client, f"{number}.md", f"A slow page about walrus_{number}.".encode()))
            assert (
                client.post("/search", json={"query": f"walrus_{number}"}).json()["hits"][0]["title"] == f"{number}.md"
            )
        assert [hit["title"] for hit in client.post("/search", json={"query": "a", "tags": ["eu"]}).json()["hits"]] == [
            "Prices.CSV"
        ]
        release.set()
        eventually(lambda: client.get("/jobs").json() == [])
        assert client.delete("/documents/handbook/Prices.CSV").json() == {"removed": 1}
        assert client.get("/documents/handbook/Prices.CSV").status_code == 404 and not Path(document).exists()
    assert not list((home / "incoming").iterdir())


def test_beyond_loopback_it_needs_a_token(cli, monkeypatch):
    ran = cli("api", "--host", "0.0.0.0", "--port", "0")
    assert ran.code == 2 and "--token-env" in ran.err
    monkeypatch.setenv("API_TOKEN", "short")
    assert cli("api", "--token-env", "API_TOKEN", "--port", "0").code == 2
    monkeypatch.setenv("API_TOKEN", TOKEN)
    with served("--token-env", "API_TOKEN", "--no-worker") as (_, client):
        for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": f"Basic {TOKEN}"}):
            reply = client.get("/collections", headers=headers)
            assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
        assert upload(client, "a.md", b"A.").status_code == 401
        assert client.get("/collections", headers={"Authorization": f"Bearer {TOKEN}"}).json() == []
        assert client.get("/healthz").json() == {"status": "ok"}
        assert {"/create_collection", "/process_document", "/search"} < set(client.get("/openapi.json").json()["paths"])


@pytest.mark.parametrize(
    "headers", [{"Origin": "https://other.example"}, {"Origin": "null"}, {"Host": "other.example"}]
)
def test_without_a_token_no_web_page_is_served(api, headers):
    assert api.post("/process_document", files={"file": ("a.md", b"A.")}, headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("name", "content", "fields", "status", "said"),
    [
        ("film.mp4", b"x", {}, 415, ".mp4"),
        (".env", b"A=1", {}, 415, "secrets"),
        ("~$a.docx", b"x", {}, 415, "lock file"),
        ("..", b"x", {}, 422, "needs a name"),
        ("big.md", b"x" * (20 * 2**20 + 1), {}, 413, "20 MB"),
        ("a.md", b"A.", {"collection": "typo"}, 404, "no collection"),
        ("a.md", b"A.", {"reader": "hr"}, 422, "no field 'reader'"),
        ("a.md", b"A.", {"readers": ""}, 422, "empty"),
        ("a.md", b"A.", {"readers": " , "}, 422, "empty"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_upload_is_refused_with_its_cause(api, name, content, fields, status, said):
    reply = upload(api, name, content, **fields)
    assert reply.status_code == status and said in reply.json()["detail"]
    assert api.get("/jobs").json() == []


def test_bad_requests_get_one_line(api):
    assert api.post("/search", json={"query": "a", "tag": ["x"]}).json() == {
        "detail": "body.tag: Extra inputs are not permitted."
    }
    assert api.post("/search", json={"query": " "}).status_code == 422
    assert api.post("/search", content=iter([b" " * 2**20] * 2)).status_code == 413
    assert api.get("/jobs/none").status_code == api.delete("/collections/none").status_code == 404
    assert api.post("/create_collection", json={"name": "a\nb"}).status_code == 422
    statuses = [
        api.post("/create_collection", json={"name": "a", "requires_approval": on}) for on in (True, True, False)
    ]
    assert [reply.status_code for reply in statuses] == [201, 200, 409]


@pytest.mark.parametrize(
    ("send", "limit", "status", "said"),
    [
        (lambda api, n: api.post("/search", json={"query": "a" * n}), 4000, 422, "4,000"),
        (lambda api, n: api.post("/search", json={"query": "a", "k": n}), 1000, 422, "1000"),
        (lambda api, n: api.post("/search", content=b'{"query": "a"}'.ljust(n), headers=JSON), 2**20, 413, "1 MB"),
        (lambda api, n: api.get("/jobs", params={"limit": n}), 1000, 422, "1000"),
        (lambda api, n: api.post("/create_collection", json={"name": "é" * n}), 200, 422, "200 characters"),
        (lambda api, n: api.post("/create_collection", json={"name": "a", "description": "a" * n}), 2000, 422, "2000"),
        (lambda api, n: upload(api, ".md".rjust(n, "a"), b"A."), 200, 422, "200 bytes"),
        (lambda api, n: upload(api, "a.md", b"a" * n), 20 * 2**20, 413, "20 MB"),
    ],
    ids=["query", "k", "body", "jobs", "collection", "description", "file name", "file"],
)
def test_each_limit_admits_its_value_and_names_itself_one_past_it(api, send, limit, status, said):
    refused = send(api, limit + 1)
    assert refused.status_code == status and said in refused.json()["detail"]
    assert send(api, limit).is_success


def test_names_cannot_lead_out_of_the_uploads_folder(api, home):
    api.post("/create_collection", json={"name": "../.."})
    job = upload(api, "..\\../../x.md", b"Text.", collection="../..").json()["job_id"]
    api.work()
    (document,) = api.get(f"/jobs/{job}").json()["result"]["documents"]
    assert Path(document).parent.parent == home / "uploads" and Path(document).name == "x.md"
    assert api.delete(f"/collections/{quote('../..', safe='')}").json() == {"removed": 1}
    assert not Path(document).exists()


def test_a_new_upload_replaces_the_old_only_if_it_can_be_read(api, remote):
    upload(api, "a.html", b"<p>The walrus is old.</p>", readers="hr")
    upload(api, "a.html", b"<p>The walrus is new.</p>")
    bad = upload(api, "a.html", b"%PDF-1.7\n1 0 obj\n<<>>\nendobj\n%%EOF", readers="*").json()["job_id"]
    assert "holds a PDF" in api.work()[0].reason
    assert [hit.text for hit in remote.search("walrus").hits] == ["The walrus is new."]
    assert not remote.search("walrus", reader="sam").hits
    with remote._workspace.uploaded.opened(Path(remote.get("a.html").id)) as kept:
        assert kept.read() == b"<p>The walrus is new.</p>"
    assert api.get(f"/jobs/{bad}").json()["state"] == "failed"
    assert api.post(f"/jobs/{bad}/retry").json()["state"] == "queued"
    upload(api, "a.html", b"<p>The walrus is public.</p>", readers="*")
    api.work()
    assert names(remote.search("walrus", reader="sam")) == ["a.html"] and api.get("/jobs").json() == []


def test_uploads_wait_for_approval_and_a_deleted_collection_takes_its_queue_along(api, remote):
    api.post("/create_collection", json={"name": "vetted", "requires_approval": True})
    upload(api, "a.md", b"A walrus.", collection="vetted")
    api.work()
    assert api.post("/search", json={"query": "walrus"}).json()["hits"] == []
    assert api.get("/collections").json()[0]["pending"] == 1
    upload(api, "b.md", b"Another walrus.", collection="vetted")
    api.delete("/collections/vetted")
    api.work()
    assert remote.status()["documents"] == 0


def test_a_queued_or_failed_upload_can_be_deleted(api, remote, home):
    jobs = [upload(api, "bad.pdf", b"not one").json()["job_id"]]
    api.work()
    jobs.append(upload(api, "late.md", b"A walrus.").json()["job_id"])
    assert [api.delete(f"/documents/{name}").status_code for name in ("bad.pdf", "default/late.md")] == [200, 200]
    api.work()
    assert all("deleted" in api.get(f"/jobs/{job}").json()["result"]["notes"][0] for job in jobs)
    assert remote.status()["documents"] == 0 and not list((home / "incoming").iterdir())
