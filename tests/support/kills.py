"""Kills a command at a chosen moment, and holds the home to what a run that was never killed leaves. Linux only."""

import json
import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from citewell import Citewell
from citewell.core.access import OWNER
from tests.support.backups import opened
from tests.support.kill_scenes import TOKEN
from tests.support.values import CITEWELL, eventually

_PLACE = "d.origin, d.native_id"
_STATE = {
    "documents": f"SELECT {_PLACE}, d.version, uri, title, collection, readers, text FROM documents d "
    "JOIN acls a ON a.id = acl JOIN contents t ON t.id = content",
    "chunks": f"SELECT {_PLACE}, ordinal, locator, state, text, family, vector FROM chunks c JOIN documents d "
    "ON d.id = document JOIN bodies b ON b.id = body LEFT JOIN vectors v ON v.hash = vector_key",
    "edges": f"SELECT {_PLACE}, kind, name FROM edges JOIN documents d ON d.id = document",
    "texts": "SELECT hash FROM bodies UNION ALL SELECT hash FROM contents",
    "items": "SELECT native_id, version, origin FROM synced_items",
    "connectors": "SELECT name, cursor IS NULL, json_extract(state, '$.error') FROM connectors",
    **{
        table: f"SELECT * FROM {table}"
        for table in (
            *("vectors", "files", "file_problems", "sync_problems", "memberships", "jobs"),
            *("versions", "lineage_files", "commits", "commit_files", "lineage_links"),
        )
    },
}


def timed_run(scene):
    """Never killed. Gives the CPU seconds that each stage takes, which other load does not change."""
    scene.reset()
    with _started(scene) as process:
        begun = [_await(process, sign) for sign in scene.stages.values()]
        begun.append(_await(process, lambda: False))
        assert process.wait() == 0, process.stderr.read()
    assert begun[-2] < begun[-1], "it never reached its last stage"
    return {stage: begun[n + 1] - begun[n] for n, stage in enumerate(scene.stages)}


def run(scene):
    with _started(scene) as process:
        said = process.communicate(timeout=600)[1]
    assert process.returncode == 0, said


def kill(scene, stage, seconds):
    """So many CPU seconds into the stage. False if the command ended first."""
    scene.reset()
    with _started(scene) as process:
        for name, sign in scene.stages.items():
            begun = _await(process, sign)
            if name == stage:
                break
        _await(process, lambda: _cpu_seconds(process) >= begun + seconds)
        process.kill()
    eventually(lambda: not _living_in(process.pid), 30)  # its parser and its git end by themselves
    assert process.returncode in (0, -signal.SIGKILL), "it failed by itself"
    return process.returncode != 0


def require_recovery(scene, wanted, run_again=run):
    home = scene.home
    for lock in (*home.glob("*.lock"), *home.glob("locks/*")):
        with FileLock(lock, timeout=0):
            pass
    with Citewell(home) as citewell:
        assert citewell.status()["jobs"]["running"] == 0
        if home.with_name("earlier.md").exists():
            assert "noon" in citewell.get("earlier.md").text
    with opened(home) as workspace:
        workspace.database.verify()
    written = _answers(home).rpartition("\n")[0].splitlines()
    run_again(scene)
    assert set(written) <= set(_answers(home).splitlines()), "an answer was lost, or asked again"
    held = state_of(home)
    assert not (wrong := {name: set(held[name]) ^ set(rows) for name, rows in wanted.items() if held[name] != rows}), (
        wrong
    )


def state_of(home):
    with closing(sqlite3.connect(home / "citewell.db")) as connection:
        state = {name: sorted(map(repr, connection.execute(query))) for name, query in _STATE.items()}
        names = [name for (name,) in connection.execute("SELECT DISTINCT name FROM edges")]
        places = dict(connection.execute("SELECT id, native_id FROM documents"))
    left = (*_temporary(home).iterdir(), *home.glob("*.new*"), *home.glob(".*.part"))
    state["temporary files"] = sorted(path.name for path in left)
    rows = map(json.loads, _answers(home).splitlines())
    state["answers"] = [repr((row["id"], row["status"], row["claims"])) for row in rows]
    with opened(home) as workspace:
        if workspace.settings.retrieval.graph_hops:
            ties = workspace.graphs.links.neighbours(OWNER, names, [])
            state["link graph"] = sorted(f"{tie.name} {places[tie.document]}" for tie in ties)
            state["lineage graph"] = workspace.graphs.lineage.around(OWNER, ["revenue"], 3)
    return state


def _answers(home):
    return out.read_text() if (out := home / "answers.jsonl").exists() else ""


def _temporary(home):
    (folder := home.with_name("tmp")).mkdir(exist_ok=True)
    return folder


@contextmanager
def _started(scene):
    command = [*CITEWELL, *map(str, scene.arguments), "--home", str(scene.home)]
    environment = {**os.environ, TOKEN: scene.token, "TMPDIR": str(_temporary(scene.home))}
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def _await(process, sign):
    """Gives the CPU time that the process had used by then, or by its end."""
    while not (os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) or _shows(sign)):
        time.sleep(0.002)
    return _cpu_seconds(process)


def _shows(sign):
    with suppress(FileNotFoundError):
        return sign()


def _cpu_seconds(process):
    return time.clock_gettime((~process.pid << 3) | 2)  # clock_getcpuclockid, which Python lacks


def _living_in(session):
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, its_session = status.read_text().rpartition(")")[2].split()[:4]
            found += [status] * (int(its_session) == session and state != "Z")
    return found
