"""What a released version wrote, every later one opens whole. A failure here is mended in the code, never in the files."""

import pytest

from citewell import Citewell, CitewellError
from citewell.app.backup.archive import FORMAT
from citewell.core.access import OWNER
from citewell.stores.conversations import DbConversations
from citewell.stores.sqlite.schema import MIGRATIONS
from citewell.stores.synced import DbSynced
from tests.support.backups import opened
from tests.support.released import RELEASES, unpack_home
from tests.support.values import names, said

pytestmark = pytest.mark.sqlite_only


@pytest.fixture(params=[(release, kind) for release in RELEASES for kind in ("home", "backup")], ids=lambda p: f"{p[0].name}-{p[1]}")  # fmt: skip
def old(request, home, cli):
    release, kind = request.param
    if kind == "home":
        unpack_home(release, home)
    else:
        assert cli("import", release / "backup.tar.gz").code == 0
    with Citewell(home) as citewell:
        yield citewell


def test_this_version_has_left_its_own():
    assert f"schema-{len(MIGRATIONS)}-format-{FORMAT}" in [release.name for release in RELEASES]


def test_documents_keep_their_readers_and_vectors(old, cli):
    assert cli("doctor", "index").code == 0
    status = old.status()
    assert (status["documents"], status["chunks"], status["pending_vectors"]) == (16, 18, 1)
    assert status["collections"] == {"Año 2026": 4, "default": 8, "rules": 4}
    assert (status["tags"], status["pending_approval"], status["withdrawn"]) == ({"sql": 6}, 2, 1)
    assert old.get("approved.md", reader="ana").text.endswith("Tabs, \\N and ü too.")
    for name, reader in (("approved.md", "sam,eng"), ("pending.md", "ana"), ("withdrawn.md", "ana")):
        with pytest.raises(CitewellError):
            old.get(name, reader=reader)
    assert names(old.search("striped horse licence", reader="ana"))[0] == "zebra café.md"  # with no word in common
    readers = [reader for reader in ("kim", "ana") if "7" in names(old.search("gecko", reader=reader))]
    assert readers == ["kim"]
    assert "two permits" in said(old.ask("How many permits does a zebra need?", reader="ana"))


def test_lineage_keeps_its_history(old):
    def inputs(at):
        columns = old.lineage("revenue", column="total", depth=1, at=at, reader="sam,eng")["columns"]
        return {edge["from"]["column"] for edge in columns if edge["kind"] == "value"}

    assert (inputs("2026-02-01"), inputs(None)) == ({"amount"}, {"amount", "fee"})
    assert len(old.lineage()["edges"]) == 5
    assert old.lineage(reader="ana")["edges"] == [{"from": "raw.orders", "to": "extra", "kind": "feeds"}]


def test_conversations_traces_jobs_and_syncs_are_kept(old, cli, home, write):
    status = old.status()
    assert status["jobs"] == {"queued": 3, "running": 0, "failed": 1}
    assert [job["error"] for job in status["failed_jobs"]] == ["It broke."]
    assert [(each["name"], each["documents"]) for each in status["connectors"]] == [("wiki", 1)]
    assert [problem["reason"] for problem in status["sync_problems"]] == ["second", "first"]
    assert [problem["reason"][:6] for problem in status["file_problems"]] == ["line 2"]
    assert "domain-search" in cli("trace").out
    with opened(home) as workspace:  # only the chat shows conversations, and only a service sees a cursor
        done, stopped = DbConversations(workspace.database, OWNER).exchanges("c")
        assert DbSynced(workspace.database, "wiki").state().cursor == "page-2"
    assert (done.rating, len(done.answer.evidence), stopped.state) == ("up", 2, "stopped")
    assert old.ingest(write({"new.md": "A narwhal is new."})).added == 1
    assert old.status()["pending_vectors"] == 0
