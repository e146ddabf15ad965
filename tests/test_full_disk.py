"""A disk that fills up, and then has room again. A limit on the size of files stands in for it."""

import json
import resource
import subprocess
import threading
from contextlib import contextmanager

import pytest

from citewell import Answer, CitewellError
from citewell.app.batch import run_batch
from citewell.app.question_file import Question
from tests.support import kill_scenes, kills
from tests.support.released import RELEASES, unpack_home
from tests.support.values import CITEWELL

pytestmark = pytest.mark.sqlite_only


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("stage", [kill_scenes.first_ingest, kill_scenes.later_ingest, kill_scenes.sync])
def test_a_run_that_fills_the_disk_says_so_and_is_finished_later(stage, tmp_path, endpoint, cli, monkeypatch):
    def run(scene):
        return cli(*scene.arguments, "--home", scene.home)

    with stage(tmp_path / "scene", endpoint, 4, has_graph=False) as scene:
        monkeypatch.setenv(kill_scenes.TOKEN, scene.token)
        assert run(scene).code == 0
        wanted = kills.state_of(scene.home)
        for size in (100_000, 600_000):
            scene.reset()
            with room_for(size):
                ran = run(scene)
            assert (ran.code, ran.err.count("\n")) == (1, 1) and "no room to write" in ran.err
            kills.require_recovery(scene, wanted, run)


def test_questions_are_answered_without_room_for_their_traces_which_is_said_once(home, cli, write, tmp_path):
    unpack_home(RELEASES[-1], home)
    questions = write({"q.txt": "How many permits does a zebra need?\n" * 3}) / "q.txt"
    assert cli("ask", "How many permits does a zebra need?").code == 0  # the models' own files are written by now
    with room_for(33_000):
        ran = cli("batch", questions, "--out", tmp_path / "out.jsonl", "--concurrency", 1)
    assert (ran.code, ran.err.count("\n")) == (0, 1) and "trace was not kept" in ran.err
    assert (tmp_path / "out.jsonl").read_text().count('"claims": [{"text": "A zebra needs two permits') == 3


def test_a_batch_that_fills_the_disk_keeps_whole_lines_and_leaves_no_question_running(tmp_path):
    (out := tmp_path / "out" / "answers.jsonl").parent.mkdir()
    questions, asked, ended, third = [Question(n, "q" * 600) for n in range(3)], [], [], threading.Event()

    def ask(question):
        asked.append(question.id)
        if question.id == 2:
            third.set()
            threading.Event().wait(0.2)  # under way while the second is written
        ended.append(question.id)
        return Answer(question=question.text, status="not_found", trace_id="t")

    def ids():
        return [json.loads(line)["id"] for line in out.read_text().splitlines()]

    for size in (1500, 100):
        with room_for(size), pytest.raises(CitewellError, match="run again to resume"):
            run_batch(questions, out, ask, 2, lambda _, done, __: done and third.wait(60))
        assert len(ids()) == 1 and sorted(ended) == sorted(asked) == [0, 1, 2]
        assert not list(out.parent.glob(".*.part"))
    assert run_batch(questions, out, ask, 2, lambda *_: None).already_done == 1 and ids() == [0, 1, 2]


def test_an_export_without_room_blames_the_copy_and_not_the_home(home, cli, write, tmp_path):
    cli("ingest", "--no-wait", write({f"{n}.md": f"Lantern {n}. " * 30_000 for n in range(8)}))
    with room_for(600_000):
        ran = cli("export", tmp_path / "backup")
    assert (ran.code, ran.err.count("\n")) == (1, 1) and "Cannot write the backup" in ran.err
    assert {path.name for path in tmp_path.iterdir()} == {"home", "docs"}


@pytest.mark.parametrize("arguments", [["--version"], ["status", "--json"]])
def test_output_to_a_full_disk_is_one_error(arguments, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with open("/dev/full", "w") as full:  # noqa: PTH123
        ran = subprocess.run([*CITEWELL, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ran.returncode, ran.stderr.count("\n")) == (1, 1) and "Cannot write the output" in ran.stderr
