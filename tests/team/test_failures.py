"""Workers, search replicas and PostgreSQL fail under a company's services: nothing is lost, and service resumes."""

import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.cluster import Cluster, repeating
from tests.support.endpoint import hashed_words
from tests.support.monitor import Monitor
from tests.support.values import eventually

QUOTE = "Refunds take five working days."
_DOCUMENTS = "SELECT native_id, text FROM documents JOIN contents ON contents.id = content"
_PASSAGES = """SELECT native_id, text, EXISTS (SELECT 1 FROM vectors WHERE vectors.hash = bodies.vector_key)
    FROM chunks JOIN bodies ON bodies.id = body JOIN documents ON documents.id = document"""
_COPY = re.compile(r"\.(txt|part)$")
_UNFINISHED = "SELECT state, subject, error FROM jobs WHERE state != 'done'"


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture
def cluster(started):
    started.fill()
    if "refunds.txt" not in started.accepted:
        started.upload("refunds.txt", QUOTE)
    require_all_stored(started)
    eventually(lambda: finds(started.search("refunds")))
    yield started
    require_all_stored(started)


def finds(result):
    return isinstance(result, dict) and any(QUOTE in hit["text"] for hit in result["hits"])


def require_all_stored(cluster):
    """Each accepted upload once, with its last text and its vector. And no process has crashed."""

    def is_settled():
        jobs = cluster.rows(_UNFINISHED)
        assert not [job for job in jobs if job[0] == "failed"]
        return not jobs and all(has_vector for *_, has_vector in cluster.rows(_PASSAGES))

    eventually(is_settled)
    for query in (_DOCUMENTS, _PASSAGES):
        stored = [(Path(path).name, text) for path, text, *_ in cluster.rows(query)]
        assert len(stored) == len(dict(stored))
        # One that got a 503 may be there too, if only the reply to its commit was lost.
        assert {name: dict(stored).get(name) for name in cluster.accepted} == cluster.accepted
    eventually(lambda: not [name for *_, names in os.walk(cluster.folder) for name in names if _COPY.search(name)])
    assert [name for name, service in cluster.services.items() if service.process.poll() is not None] == []
    assert [text for log in cluster.folder.glob("*.log") if "Traceback" in (text := log.read_text())] == []


@contextmanager
def embedding_held(cluster, word):
    """The first request with this word gets no reply until the end. Gives a wait for it, which says who sent it."""
    senders, release = [], threading.Event()

    def reply(request):
        if not senders and word in str(request.body["input"]):
            senders.append(request.path.split("/")[-2])
            release.wait(120)
        return hashed_words(request)

    cluster.endpoint.script["embed"] = [reply]
    try:
        yield lambda: eventually(lambda: senders)[0]
    finally:
        release.set()


def test_an_upload_is_read_although_every_disk_was_lost_after_it_was_accepted(started):
    for name in started.named("worker"):
        started.kill(name)
    job_id = started.upload("travel.txt", "Trains are booked in second class.")
    for file in list(started.folder.glob("*/**/*")):
        if file.is_file() and file.name not in ("citewell.toml", "registry.toml"):
            file.unlink()
    assert started.job(job_id)["state"] == "queued"
    started.fill()
    require_all_stored(started)


def test_a_worker_is_killed_in_an_upload_and_the_other_finishes_it(cluster):
    with cluster.upload_held("leave.txt", "Leave is thirty days a year.") as (job_id, worker):
        assert "thirty days" in str(cluster.rows(_PASSAGES)) and cluster.job(job_id)["state"] == "running"
        cluster.kill(worker)
    require_all_stored(cluster)
    assert (cluster.job(job_id)["state"], cluster.job(job_id)["attempts"]) == ("done", 2)


def test_a_worker_is_killed_while_it_embeds_and_the_other_finishes_that(cluster):
    with embedding_held(cluster, "Badges") as sender:
        cluster.upload("badges.txt", "Badges are collected at the front desk.")
        cluster.kill(sender())
        require_all_stored(cluster)
    [other] = cluster.named("worker")
    assert [each for each in cluster.endpoint.requests["embed"] if other in each.path and "Badges" in str(each.body)]


def test_postgresql_crashes_under_load_and_all_resumes_with_no_upload_lost_or_doubled(cluster):
    def upload(number):
        return cluster.upload(f"note-{number}.txt", f"Locker {number} belongs to team {number * 7919}.")

    with ThreadPoolExecutor() as pool, repeating(lambda n: cluster.search(f"refunds {n}"), clients=2) as results:
        with cluster.upload_held("rota.txt", "Ana is on call in May."), embedding_held(cluster, "doomed") as sender:
            assert cluster.upload("rota.txt", "Ben is on call in June.")
            in_flight = pool.submit(cluster.search, "doomed refunds")
            sender()
            with repeating(upload, clients=2) as jobs:
                eventually(lambda: len(jobs) >= 4)
                cluster.postgres.stop()
                eventually(lambda: None in jobs)
        try:
            assert "Cannot use the store" in in_flight.result()
            assert cluster.search("refunds").startswith("503")
            for path, answer in (("/healthz", (503, "failed")), ("/livez", (200, "ok"))):
                assert list(pool.map(Monitor.says, cluster.monitors, [path] * 6)) == [answer] * 6
        finally:
            cluster.postgres.start()
        with repeating(lambda n: upload(1000 + n), clients=1) as jobs:
            eventually(lambda: len(list(filter(None, jobs))) >= 3)
        for monitor in cluster.monitors:
            monitor.until("ok")
        eventually(lambda: finds(results[-1]))
    assert [result for result in results if isinstance(result, dict) and not finds(result)] == []
    assert cluster.accepted["rota.txt"] == "Ben is on call in June."


def test_postgresql_stands_still_and_all_resumes_when_it_does(cluster):
    first = int((cluster.postgres.folder / "data" / "postmaster.pid").read_text().split()[0])
    with ThreadPoolExecutor(8) as pool:
        os.kill(first, signal.SIGSTOP)
        frozen = [first, *map(int, Path(f"/proc/{first}/task/{first}/children").read_text().split())]
        try:
            for process in frozen:
                os.kill(process, signal.SIGSTOP)
            searched = pool.submit(cluster.search, "refunds")
            uploaded = pool.submit(cluster.upload, "parking.txt", "Parking is free after six.")
            for path, answer in (("/healthz", (503, "failed")), ("/livez", (200, "ok"))):
                assert list(pool.map(Monitor.says, cluster.monitors, [path] * 6)) == [answer] * 6
        finally:
            for process in frozen:
                os.kill(process, signal.SIGCONT)
    assert isinstance(searched.result(), str) or finds(searched.result())
    assert uploaded.result() or cluster.upload("parking.txt", "Parking is free after six.")
    for monitor in cluster.monitors:
        monitor.until("ok")
    eventually(lambda: finds(cluster.search("refunds")))


def test_more_requests_at_once_than_connections_in_the_pool_wait_their_turn(cluster):
    with ThreadPoolExecutor(30) as pool:
        uploads = [pool.submit(cluster.upload, f"desk-{n}.txt", f"Desk {n} is on floor {n * 31}.") for n in range(6)]
        results = list(pool.map(cluster.search, [f"refunds today {n}" for n in range(24)]))
    assert [result for result in results if not finds(result)] == [] and all(each.result() for each in uploads)


def test_a_search_replica_is_killed_under_load_and_no_search_fails(cluster):
    eventually(lambda: not cluster.search("refunds")["notes"])  # so the graph is read, with the reader's account
    with ThreadPoolExecutor() as pool, repeating(lambda n: cluster.search(f"refunds {n}"), clients=6) as results:
        eventually(lambda: len(results) > 12)
        with embedding_held(cluster, "orphaned") as sender:  # a new query, whose vector no replica has cached
            in_flight = pool.submit(cluster.search, "orphaned refunds")
            cluster.kill(sender())
        before = len(results)
        eventually(lambda: len(results) > before + 24)
    assert [result for result in (*results, in_flight.result()) if not finds(result)] == []
    assert Monitor(cluster.services["gateway"]).value("citewell_upstream_retries_total")
