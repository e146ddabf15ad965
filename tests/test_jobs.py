import json
import signal
import subprocess
import threading
import time
from itertools import pairwise

import pytest

from citewell import Citewell
from citewell.ingest import worker
from tests.support.endpoint import Raw, embedded, hashed_words, refusal, use_remote_embeddings
from tests.support.values import CITEWELL, eventually, names, running

PAGES = {f"{n}.md": f"The walrus_{n} job runs at {n} o'clock." for n in range(6)}


def test_keywords_work_at_once_and_a_worker_embeds_behind_them(remote, write, endpoint, cli):
    remote.ingest(write(PAGES), wait=False)
    assert names(remote.search("walrus_3"))[0] == "3.md" and not embedded(endpoint)
    assert cli("jobs", "--json").json["queued"] == 3
    assert cli("worker", "--once").code == 0
    assert embedded(endpoint) == sorted(PAGES.values())
    assert remote.status()["jobs"] == {"queued": 0, "running": 0, "failed": 0}


def test_a_rate_limit_holds_back_every_job_for_as_long_as_it_asks(remote, write, endpoint):
    moments = []
    replies = [refusal(429, "slow down", retry_after="0.6"), refusal(503, "busy"), refusal(429, "x", retry_after="0")]

    def reply(request):
        moments.append(time.time())
        return replies.pop(0) if replies else hashed_words(request)

    endpoint.script["embed"] = [reply]
    assert not remote.ingest(write(PAGES)).failed
    assert remote.status()["pending_vectors"] == 0
    waits = [after - before for before, after in pairwise(moments)]
    assert waits[0] >= 0.6 and waits[1] >= 1 and waits[2] >= 0.25  # lower bounds, which no slow machine can break


@pytest.mark.parametrize(
    ("reply", "calls", "said"),
    [
        (refusal(503, "down"), 2, "503"),
        (Raw(429, {"error": {"message": "pay up", "code": "insufficient_quota"}}), 1, "pay up"),
        (refusal(400, "no such model"), 2, "no such model"),
    ],
)
def test_a_failure_stays_visible_and_can_be_retried(remote, write, endpoint, cli, monkeypatch, reply, calls, said):
    monkeypatch.setattr(worker, "ATTEMPTS_IN_AN_OUTAGE", 2)
    endpoint.script["embed"] = [reply]
    (problem,) = remote.ingest(write(PAGES)).failed
    assert said in problem.reason and len(endpoint.requests["embed"]) == calls
    assert said in cli("status").out and said in cli("jobs").out
    assert remote.status(reader="sam")["failed_jobs"] == []
    assert cli("jobs", "--retry").code == 1
    endpoint.script["embed"] = [hashed_words]
    assert cli("jobs", "--retry", "--json").json == {"retried": 1, "failed": []}
    assert (remote.status()["pending_vectors"], remote.status()["failed_jobs"]) == (0, [])


def test_one_rejected_text_fails_alone_and_its_job_goes_with_it(remote, write, endpoint, cli):
    endpoint.script["embed"] = [lambda r: refusal(400, "too long") if "walrus_2" in str(r.body) else hashed_words(r)]
    folder = write(PAGES)
    assert len(remote.ingest(folder).failed) == 1
    status = remote.status()
    assert status["pending_vectors"] == 1 and status["failed_jobs"][0]["subject"] == f"{folder / '2.md'}, line 1"
    assert cli("jobs", "nope").code == 1
    (folder / "2.md").unlink()
    assert not remote.ingest(folder).failed and remote.status()["failed_jobs"] == []


@pytest.mark.sqlite_only
def test_a_killed_workers_job_is_picked_up_and_a_living_ones_is_not(remote, write, endpoint):
    release = threading.Event()
    endpoint.script["embed"] = [lambda request: release.wait(120) and hashed_words(request), hashed_words]
    remote.ingest(write(PAGES), wait=False)
    with running([*CITEWELL, "worker"], until="Working") as (first, _):
        eventually(lambda: endpoint.requests["embed"])
        with running([*CITEWELL, "worker"], until="Working") as (second, _):
            eventually(lambda: remote.status()["jobs"] == {"queued": 0, "running": 1, "failed": 0})
            assert embedded(endpoint) == sorted(PAGES.values())
            first.kill()
            eventually(lambda: remote.status()["pending_vectors"] == 0)
            remote.ingest(write({"late.md": "A late page."}), wait=False)
            eventually(lambda: remote.status()["pending_vectors"] == 0)
            second.send_signal(signal.SIGTERM)
            assert second.wait(60) == 0
    release.set()
    assert len(embedded(endpoint)) == len(PAGES) + 2 + 1


@pytest.mark.sqlite_only
def test_watch_follows_edits_deletions_and_a_replaced_file(home, write, endpoint, tmp_path):
    use_remote_embeddings(home, endpoint)
    folder, single = write({"a.md": "Alpha.", "b.md": "Beta."}), tmp_path / "single.md"
    single.write_text("One.")
    command = [*CITEWELL, "ingest", str(folder), str(single), "--watch", "--json", "--readers", "team"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process,
        Citewell(home) as citewell,
    ):
        try:
            assert json.loads(process.stdout.readline())["added"] == 3
            write({"a.md": "Omega.", "new/c.csv": "k,v\nx,1\n", "~$lock.docx": "x"})
            (folder / "b.md").unlink()
            eventually(lambda: citewell.get("a.md").text == "Omega." and "new/c.csv" in str(citewell.search("x")))
            (tmp_path / "saved.tmp").write_text("Two.")
            (tmp_path / "saved.tmp").replace(single)
            eventually(lambda: citewell.get(single).text == "Two." and not citewell.status()["pending_vectors"])
            assert (citewell.status()["documents"], citewell.status(reader="sam")["documents"]) == (3, 0)
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_watch_names_a_path_that_is_not_there(cli, tmp_path):
    ran = cli("ingest", tmp_path / "nowhere", "--watch")
    assert ran.code == 2 and "nowhere" in ran.err


def test_while_the_embedder_fails_keywords_answer_and_nothing_is_called_not_found(remote, write, endpoint):
    remote.ingest(write(PAGES))
    endpoint.script["embed"] = [refusal(401, "bad key")]
    found = remote.search("walrus_3")
    assert names(found)[0] == "3.md" and "bad key" in found.notes[0]
    assert {remote.ask(question).status for question in ("Who owns the job?", "Any narwhals?")} == {"partial"}
