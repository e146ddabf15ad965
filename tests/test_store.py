import signal
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import pytest
from mcp import Client, StdioServerParameters

from citewell import Citewell, CitewellError
from citewell.core.access import EVERYONE, OWNER
from citewell.core.document import Scope, sha256
from citewell.ingest.files import fingerprint
from citewell.stores.index import DbIndex
from citewell.stores.sqlite.database import SqliteDatabase
from citewell.stores.sqlite.schema import MIGRATIONS
from citewell.stores.writer import DbWriter
from tests.support.endpoint import embedded, use_remote_embeddings
from tests.support.stored import document
from tests.support.values import CITEWELL, counts, names, running


@pytest.fixture
def database(home):
    with closing(SqliteDatabase(home / "citewell.db")) as opened:
        yield opened


def assert_whole(home):
    with closing(sqlite3.connect(home / "citewell.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        connection.execute("INSERT INTO keywords (keywords, rank) VALUES ('integrity-check', 1)")
        assert not connection.execute(
            "SELECT 1 FROM documents WHERE id NOT IN (SELECT document FROM chunks)"
        ).fetchall()


def test_migrations_run_in_order_once_and_all_or_nothing(database):
    DbWriter(database).put(document("a", "kept"), Scope(EVERYONE))
    later = (*MIGRATIONS, ["CREATE TABLE extra (a)"], ["ALTER TABLE extra ADD COLUMN b"])
    with pytest.raises(CitewellError):
        SqliteDatabase(database.path, (*later, ["not SQL"]))
    for _ in range(2):
        with closing(SqliteDatabase(database.path, later)) as migrated:
            assert DbIndex(migrated).match_keywords(OWNER, ["kept"], 1)
    with pytest.raises(CitewellError, match="newer Citewell"):
        SqliteDatabase(database.path)


@pytest.mark.parametrize("schema", [1, 2, 3, 4, 5, 6])
def test_a_home_of_an_earlier_schema_opens_whole(home, write, endpoint, schema):
    text = "Refunds are paid back to the card that was used, within five working days of the return reaching us."
    folder = write({"a.md": text})
    path, version = str(folder / "a.md"), sha256(text)
    with closing(SqliteDatabase(home / "citewell.db", MIGRATIONS[: min(schema, 2)])) as old, old.write() as connection:
        for table, row in {
            "meta": ("embedding_model", "remote-a"),
            "acls": (1, "local", '[["finance"]]'),
            "roots": (str(folder), 1, "policies"),
            "files": (path, fingerprint(folder / "a.md")),
            "contents": (1, version, text),
            "documents": (1, "files", path, path, version, 0, 1, "policies", f"file://{path}", "a.md", None, '["old"]', "[]", "[]", 1),
            "bodies": (1, version, text, ""),
            "chunks": (1, 1, 0, 1, None, "markdown", "", "line 1", "#L1", "a.md"),
            "vectors": ("remote-a", version, np.full(64, 0.125, "<f4").tobytes()),
        }.items():  # fmt: skip
            connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        connection.execute("INSERT INTO keywords (keywords) VALUES ('rebuild')")
    SqliteDatabase(home / "citewell.db", MIGRATIONS[:schema]).close()
    use_remote_embeddings(home, endpoint)
    with Citewell(home) as citewell:
        assert citewell.get("a.md", reader="ann,finance").text == text
        assert names(citewell.search("reimbursement", tags="old", collections="policies")) == ["a.md"]  # by its vector
        assert names(citewell.search("refunds", reader="sam")) == []
        assert citewell.ask("How soon are refunds paid?").status == "answered"  # so its file is not taken for changed
        endpoint.requests.clear()
        report = citewell.ingest(write({"copy.md": f"Confidential\n\n{text}", "b.sql": "select x from a"}))
        assert (counts(report), report.lineage.tables) == ((2, 0, 0, 1), 2)
        assert embedded(endpoint) == ["select x from a"]
    assert_whole(home)


def test_a_damaged_index_says_so(home):
    (home / "citewell.db").write_text("not a database, " * 100)
    with pytest.raises(CitewellError, match="move it away and ingest again"):
        Citewell(home)


def many_records(prefix, count):
    return [{"id": f"{prefix}{n}", "text": f"Record {prefix}{n} is about walrus_{n % 50}."} for n in range(count)]


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_an_ingest_that_is_stopped_loses_nothing_and_resumes(home, write, signal_number):
    folder = write({f"{n}.jsonl": many_records(f"r{n}-", 10) for n in range(200)})
    with running([*CITEWELL, "ingest", str(folder), "--no-wait"], until="Reading 20/") as (process, _):
        process.send_signal(signal_number)
        process.wait()
        if signal_number == signal.SIGINT:
            assert process.returncode == 130
            said = [line for line in process.stderr if not line.startswith("Reading")]
            assert len(said) == 1 and said[0].startswith("Interrupted")
    assert_whole(home)
    with Citewell(home) as citewell:
        report = citewell.ingest(folder, wait=False)
    assert report.unchanged >= 200 and report.added > 0 and report.added + report.unchanged == 2000


@pytest.mark.anyio
async def test_a_chat_two_ingests_and_a_server_share_a_home(home, write, citewell):
    folder = write({"base/a.md": "The walrus_0 job runs at noon.", "b/b.jsonl": many_records("b", 600)})
    write({"c/c.jsonl": many_records("c", 600), "c/late.sql": "select narwhal_count from sea"})
    citewell.ingest(folder / "base")
    server = StdioServerParameters(command=CITEWELL[0], args=[*CITEWELL[1:], "serve", "code", "--home", str(home)])
    async with Client(server) as client:
        writers = [subprocess.Popen([*CITEWELL, "ingest", str(folder / name), "--no-wait"]) for name in "bc"]  # noqa: ASYNC220
        while any(writer.poll() is None for writer in writers):
            assert not (await client.call_tool("search_code", {"pattern": "walrus_0"})).is_error
            found = citewell.search("When does the walrus_0 job run?")
            assert "noon" in found.hits[0].text and not any("Graph" in note for note in found.notes)
        assert (await client.call_tool("search_code", {"pattern": "narwhal_count"})).structured_content["hits"]
    assert [writer.returncode for writer in writers] == [0, 0]
    assert citewell.status()["documents"] == 1202
    assert_whole(home)
