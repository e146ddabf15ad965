"""One kill of each command. `python -m benchmarks.kills` makes fifty, at random moments and with the graphs."""

import subprocess
import tempfile

import pytest

from citewell.app.backup.scratch import scratch_folder
from citewell.stores.synced import DbSynced
from tests.support import kill_scenes, kills
from tests.support.released import RELEASES
from tests.support.values import CITEWELL, eventually

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def run(cli, monkeypatch):
    def in_this_process(scene):
        monkeypatch.setenv(kill_scenes.TOKEN, scene.token)
        assert cli(*scene.arguments, "--home", scene.home).code == 0

    return in_this_process


@pytest.mark.parametrize(
    ("command", "stage"),
    [(kill_scenes.first_ingest, "first open"), (kill_scenes.sync, "fetching"), (kill_scenes.batch, "answering")],
)
def test_a_killed_command_ends_as_one_never_killed(command, stage, tmp_path, endpoint, run):
    with command(tmp_path / "scene", endpoint, 6, has_graph=False) as scene:
        run(scene)
        wanted = kills.state_of(scene.home)
        assert kills.kill(scene, stage, 0.005)
        kills.require_recovery(scene, wanted, run)


def test_a_sync_that_stops_just_after_an_item_keeps_its_problems(tmp_path, endpoint, run, monkeypatch):
    put = DbSynced.put

    def put_and_stop(store, item, scope, rewrite):
        tally = put(store, item, scope, rewrite)
        if item.id.endswith(kill_scenes.SKIPPED):
            raise RuntimeError("killed")
        return tally

    with kill_scenes.sync(tmp_path / "scene", endpoint, 1, has_graph=False) as scene:
        run(scene)
        wanted = kills.state_of(scene.home)
        assert wanted["sync_problems"]
        scene.reset()
        with monkeypatch.context() as patch, pytest.raises(AssertionError):
            patch.setattr(DbSynced, "put", put_and_stop)
            run(scene)
        kills.require_recovery(scene, wanted, run)


def test_what_a_killed_import_left_goes_with_the_next_and_what_is_in_use_stays(tmp_path, cli, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    with subprocess.Popen([*CITEWELL, "import", "-"], stdin=subprocess.PIPE) as waiting:
        [left] = eventually(lambda: list(temporary.glob("*/files")))
        with scratch_folder():
            assert left.exists()
        waiting.kill()
    assert cli("import", RELEASES[-1] / "backup.tar.gz").code == 0
    assert not list(temporary.iterdir())
