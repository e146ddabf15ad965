"""Homes that are damaged, read-only or from a newer version. None may read as "nothing found"."""

import os
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from citewell import Citewell, CitewellError
from tests.support.released import RELEASES, unpack_home
from tests.support.values import CITEWELL

pytestmark = pytest.mark.sqlite_only
NOISE = random.Random(1).randbytes(4096)


@pytest.fixture
def store(home):
    return unpack_home(RELEASES[-1], home) / "citewell.db"


@pytest.fixture
def commands(write, tmp_path):
    folder = write({"a.md": "A narwhal.", "q.txt": "Who needs permits?\nWhat is an okapi?"})
    return [
        ("ingest", folder / "a.md"),
        ("sync", "--forget", "wiki"),
        ("search", "zebra"),
        ("ask", "Who needs permits?"),
        ("batch", folder / "q.txt", "--out", tmp_path / "out.jsonl"),
        ("get", "revenue.sql"),
        ("lineage", "revenue"),
        ("status",),
        ("export", tmp_path / "backup.tar.gz"),
    ]


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def execute(store, statement):
    with closing(sqlite3.connect(store, isolation_level=None)) as connection:
        return connection.execute(statement).fetchone()


def scribble_on(store, table):
    (page,) = execute(store, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    overwrite(store, (page - 1) * len(NOISE), NOISE)


def held_in(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def require_refused(cli, commands, words, code=1):
    for command in commands:
        ran = cli(*command)
        assert (ran.code, ran.out, ran.err.count("\n")) == (code, "", 1) and words in ran.err, (command, ran)
    doctor = cli("doctor", "index")
    assert doctor.code == 1 and words in doctor.out


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda store: os.truncate(store, 0), "is damaged (it is cut down to 0 bytes)"),
        (lambda store: os.truncate(store, 50 * 4096), "is damaged"),
        (lambda store: os.truncate(store, store.stat().st_size - 512), "in the middle of a page"),
        (lambda store: overwrite(store, 0, NOISE[:100]), "is damaged"),
        *((lambda store, n=n: execute(store, f"PRAGMA user_version={n}"), "names no schema") for n in (0, -2, 2**30)),
        (lambda store: store.with_name("citewell.db-wal").write_bytes(NOISE), "citewell.db-wal, is damaged"),
        (lambda store: execute(store, "PRAGMA user_version=999"), "newer Citewell"),
    ],
)
def test_a_home_that_cannot_be_opened_is_refused_untouched(store, home, cli, commands, harm, words):
    harm(store)
    before = held_in(home)
    require_refused(cli, commands, words)
    assert held_in(home) == before


def test_a_ruined_page_fails_each_command_that_reads_it(store, cli, commands):
    scribble_on(store, "documents")
    require_refused(cli, commands, "is damaged")


def test_a_ruined_keyword_index_fails_a_question_and_a_backup_mends_it(store, cli, tmp_path):
    scribble_on(store, "keywords_data")
    require_refused(cli, [("search", "zebra")], "is damaged")
    asked = cli("ask", "Who needs permits?", "--json")
    assert (asked.code, asked.json["status"]) == (1, "partial") and "is damaged" in asked.json["gaps"][0]
    assert (
        cli("export", tmp_path / "backup").code
        == cli("import", tmp_path / "backup", "--home", tmp_path / "new").code
        == 0
    )
    assert "two permits" in cli("search", "zebra", "--home", tmp_path / "new").out


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("UPDATE bodies SET text = replace(text, 'zebra', 'zebrq')", "keyword index does not agree"),
        ("UPDATE contents SET text = replace(text, 'two', 'ten')", "text is not the one"),
        ("UPDATE contents SET text = CAST(x'ff' AS TEXT) || text", "(a stored text cannot be read)"),
        ("UPDATE versions SET packed = substr(packed, 2)", "(a stored text cannot be read)"),
        ("UPDATE vectors SET vector = CAST(x'7f7f7f7f' || substr(vector, 5) AS BLOB)", "a vector is not"),
        ("UPDATE exchanges SET body = substr(body, 2)", "a row of exchanges cannot be read"),
        ("DELETE FROM acls", "refers to one that is missing"),
    ],
)
def test_the_doctor_names_damage_within_a_row(store, cli, statement, words):
    execute(store, statement)
    require_refused(cli, [], words)


def test_settings_of_garbage_and_a_home_that_is_a_file(store, home, cli, commands):
    (home / "citewell.toml").write_bytes(NOISE)
    require_refused(cli, commands, f"Cannot read {home / 'citewell.toml'}", code=2)
    shutil.rmtree(home)
    home.write_text("a file")
    require_refused(cli, commands[:-1], f"{home} is a file")
    assert home.read_text() == "a file"


def test_a_read_only_home_says_so(store, home):
    as_anyone = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    home.chmod(0o500)
    ran = subprocess.run([*as_anyone, *CITEWELL, "get", "revenue.sql"], capture_output=True, text=True)
    home.chmod(0o700)
    assert (ran.returncode, ran.stderr.count("\n")) == (1, 1) and f"{home} is read-only" in ran.stderr


def test_the_log_of_an_index_that_was_moved_away_is_not_read_into_the_next(store, home):
    with Citewell(home) as citewell:
        citewell.remove("late.md")
        log = (home / "citewell.db-wal").read_bytes()
    store.rename(home / "away")
    (home / "citewell.db-wal").write_bytes(log)
    with Citewell(home) as citewell:
        assert citewell.status()["documents"] == 0


def test_a_running_process_does_not_write_once_a_newer_one_has_migrated(store, home):
    with Citewell(home) as citewell:
        execute(store, "PRAGMA user_version=999")
        with pytest.raises(CitewellError, match="newer Citewell"):
            citewell.remove("late.md")
