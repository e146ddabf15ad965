"""Export and import between SQLite homes. tests/team/test_moving.py goes through PostgreSQL."""

import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest

from citewell import Citewell
from citewell.app.backup import exporting
from citewell.app.backup.archive import STORE
from citewell.app.backup.exporting import export_home
from citewell.app.backup.importing import import_home
from citewell.core.errors import CitewellError
from citewell.stores.checkpoints import DbCheckpoints
from citewell.stores.sqlite.database import SqliteDatabase
from citewell.stores.sqlite.schema import MIGRATIONS
from tests.support import backups
from tests.support.backups import CITEWELL, contents_of, found, members_of, new_home, opened, packed
from tests.support.endpoint import Endpoint, use_remote_embeddings

pytestmark = pytest.mark.sqlite_only


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stocked")
    with Endpoint() as endpoint:
        backups.stock(home := new_home(folder / "first", endpoint), folder)
        (home / "evals").mkdir()
        for name in ("evals/saved-cases.jsonl", "registry.toml", "secret.key", "login.json.part"):
            (home / name).write_text(f"# {name}")
        with opened(home) as workspace, (backup := folder / "backup.tar.gz").open("wb") as out:
            export_home(workspace, out, lambda *_: None)
        yield SimpleNamespace(folder=folder, home=home, endpoint=endpoint, backup=backup, held=contents_of(home))


def files_in(home):
    own = re.compile(r"citewell\.db|locks")
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file() and not own.search(str(path))}


def is_one_error(ran, code, words):
    return (ran.code, ran.out, ran.err.count("\n")) == (code, "", 1) and words in ran.err


def changed_store(members, path, script):
    path.write_bytes(members[STORE])
    with closing(sqlite3.connect(path)) as store:
        script(store) if callable(script) else store.executescript(script)
        store.commit()
    return {**members, STORE: path.read_bytes()}


def test_every_table_is_copied_or_known_to_be_made_anew(citewell, home):
    with closing(sqlite3.connect(home / "citewell.db")) as store:
        tables = {name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    of_the_engine = {name for name in tables if name.startswith(("keywords", "sqlite_"))}
    assert tables - of_the_engine == {*backups.TABLES, "vectors", "meta", "awaited", "job_pauses"}


def test_everything_travels_and_nothing_is_embedded_again(stocked, cli, home):
    stocked.endpoint.requests.clear()
    ran = cli("import", stocked.backup, "--json")
    assert (ran.json["documents"], ran.json["conversations"]) == (len(stocked.held["documents"]), 1)
    assert not stocked.endpoint.requests
    backups.require_same(home, stocked.held)
    assert {path.name for path in files_in(home) if not {"uploads", "incoming"} & set(path.parts)} == {
        *("citewell.toml", "registry.toml", "saved-cases.jsonl")
    }
    assert str(stocked.home / "uploads") not in str(contents_of(home))
    backups.require_usable(home, stocked.endpoint, stocked.folder)


def test_uploads_from_windows_are_renamed(stocked, cli, home, tmp_path):
    old, windows = stocked.home / "uploads", PureWindowsPath(r"C:\Users\Ana María\citewell\uploads")

    def respelt(value):
        if isinstance(value, dict):
            return {key: respelt(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(respelt, value))
        if not isinstance(value, str) or str(old) not in value:
            return value
        if value.startswith("{"):
            return json.dumps(respelt(json.loads(value)))
        value = value.replace(old.as_uri(), windows.as_uri())
        return re.sub(rf"{re.escape(str(old))}/([^/]+)/", lambda match: f"{windows / match[1]}\\", value)

    def as_on_windows(store):
        store.create_function("respelt", 1, respelt)
        for table in backups.TABLES:
            for (column,) in store.execute("SELECT name FROM pragma_table_info(?) WHERE type = 'TEXT'", (table,)):
                store.execute(f"UPDATE {table} SET {column} = respelt({column})")

    members = changed_store(members_of(stocked.backup), tmp_path / "store", as_on_windows)
    manifest = {**json.loads(members["manifest.json"]), "uploads_folder": str(windows), "uploads_uri": windows.as_uri()}
    (backup := tmp_path / "windows.tar.gz").write_bytes(
        packed({**members, "manifest.json": json.dumps(manifest).encode()})
    )
    assert cli("import", backup).code == 0
    backups.require_same(home, stocked.held)
    backups.require_usable(home, stocked.endpoint, stocked.folder)


def test_a_path_that_only_ends_like_the_uploads_stays_and_a_checkpoint_that_cites_one_goes(
    stocked, cli, home, tmp_path
):
    uploads = stocked.home / "uploads"
    script = (
        f"INSERT INTO dialects VALUES ('/mnt{uploads}/a/b.sql', 'duckdb'); "
        f"UPDATE checkpoint_writes SET value = CAST(x'00' || '{uploads}/a/b.md' AS BLOB)"
    )
    (backup := tmp_path / "b").write_bytes(packed(changed_store(members_of(stocked.backup), tmp_path / "s", script)))
    assert cli("import", backup).code == 0
    assert f"/mnt{uploads}/a/b.sql" in str(contents_of(home)["dialects"])
    with opened(home) as workspace:
        assert DbCheckpoints(workspace.database, "b" * 32).load("shape") is None


def test_a_backup_of_the_first_schema_imports(stocked, cli, home, tmp_path):
    with closing(SqliteDatabase(old := tmp_path / "old", MIGRATIONS[:1])) as database, database.write() as store:
        store.execute("""INSERT INTO acls VALUES (1, 'local', '[["ana"]]')""")
        store.execute("INSERT INTO contents VALUES (1, 'h', 'Old walrus.')")
        store.execute("INSERT INTO bodies VALUES (1, 'h', 'Old walrus.', '')")
        store.execute(
            "INSERT INTO documents VALUES (1, 'files', '/a.md', '/a.md', 'v', 0, 1, 'default', 'file:///a.md', "
            "'A', NULL, '[]', '[]', '[]', 1)"
        )
        store.execute("INSERT INTO chunks VALUES (1, 1, 0, 1, NULL, 'text', '', 'line 1', '', '')")
    members = {name: content for name, content in members_of(stocked.backup).items() if "/" not in name}
    (backup := tmp_path / "old.tar.gz").write_bytes(packed({**members, STORE: old.read_bytes()}))
    assert cli("import", backup).code == 0
    with opened(home) as workspace:
        assert [[hit.text for hit in found(workspace, "walrus", who)] for who in ("ana", "bo")] == [["Old walrus."], []]


def test_an_export_during_an_ingest_is_of_one_moment(cli, home, endpoint, tmp_path):
    backups.require_snapshots_whole(cli, new_home(home, endpoint), tmp_path / "spare", tmp_path)


def test_a_bad_file_gets_one_error_and_changes_nothing(stocked, cli, home, tmp_path):
    whole, members = stocked.backup.read_bytes(), members_of(stocked.backup)
    newer = changed_store(members, tmp_path / "newer", f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    outside, middle = tmp_path / "outside.toml", len(whole) // 2
    escapes = (str(outside), "../outside.toml", "uploads/../x", r"uploads/a/..\..\x", "uploads/a/C:x", "secret.key")
    foreign = (b"Some text", packed({}), packed({"a.txt": b"a"}), packed({"manifest.json": b"{}"}), members[STORE])
    cases = [
        (b"", 2, "is empty"),
        *((whole[:length], 1, "cut short") for length in (20, 500, middle, -1)),
        *((whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], 1, "damaged") for at in (middle, len(whole) - 6)),
        (packed({**members, STORE: members[STORE][:5000]}), 1, "damaged"),
        *((content, 2, "not a backup") for content in foreign),
        *((packed({**members, STORE: store}), 2, "not a backup") for store in (b"", b"text" * 100)),
        (packed({"manifest.json": members["manifest.json"]}), 2, "not a backup"),
        *((packed(each), 1, "newer Citewell") for each in (newer, {"manifest.json": b'{"format": 2}'})),
        *((packed({**members, name: b"x"}), 2, "which no backup does") for name in escapes),
        (packed({**members, "link.toml": str(outside)}), 2, "which no backup does"),
        (packed({**members, "citewell.toml": b"= broken"}), 1, "the backup's citewell.toml"),
    ]
    for number, (content, code, words) in enumerate(cases):
        (bad := tmp_path / "bad.tar.gz").write_bytes(content)
        ran = cli("import", bad)
        assert is_one_error(ran, code, words), (number, ran)
        assert not files_in(home) and not outside.exists()
    for path in (tmp_path / "missing", tmp_path):
        assert is_one_error(cli("import", path), 2, f"Cannot read {path}")
    assert cli("import", stocked.backup).code == 0


def test_a_store_in_use_is_refused(stocked, cli):
    assert is_one_error(cli("import", stocked.backup, "--home", stocked.home), 2, "is in use")
    assert contents_of(stocked.home) == stocked.held


def test_another_embedding_model_is_refused_and_own_settings_are_kept(stocked, cli, home):
    use_remote_embeddings(home, stocked.endpoint, "remote-b")
    before = files_in(home)
    assert is_one_error(cli("import", stocked.backup), 2, "are of remote-a, but the settings name remote-b")
    assert files_in(home) == before
    use_remote_embeddings(home, stocked.endpoint)
    settings = (home / "citewell.toml").read_text()
    assert "citewell.toml was kept as it is" in cli("import", stocked.backup).err
    assert (home / "citewell.toml").read_text() == settings


def test_an_import_that_fails_midway_leaves_nothing_and_is_run_again(stocked, cli, home):
    with opened(home) as workspace, stocked.backup.open("rb") as backup, pytest.raises(CitewellError, match="No space"):
        import_home(workspace, backup, "it", backups.fail_midway)
    assert not files_in(home) and not any(contents_of(home).values())
    assert cli("import", stocked.backup).code == 0
    backups.require_same(home, stocked.held)


def test_restoring_beside_a_lost_index_overwrites_no_newer_upload(stocked, cli, home):
    shutil.copytree(stocked.home / "uploads", home / "uploads")
    [newer] = home.glob("uploads/*/zebra*")
    newer.write_text("Uploaded after the backup.")
    before = files_in(home)
    assert is_one_error(cli("import", stocked.backup), 2, f"{newer} is not the one in the backup")
    assert files_in(home) == before
    newer.unlink()
    assert cli("import", stocked.backup).code == 0
    with opened(home) as workspace:
        backups.require_old_citations_open(workspace)


def test_an_earlier_backup_is_replaced_only_by_force_and_by_a_whole_one(stocked, cli, tmp_path, monkeypatch):
    (out := tmp_path / "out" / "b.tar.gz").parent.mkdir()
    out.write_text("earlier")
    export = ("export", out, "--home", stocked.home)
    assert is_one_error(cli(*export), 2, "--force")
    with monkeypatch.context() as patch:
        patch.setattr(exporting, "may_hold", lambda _: backups.fail_midway("Indexing", 0, 1))
        assert is_one_error(cli(*export, "--force"), 1, "No space")
    assert files_in(out.parent) == {out: b"earlier"}
    assert cli(*export, "--force").code == 0
    assert STORE in members_of(out) and out.stat().st_mode & 0o077 == 0
    assert is_one_error(cli("export", tmp_path / "no" / "b", "--home", stocked.home), 1, "Cannot write")


def test_a_mistyped_home_is_no_empty_backup(cli, tmp_path):
    export = ("export", out := tmp_path / "b.tar.gz", "--home", typo := tmp_path / "typo")
    assert is_one_error(cli(*export), 2, "nothing to export")
    assert not typo.exists()
    Citewell(typo).close()  # as any other command with the same mistake does
    assert is_one_error(cli(*export), 2, "nothing to export")
    assert not out.exists()


def test_pipes(stocked, home):
    command, pipes = [*CITEWELL, "export", "-", "--home", stocked.home], dict.fromkeys(("stdout", "stderr"), -1)
    with subprocess.Popen(command, **pipes) as export:
        imported = subprocess.run([*CITEWELL, "import", "-"], stdin=export.stdout, capture_output=True)
        assert export.stderr.read().startswith(b"Exported") and imported.stdout.startswith(b"Imported")
    backups.require_same(home, stocked.held)
    with subprocess.Popen(command, **pipes) as export:
        export.stdout.close()
        [said] = export.stderr.readlines()
    assert export.returncode == 1 and b"stopped early" in said
