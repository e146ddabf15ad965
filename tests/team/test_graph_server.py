"""The graph on a real ArcadeDB server. Homes have no vectors, so that only the graph can reach past a keyword."""

import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from arcadedb_driver import ArcadeDBError

from citewell import Citewell
from citewell.app import graphs
from citewell.app.demo import prepare_demo
from citewell.app.doctor import examine
from citewell.app.ingesting import filing_of, new_reader, read_paths
from citewell.app.working import in_background
from citewell.app.workspace import Workspace
from citewell.core.access import OWNER, principal_named
from citewell.core.errors import GraphUnavailableError
from citewell.evals.subject import Subject
from citewell.settings import load_settings
from citewell.stores.graph import account, links, server
from tests.support.arcadedb import GRAPH_SETTINGS, READER, WRITER, scratch_arcadedb
from tests.support.endpoint import use_remote_embeddings

CHAIN = {
    "open/alert.md": "# Alert\nThe zebra figure halved. Tracked in OPS-77.",
    "middle/ticket.jsonl": [{"id": "OPS-77", "text": "Applied [the policy](../end/policy.md) to `fct_stock`."}],
    "end/policy.md": "# Policy\nDamaged goods are written off.",
    "end/unrelated.md": "# Lunch\nSoup on Mondays.",
}
ALONE, EXPANDED = ["alert.md"], ["OPS-77", "alert.md", "policy.md"]
NO_RERANKING = "[retrieval]\nrerank_candidates = 0\n"
USUAL_ROWS, MOST_ROWS = 5, 60  # the server's limits, lowered from 20,000 and 1,000,000


@pytest.fixture(scope="module")
def arcadedb():
    limits = {"server.httpQueryDefaultLimit": USUAL_ROWS, "server.httpQueryMaxResultRows": MOST_ROWS}
    with scratch_arcadedb(limits) as running:
        yield running


@pytest.fixture
def database(arcadedb, monkeypatch):
    made = arcadedb.new_database()
    for name, url in made.environment.items():
        monkeypatch.setenv(name, url)
    monkeypatch.setattr(links, "_LISTED_AT_ONCE", 20)
    monkeypatch.setattr(graphs, "_POLL_SECONDS", 0.05)
    monkeypatch.setattr(graphs, "_RECHECK_SECONDS", 0.2)
    yield made
    with arcadedb.as_root() as root:
        root.drop_database(made.name)


@pytest.fixture
def team(home, database, endpoint):
    use_remote_embeddings(home, endpoint, more=NO_RERANKING + GRAPH_SETTINGS)
    with Citewell(home) as opened:
        yield opened


def found(citewell, **options):
    """The documents that "zebra" leads to, and why expansion was skipped if it was."""
    result = citewell.search("zebra", **options)
    skipped = [note for note in result.notes if note.startswith("Graph expansion was skipped: ")]
    return sorted(hit.document_id.rpartition("/")[2] for hit in result.hits), "".join(skipped)


def store_only(citewell, path, readers=None):
    """Reads a path as an upload does, which leaves the graph behind."""
    with new_reader(citewell._workspace) as reader:
        read_paths(citewell._workspace, reader, [path], filing_of(readers, None, {}), lambda *_: None)


def diagnosis(home):
    return [(result.status, result.detail) for result in examine(home, ["graph"])]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def tied(citewell, name):
    return citewell._workspace.graphs.links.neighbours(OWNER, [name], [])


def test_the_server_gives_what_the_embedded_graph_gives(team, home, write, shop):
    shop.commit("2026-01-06", "OPS-77 Leave out fees", {"models/stg_orders.sql": ("fee, ", "0 as fee, ")})
    folder = write(CHAIN)
    team.ingest(folder, shop.path, wait=False)
    team.ingest(folder / "middle", shop.path / "models" / "stg_orders.sql", readers=["ops"], wait=False)

    def everything(citewell, reader):
        both, principal = citewell._workspace.graphs, principal_named(reader)
        tables = list(citewell._workspace.lineage.vocabulary(OWNER).lineage.tables)
        return (
            set(both.links.neighbours(principal, ["ops-77", "fct_stock", "stg_orders"], range(20))),
            set(both.links.referred_to(principal, range(20))),
            {table: both.lineage.around(principal, [table], 2) for table in tables},
            [citewell.search(query, reader=reader) for query in ("zebra", "stg_orders", "revenue")],
        )

    on_server = [everything(team, reader) for reader in ("sam", "sam,ops")]
    assert not (home / "graph").exists() and not (home / "lineage-graph").exists()
    assert all(less != more for less, more in zip(*on_server, strict=True))
    assert {"Ticket:OPS-77", "Table:raw.orders"} <= {key for keys in on_server[1][2].values() for key in keys}
    (home / "citewell.toml").write_text((home / "citewell.toml").read_text().replace(GRAPH_SETTINGS, ""))
    with Citewell(home) as embedded:
        assert [everything(embedded, reader) for reader in ("sam", "sam,ops")] == on_server


def test_text_that_looks_like_cypher_stays_a_parameter(team, write):
    name = "x'}) detach delete d //\"`$acls\\new"
    team.ingest(write({"a.jsonl": [{"id": name, "text": "Nothing."}], **CHAIN}), wait=False)
    with team._workspace.database.write() as connection:  # whatever an extractor might let through
        connection.execute("INSERT INTO edges SELECT id, 'MENTIONS', ? FROM documents", (f"{name}\n",))
    team.ingest(write({}), readers=["ann"], wait=False)
    assert [neighbour.name for neighbour in tied(team, f"{name}\n")] == [f"{name}\n"] * 5
    assert tied(team, "' OR true //") == [] and found(team) == (EXPANDED, "")


def test_a_result_is_whole_or_an_error(team, write):
    def mentions(key, count):
        return {f"{key}.jsonl": [{"id": f"r{n}", "text": f"Number {n} of {key}."} for n in range(count)]}

    team.ingest(write(mentions("OPS-1", 30) | mentions("OPS-2", MOST_ROWS + 1)), wait=False)
    assert len(tied(team, "ops-1")) == 30 > USUAL_ROWS
    with pytest.raises(GraphUnavailableError, match="over the graph server's limit"):
        tied(team, "ops-2")
    assert not team.ingest(write(mentions("OPS-1", 29)), wait=False).notes  # lists more documents than that limit
    assert len(tied(team, "ops-1")) == 29


def test_a_server_process_needs_only_the_account_that_cannot_write(team, home, write, monkeypatch):
    team.ingest(write(CHAIN), wait=False)
    assert diagnosis(home) == [("ok", "The ArcadeDB server answers, and is level with the index.")]
    with closing(account.Account(READER, 30)) as reader:
        for attempt in (
            lambda: reader.write("MATCH (d:Doc) DETACH DELETE d", {}),
            lambda: reader.write("CREATE (:Doc {id: 99})", {}),
            lambda: reader.define("DROP TYPE Name UNSAFE"),
        ):
            with pytest.raises(GraphUnavailableError) as refusal:
                attempt()
            assert isinstance(refusal.value.__cause__, ArcadeDBError) and refusal.value.__cause__.status == 403
    monkeypatch.delenv(WRITER)
    monkeypatch.setitem(sys.modules, "arcadedb_embedded", None)
    with Citewell(home) as serving:
        assert found(serving) == (EXPANDED, "")
        assert serving._workspace.problems() == []


def test_doctor_warns_of_searches_that_can_write(team, home, write, database, monkeypatch):
    team.ingest(write(CHAIN), wait=False)
    stamps = database.run("MATCH (s:LinkStamp) RETURN s")
    monkeypatch.setenv(READER, database.url("writer"))
    [_, (status, detail)] = diagnosis(home)
    assert status == "warning" and "can write" in detail and "reader_url_env" in detail
    assert database.run("MATCH (s:LinkStamp) RETURN s") == stamps
    monkeypatch.setenv(READER, database.url("reader"))
    for right in ("updateRecord", "deleteRecord"):
        with database.server.as_root() as root:
            root.save_group(database.name, "reader", types={"*": {"access": ["readRecord", right]}})
        eventually(lambda: diagnosis(home)[1:] == [(status, detail)])
    assert found(team) == (EXPANDED, "")
    (home / "citewell.toml").write_text((home / "citewell.toml").read_text().replace("reader_url_env", "#"))
    assert diagnosis(home)[1] == (status, detail)


def test_a_copy_that_is_behind_leaks_nothing(team, write):
    folder = write(CHAIN)
    team.ingest(folder, wait=False)
    assert found(team, reader="sam") == (EXPANDED, "")
    store_only(team, folder / "middle", readers=["ops"])
    assert found(team, reader="sam") == (ALONE, "")  # nor the open policy, to which only the ticket leads
    team._workspace.graphs.refresh()
    assert found(team, reader="sam,ops") == (EXPANDED, "")
    # What a document no longer says must not show either.
    store_only(team, write({"middle/ticket.jsonl": [{"id": "OPS-77", "text": "Closed."}]}))
    assert team._workspace.graphs.links.referred_to(OWNER, range(20)) == []


def test_a_lineage_graph_that_is_behind_is_not_used(team, shop):
    team.ingest(shop.path, wait=False)
    store_only(team, shop.path / "models" / "orders.sql", readers=["ops"])
    result = team.search("stg_orders", reader="sam")
    assert result.hits and "Graph expansion was skipped: the lineage graph is behind the index." in result.notes
    team._workspace.graphs.refresh()
    assert not any("skipped" in note for note in team.search("stg_orders", reader="sam").notes)


def test_a_refresh_outdates_cached_results_once(team, write):
    team.ingest(write(CHAIN))
    store_only(team, write({"end/unrelated.md": "# Lunch\nSoup on Tuesdays."}))
    generation = team._workspace.index.generation
    before = generation()
    team._workspace.graphs.refresh()
    assert generation() == before + 1
    team._workspace.graphs.refresh()
    assert generation() == before + 1


def test_a_worker_follows_the_store_and_a_server_that_comes_back_empty(team, write, database, shop):
    folder = write(CHAIN)
    store_only(team, folder)
    assert found(team) == (ALONE, "Graph expansion was skipped: the graph has not been built yet.")
    workspace = team._workspace

    def has(count):
        return database.run("MATCH (d:Doc) RETURN count(d) AS n") == [{"n": count}]

    def is_level():
        try:
            return bool(tied(team, "ops-77")) and workspace.graphs.lineage.around(OWNER, [], 0) == []
        except GraphUnavailableError:
            return False

    with in_background(workspace):
        eventually(is_level)
        team.remove(folder / "end" / "unrelated.md")
        eventually(lambda: has(3))
        store_only(team, shop.path)
        eventually(is_level)
        database.empty()
        eventually(is_level)


def test_an_outage_stops_neither_search_nor_jobs_and_ends_by_itself(team, home, write, arcadedb, caplog):
    team.ingest(write(CHAIN), wait=False)
    assert found(team) == (EXPANDED, "")
    arcadedb.stop()
    try:
        assert found(team) == (ALONE, "Graph expansion was skipped: the graph server cannot be reached.")
        assert all(status == "warning" and "Check that it runs" in detail for status, detail in diagnosis(home))
        report = team.ingest(write({"new.md": "See OPS-5."}), wait=False)
        assert not report.failed and report.notes == [
            "The graph was not refreshed: the graph server cannot be reached."
        ]
        with in_background(team._workspace):
            eventually(lambda: not team.status()["pending_vectors"] and "was not refreshed" in caplog.text)
            arcadedb.start()
            eventually(lambda: tied(team, "ops-5"))
    finally:
        if not arcadedb.is_running:
            arcadedb.start()
    assert found(team)[1] == "" and caplog.text.count("cannot be reached") == 1


def test_after_a_timeout_searches_leave_the_server_alone_for_a_while(team, home, write, arcadedb, monkeypatch):
    team.ingest(write(CHAIN), wait=False)
    monkeypatch.setattr(server, "_READ_SECONDS", 1.5)
    late = (ALONE, "Graph expansion was skipped: the graph server did not answer in time.")
    with Citewell(home) as serving:
        with arcadedb.hanging():
            assert found(serving) == late
            assert "did not answer in time" in serving.ingest(write({}), wait=False).notes[0]
        assert found(team) == (EXPANDED, "") and found(serving) == late
        now = time.monotonic
        monkeypatch.setattr(server, "monotonic", lambda: now() + server._PAUSE_SECONDS)
        assert found(serving) == (EXPANDED, "")


def test_a_wrong_url_is_explained_without_its_password(team, home, write, database, monkeypatch):
    team.ingest(write(CHAIN), wait=False)
    right = database.url("reader")
    for url, cause in {
        "": f"{READER} is not set",
        right.replace("re4der", "wrong"): f"refused the user or password in {READER}",
        f"{right}-other": "does not exist, or its account lacks a permission",
        right.replace("re4der-", "re4der/"): "does not hold the URL of a database",
        right.rpartition("/")[0]: "does not hold the URL of a database",
        right.replace("http", "bolt"): "does not hold the URL of a database",
        right.replace("http", "https"): "cannot be reached",
    }.items():
        monkeypatch.setenv(READER, url)
        with Citewell(home) as serving:
            documents, skipped = found(serving)
        [(status, detail)] = diagnosis(home)
        assert documents == ALONE and cause in skipped and cause in detail and status == "warning"
        assert "s3cret" not in skipped + detail and "re4der" not in skipped + detail


def test_another_stores_graph_is_never_read_and_is_rebuilt(team, home, tmp_path, write, database):
    database.run("CREATE (:Theirs {n: 1})")
    team.ingest(folder := write(CHAIN), wait=False)
    (other := tmp_path / "other").mkdir()
    shutil.copy(home / "citewell.toml", other)
    with Citewell(other) as imported:
        store_only(imported, folder / "open")
        assert found(imported)[1].endswith("holds the graph of another index.")
        imported._workspace.graphs.refresh()
        assert found(imported) == (ALONE, "")
    assert database.run("MATCH (d:Doc) RETURN count(d) AS n") == database.run("MATCH (t:Theirs) RETURN t.n AS n")
    assert found(team)[1].endswith("holds the graph of another index.")


def test_types_that_citewell_did_not_make_are_not_dropped(team, home, database):
    database.run("CREATE (:Doc {id: 7})")
    assert "has a type Doc that Citewell did not make" in diagnosis(home)[0][1]
    assert database.run("MATCH (d:Doc) RETURN d.id AS id") == [{"id": 7}]


def test_a_refresh_that_is_cut_short_is_mended_by_the_next(team, write, shop, database, monkeypatch):
    store_only(team, write(CHAIN))
    store_only(team, shop.path)
    both, real = team._workspace.graphs, account.Account.write
    monkeypatch.setattr(links, "_BATCH", 4)
    for copy, last in ((both.links, "CREATE (d:Doc"), (both.lineage, "CREATE (a)")):

        def dying(self, cypher, parameters, last=last):
            real(self, cypher, parameters)
            if last in cypher:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(account.Account, "write", dying)
            copy.refresh()
    assert found(team) == (ALONE, "Graph expansion was skipped: the graph is still being built.")
    both.refresh()
    assert found(team) == (EXPANDED, "")
    assert_is_a_copy(team, database)


def test_two_refreshers_take_turns(team, home, write, shop, database):
    store_only(team, write(CHAIN))
    store_only(team, shop.path)
    with team._workspace.database.lock("graph", 0), closing(Workspace(home, None, None)) as other:
        assert not other.graphs.keep_up()
    assert database.run("MATCH (n) RETURN n") == []
    together, before = threading.Barrier(2), team._workspace.index.generation()

    def refresh(_):
        with closing(Workspace(home, None, None)) as workspace:
            together.wait()
            workspace.graphs.refresh()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(refresh, range(2)))
    assert team._workspace.index.generation() == before + 2  # each graph was built once
    assert_is_a_copy(team, database)


def assert_is_a_copy(citewell, database):
    with citewell._workspace.database.read() as connection:
        query = "SELECT (SELECT count(*) FROM edges) + (SELECT count(*) FROM lineage_links)"
        assert database.run("MATCH ()-[e]->() RETURN count(e) AS n") == [{"n": connection.execute(query).fetchone()[0]}]


def test_the_demo_and_evaluations_leave_the_server_alone(team, home, write, database):
    assert load_settings(prepare_demo(home).home).graph is None
    with Subject(home / "evals" / "scratch", load_settings(home)) as subject:
        subject.ingest(write(CHAIN), wait=False)
        assert found(subject) == (EXPANDED, "")
    assert database.run("MATCH (n) RETURN n") == []


def test_with_the_store_on_postgresql(home, database, endpoint, write, shop, postgres, monkeypatch):
    monkeypatch.setenv("STORE_URL", postgres.new_database())
    use_remote_embeddings(home, endpoint, more=f'{NO_RERANKING}{GRAPH_SETTINGS}[store]\nurl_env = "STORE_URL"\n')
    with Citewell(home) as citewell:
        folder = write(CHAIN)
        assert not citewell.ingest(folder, shop.path, wait=False).notes
        assert found(citewell, reader="sam") == (EXPANDED, "")
        assert_is_a_copy(citewell, database)
        store_only(citewell, folder / "middle", readers=["ops"])
        assert found(citewell, reader="sam") == (ALONE, "")
    assert not (home / "citewell.db").exists()
