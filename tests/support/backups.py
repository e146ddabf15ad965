"""A home with something in every table, and what a backup must keep of it."""

import gzip
import io
import json
import subprocess
import sys
import tarfile
from contextlib import closing
from datetime import UTC, datetime

import numpy as np

from citewell import Citewell
from citewell.app.citations import cited_document, stale_citations
from citewell.app.ingesting import filing_of, new_reader, read_paths
from citewell.app.uploads import Uploads
from citewell.app.working import work_off
from citewell.app.workspace import Workspace
from citewell.auth.team_tokens import create_token
from citewell.core.access import OWNER, principal_named
from citewell.core.answer import Answer
from citewell.core.conversation import Exchange
from citewell.core.document import PICTURE, Chunk, Document, Scope
from citewell.core.filters import LABEL_KINDS, NO_FILTERS
from citewell.core.index import FileProblem
from citewell.core.syncing import Rewrite, StoredItem, SyncState
from citewell.core.traces import Trace
from citewell.stores.checkpoints import DbCheckpoints
from citewell.stores.conversations import DbConversations
from citewell.stores.copying import INDEX_TABLES, JOINING_TABLES
from citewell.stores.synced import DbSynced
from citewell.stores.tokens import DbTokens, DbVault
from citewell.stores.vectors import DbVectors
from tests.support.endpoint import use_remote_embeddings
from tests.support.mail_files import mail
from tests.support.office_files import png
from tests.support.repository import SHOP, Repository
from tests.support.values import eventually

CITEWELL = [sys.executable, "-m", "citewell"]
KEYWORDS_AND_VECTORS = "[retrieval]\nrerank_candidates = 0\ngraph_hops = 0\n"
TABLES = (*INDEX_TABLES, *JOINING_TABLES)
COLLECTION = "Año 2026"  # whose folder is spelt one way in a path and another in a URI
UPLOADED = {
    "zebra café.md": b"# Zebras\nA zebra needs two permits. See [more](more.md).",
    "note.eml": mail("See the attachment.", attachments={"okapi.md": b"# Okapis\nAn okapi needs none."}).as_bytes(),
    "extra.sql": b"create table extra as select id from raw.orders",
}
# The least and the greatest numbers, a negative zero, and some that no short decimal spells.
ODD_VECTORS = np.array([[1e-45, -0.0, 1 / 3], [65504, 1.1754944e-38, np.nextafter(np.float32(1), 0)]], np.float32)
_DONE, _UNFINISHED, _WHEN = "a" * 32, "b" * 32, datetime(2026, 3, 10, tzinfo=UTC)


def opened(home):
    return closing(Workspace(home, None, None))


def new_home(home, endpoint, more=""):
    home.mkdir(parents=True, exist_ok=True)
    use_remote_embeddings(home, endpoint, more=KEYWORDS_AND_VECTORS + more)
    return home


def upload(workspace, name, content):
    return Uploads(workspace).accept(name, io.BytesIO(content), COLLECTION, ["ana"], {})


def work(workspace):
    assert work_off(workspace, lambda *_: None, uploads=True) == []


def found(workspace, query, reader=None):
    """With no warming up, which would load the reranker."""
    search = workspace.domain_search.search(principal_named(reader), query, None, 50, NO_FILTERS, None)
    return workspace.loop.run(search).hits


def stock(home, folder):
    """`folder` gets the files that are ingested."""
    shop = Repository(folder / "shop")
    shop.commit("2026-01-05", "Start", SHOP)
    shop.commit("2026-03-09", "FIN-7 Leave out fees", {"models/revenue.sql": ("sum(amount)", "sum(amount - fee)")})
    for name in ("approved", "pending", "withdrawn"):
        (folder / "rules").mkdir(exist_ok=True)
        text = f"This rule is {name}. " + " ".join(f"{name}{n}" for n in range(40))
        (folder / "rules" / f"{name}.md").write_text(f"# Rule\n{text}\tTabs, \\N and ü too.")
    (folder / "rules" / "broken.jsonl").write_text('{"id": "R-1", "text": "Whole."}\n{')
    with Citewell(home) as citewell:
        citewell.ingest(shop.path, readers=["eng"], dialect="duckdb", tags=["sql"])
        citewell.ingest(folder / "rules", readers=["ana"], collection="rules", require_approval=True)
        citewell.approve("approved.md", "withdrawn.md")
        citewell.withdraw("withdrawn.md")
    with opened(home) as workspace:
        _sync(workspace.database)
        workspace.collections.save(OWNER.tenant, COLLECTION, "Uploads", False)
        for name, content in UPLOADED.items():
            upload(workspace, name, content)
        work(workspace)
        _converse(workspace)
        DbVectors(workspace.database).put_vectors("older-model", ["k1", "k2"], ODD_VECTORS)
        for user in ("zoe", "ana"):
            create_token(DbTokens(workspace.database), user, ["eng"], "default", "gateway", 30)
        DbVault(workspace.database).swap("grant/ana", None, "sealed", 3600)
        for name in ("failed", "running", "queued"):
            upload(workspace, f"{name}.md", f"# Waiting\nThis upload was {name}.".encode())
        workspace.jobs.fail(workspace.jobs.claim(["upload"]), "It broke.", is_final=True)
        workspace.jobs.claim(["upload"])
        (late := folder / "late.md").write_text("# Late\nIts vector is still to be made.")
        with new_reader(workspace) as reader:
            read_paths(workspace, reader, [late], filing_of(None, None, dict.fromkeys(LABEL_KINDS)), lambda *_: None)


def _sync(database):
    synced, uri = DbSynced(database, "wiki"), "https://wiki.example/7"
    synced.save_state(SyncState(account="bot", cursor="page-2", synced=1.5))
    chunks = (Chunk("The gecko page.", "markdown", 1, 1), Chunk("Figure 1", PICTURE, 2, 2, picture=png()))
    page = Document("wiki", uri, "7", "v1", uri, "Geckos", "The gecko page.", chunks)
    synced.put(StoredItem("7", version="v1", readers_at=2.5), Scope((("wiki:team",),)), Rewrite(uri, [page]))
    synced.put_grantee("wiki:team", ["kim"], is_whole=True)
    synced.note_problems("8", "Eight", [FileProblem("failed", "second"), FileProblem("failed", "first")])


def _converse(workspace):
    cited = tuple(hit for hit in found(workspace, "zebra okapi") if "needs" in hit.text)
    answer = Answer(question="Permits?", status="answered", evidence=cited, trace_id=_DONE)
    chats = DbConversations(workspace.database, OWNER)
    asked = {"conversation": "c", "question": "Permits?", "asked": _WHEN}
    chats.add(Exchange(id=_DONE, state="done", answer=answer, rating="up", **asked), "Permits")
    chats.add(Exchange(id=_UNFINISHED, state="stopped", **asked), None)
    workspace.traces.save(OWNER, Trace(id=_DONE, started=_WHEN, spans=()), is_of_exchange=True)
    checkpoints = DbCheckpoints(workspace.database, _UNFINISHED)
    checkpoints.save("shape", "1", ("msgpack", bytes(range(256))))
    checkpoints.add_writes("1", [("task", 0, "calls", ("msgpack", b"\0\xff"))])


def contents_of(home):
    """Every row, vector and upload, less the home's own path and what only says in which order rows came."""
    with opened(home) as workspace, workspace.database.read() as connection:
        held = {table: _rows(connection, table, home) for table in TABLES}
        held["vectors"] = sorted((model, key, each.tobytes()) for model, key, each in connection.vectors.every())
        files = workspace.uploaded
        for top in ("uploads", "incoming"):
            held[top] = {}
            for path in files.listed(files.home / top):
                with files.opened(path) as content:
                    held[top][path.relative_to(files.home)] = content.read()
    return held


def _rows(connection, table, home):
    order = dict.fromkeys(("file_problems", "sync_problems", "commit_files", "tokens"), "rowid")
    order |= dict.fromkeys(("exchanges", "traces"), "position")
    rows = []
    for row in map(dict, connection.execute(f"SELECT * FROM {table} ORDER BY {order.get(table, 1)}")):
        row.pop(order.get(table), None)
        if table == "files" and row["path"].startswith(str(home)):  # a restored file has a new time
            del row["fingerprint"]
        row = {
            k: json.loads(v) if k in ("body", "payload", "result") and isinstance(v, str) else v for k, v in row.items()
        }
        rows.append(repr(sorted(row.items())).replace(str(home), "HOME"))
    return rows if table in order else sorted(rows)


def require_same(home, original):
    held = contents_of(home)
    assert [name for name, rows in original.items() if not rows] == []
    for name in original.keys() - {"derived"}:  # a cache, whose keys hold the uploads' paths
        assert held[name] == original[name], name


def require_old_citations_open(workspace):
    [rated] = DbConversations(workspace.database, OWNER).rated()
    assert len(rated.answer.evidence) == 2
    for evidence in rated.answer.evidence:
        assert evidence.uri.startswith(workspace.uploads_folder.as_uri())
        assert evidence.text in cited_document(workspace, OWNER, evidence).text
    assert stale_citations(workspace, rated.answer) == []


def require_usable(home, endpoint, folder):
    """A stocked home's copy serves each reader, finishes its jobs and takes new rows in every table."""
    with opened(home) as workspace:

        def texts(query, reader):
            return " ".join(hit.text for hit in found(workspace, query, reader))

        require_old_citations_open(workspace)
        assert [word for word in ("approved", "pending", "withdrawn") if word in texts("rule", "ana")] == ["approved"]
        assert "gecko" in texts("gecko", "kim") and "gecko" not in texts("gecko", "ana")
        assert workspace.jobs.counts() == {"queued": 3, "running": 0, "failed": 1}
        endpoint.requests.clear()
        workspace.jobs.retry(None)
        work(workspace)
        sent = [text for request in endpoint.requests["embed"] for text in request.body["input"]]
        assert len(sent) == 4 and all("This upload was" in text or "still to be made" in text for text in sent)
        assert all(f"was {state}" in texts("upload", "ana") for state in ("failed", "running", "queued"))

        job = upload(workspace, "zebra café.md", b"# Zebras\nA zebra needs nine permits.")
        work(workspace)
        assert "replaces the earlier" in str(workspace.jobs.status(job.id).result)
        assert "nine permits" in texts("zebra", "ana") and "two permits" not in texts("zebra", "ana")

        chats = DbConversations(workspace.database, OWNER)
        chats.add(Exchange(id="c" * 32, conversation="c", question="More?", asked=_WHEN), None)
        assert [each.id[0] for each in chats.exchanges("c")] == ["a", "b", "c"]
        workspace.traces.save(OWNER, Trace(id="c" * 32, started=_WHEN, spans=()), is_of_exchange=True)
        assert workspace.traces.find(OWNER, "").id == "c" * 32
        create_token(DbTokens(workspace.database), "bo", [], "default", "api", 1)
        assert [token.user for token in DbTokens(workspace.database).listed()] == ["zoe", "ana", "bo"]
        DbSynced(workspace.database, "wiki").put(StoredItem("9"), Scope((("new readers",),)), None)
    with Citewell(home) as citewell:
        report = citewell.ingest(folder / "shop")
        assert (report.added, report.updated, report.removed, report.lineage.new_commits) == (0, 0, 0, 0)
        assert {"from": "raw.orders", "to": "extra", "kind": "feeds"} in citewell.lineage()["edges"]


def require_snapshots_whole(cli, home, spare, folder):
    """Exports while another process ingests. Each document has two passages, whose words name it."""
    (folder / "many").mkdir(parents=True)
    for n in range(5000):
        (folder / "many" / f"{n}.md").write_text(f"# One\nFirst of d{n}.\n\n# Two\nSecond of d{n}.")
    counts = set()
    with subprocess.Popen([*CITEWELL, "ingest", folder / "many", "--no-wait", "--home", home]) as ingest:
        try:
            with opened(home) as workspace:
                eventually(lambda: workspace.catalog.has_documents(OWNER))
            while len(counts) < 3:
                assert ingest.poll() is None
                counts.add(count := cli("export", backup := folder / "now", "--json", "--home", home).json["documents"])
                backup.replace(folder / f"{count}.tar.gz")
        finally:
            ingest.kill()
    for count in counts:
        assert cli("import", folder / f"{count}.tar.gz", "--home", spare / str(count)).code == 0
        with opened(spare / str(count)) as workspace, workspace.database.read() as connection:
            rows = {table: connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in TABLES}
        assert (rows["contents"], rows["bodies"], rows["chunks"]) == (count, 2 * count, 2 * count)
        assert rows["files"] in (count - 1, count)  # a file is noted just after its document


def members_of(backup):
    with tarfile.open(backup) as archive:
        return {entry.name: archive.extractfile(entry).read() for entry in archive}


def packed(members):
    """A member is its bytes, or the path that it links to."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), 1)


def fail_midway(stage, done, _):
    """A progress callback, for when every row has been copied and none is committed."""
    if (stage, done) == ("Indexing", 0):
        raise OSError(28, "No space left on device")
