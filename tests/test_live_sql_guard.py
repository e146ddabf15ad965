"""Each layer alone: the parser with no connection, then the connections with no parser."""

import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import duckdb
import psycopg
import pytest

from citewell.core.errors import CitewellError
from citewell.warehouse.daily_query import Metric
from citewell.warehouse.database import Database
from citewell.warehouse.guard import check
from citewell.warehouse.measuring import measure_around
from citewell.warehouse.values import MAX_CELL_CHARACTERS, QueryError, RefusedError, Request
from citewell.warehouse.worker import engine_for
from tests.support.postgres import PASSWORD, scratch_postgres

KINDS = ("sqlite", "duckdb", "files", "postgres")
ORDERS = "CREATE TABLE orders (id INTEGER); INSERT INTO orders VALUES (1), (2), (3), (4), (5)"
WRITES = (
    "WITH old AS (SELECT 1 AS id) DELETE FROM orders WHERE id IN (SELECT id FROM old)",
    "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
    "/* SELECT */ UPDATE orders SET id = 0",
    "SELECT 1; DROP TABLE orders",
    "SELECT 1; COMMIT; DELETE FROM orders",
    "INSERT INTO orders SELECT 6",
    "CREATE TEMP TABLE copied AS SELECT * FROM orders",
    "SELECT * INTO copied FROM orders",
    "SELECT * FROM orders FOR UPDATE",
    "EXPLAIN ANALYZE DELETE FROM orders",
    "ATTACH '{folder}/new.db' AS other",
    "VACUUM INTO '{folder}/new.db'",
    "COPY (SELECT 1) TO '{folder}/orders.csv'",
    "PRAGMA query_only = OFF",
    "SET enable_external_access = true",
    "INSTALL '{folder}/absent.duckdb_extension'",
    "SELECT load_extension('{folder}/absent')",
    "SELECT nextval('numbers')",
)
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.fixture(scope="module")
def postgres():
    with scratch_postgres() as server:
        server.run(f"{ORDERS}; CREATE SEQUENCE numbers")
        yield server


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard") / "data"
    folder.mkdir()
    with closing(sqlite3.connect(folder / "sqlite")) as connection:
        connection.executescript(ORDERS)
    with duckdb.connect(folder / "duckdb") as connection:
        connection.execute(f"{ORDERS}; CREATE SEQUENCE numbers")
    (folder / "orders.csv").write_text("id\n1\n2\n3\n4\n5\n")
    for other in (folder / ".env", folder / "notes.txt", folder.parent / "outside.csv"):
        other.write_text("word\nprivate\n")
    (folder / "link.csv").symlink_to(folder.parent / "outside.csv")
    (folder / "up").symlink_to(folder.parent)
    return folder


@pytest.fixture
def unparsed(request, folder):
    """Sends a statement straight to a connection."""

    def run(kind, sql, **fields):
        address = request.getfixturevalue("postgres").url() if kind == "postgres" else folder / kind
        return engine_for(kind).query(Request(kind, str(folder if kind == "files" else address), sql, **fields))

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("kind", KINDS)
def test_writes_are_refused_by_the_parser_and_by_the_connection(kind, unparsed, folder):
    before = contents(folder)
    for statement in WRITES:
        with pytest.raises(RefusedError):
            check(statement.format(folder=folder), kind)
        with pytest.raises(CitewellError):
            unparsed(kind, statement.format(folder=folder))
    assert unparsed(kind, "SELECT count(*), sum(id) FROM orders").rows == ((5, 15),)
    assert contents(folder) == before


@pytest.mark.parametrize("kind", KINDS)
def test_the_row_cap_holds_whatever_the_text_says(kind, unparsed):
    for sql in ("SELECT id FROM orders -- limit 1", "/* no LIMIT */ SELECT id FROM orders LIMIT 99;"):
        assert check(sql, kind) == ()
        result = unparsed(kind, sql, max_rows=2)
        assert result.rows == ((1,), (2,)) and result.truncated
    assert not unparsed(kind, "SELECT id FROM orders", max_rows=5).truncated


@pytest.mark.parametrize("kind", KINDS)
def test_sizes_and_time_are_capped(kind, unparsed):
    (cell,), *_ = (long := unparsed(kind, f"SELECT '{'x' * 20_000}'")).rows
    assert len(cell) == MAX_CELL_CHARACTERS and cell.endswith("…") and long.truncated
    large = unparsed(kind, "SELECT id, 'twenty characters...' FROM orders", max_characters=70)
    assert len(large.rows) == 2 and "size limit" in large.cuts[0]
    with pytest.raises(QueryError, match="longer than"):
        unparsed(kind, ENDLESS.format("count(*)"), timeout_seconds=0.1)


@pytest.mark.parametrize(
    ("kind", "sql"),
    [
        ("sqlite", "SELECT 'a; DELETE FROM t', replace(x, 'a', 'b'), glob('a*', x) AS \"update\" FROM t; -- done"),
        ("sqlite", "VALUES (1)"),
        ("postgres", "(SELECT l.lo_orderkey FROM l WHERE x LIKE 'nextval(%') UNION SELECT $$;$$::int"),
        ("duckdb", "FROM t QUALIFY row_number() OVER () = 1"),
        ("duckdb", "SELECT read_count, query FROM range(3), unnest([1])"),
        ("duckdb", "SUMMARIZE t"),
    ],
)
def test_queries_that_only_look_dangerous_pass(kind, sql):
    assert check(sql, kind) == ()


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "-- nothing",
        "SELECT 'open",
        "SELECT FROM WHERE",
        "SELECT 1 \0; DROP TABLE t",
        "SELECT " + "(" * 5000,
        "SELECT GetEnv('HOME')",
        "SELECT ('HOME').getenv()",
        "FROM query('DROP TABLE t')",
        "DESCRIBE DELETE FROM t",
    ],
    ids=lambda sql: repr(sql[:30]),
)
def test_what_cannot_be_checked_is_refused(sql):
    with pytest.raises(RefusedError):
        check(sql, "duckdb")


@pytest.mark.parametrize("kind", ["duckdb", "files"])
def test_no_other_file_is_read(kind, unparsed, folder):
    sources = ["'{}'", "read_csv('{}')", "read_text('{}')", "read_csv('{}' || '')"]
    paths = [".env", "notes.txt", "link.csv", "up/outside.csv", "../outside.csv", "*.csv", "../*.csv", "**"]
    for number, path in enumerate(paths):
        for source in sources:
            with pytest.raises(RefusedError):
                named = check(f"FROM {source.format(folder / path)}", kind)
                unparsed(kind, "SELECT 1", files=named)
        with pytest.raises(RefusedError):
            unparsed(kind, f"FROM {sources[1 + number % 3].format(folder / path)}")


def test_a_folders_own_files_may_be_named(unparsed, folder):
    for source in ("'orders.csv'", f"read_csv(['{folder}/orders.csv'])", "read_csv_auto('ord*.csv', header = true)"):
        sql = f"SELECT sum(id) FROM {source}"
        assert unparsed("files", sql, files=check(sql, "files")).rows == ((15,),)


@pytest.mark.parametrize("kind", ["duckdb", "files"])
def test_duckdb_reaches_neither_the_network_nor_python(kind, unparsed):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        sql = f"FROM read_csv('http://127.0.0.1:{listener.getsockname()[1]}/a.csv')"
        with pytest.raises(RefusedError):
            unparsed(kind, "SELECT 1", files=check(sql, kind))
        with pytest.raises(CitewellError):
            unparsed(kind, sql, timeout_seconds=1)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    names = ("python_enable_replacements", "autoload_known_extensions", "temp_directory", "lock_configuration")
    settings = ", ".join(f"current_setting('{name}')" for name in names)
    assert unparsed(kind, f"SELECT {settings}").rows == ((False, False, "", True),)


def test_postgres_functions_that_act_are_refused_by_both_layers(postgres, unparsed):
    with psycopg.connect(postgres.url()) as bystander:
        for call in (
            "pg_read_file('PG_VERSION')",
            "pg_catalog.\"pg_read_file\" /* */ ('PG_VERSION')",
            "('PG_VERSION'::text).pg_read_file",
            "f.pg_read_file FROM unnest(ARRAY['PG_VERSION']) AS f",
            "U&\"pg\\005fread_file\"('PG_VERSION')",
            f"lo_export(1, '{postgres.folder}/exported')",
            "set_config('transaction_read_only', 'off', true)",
            f"pg_terminate_backend({bystander.info.backend_pid})",
            "query_to_xml('SELECT 1', true, true, '')",
            "pg_advisory_lock(1)",
            f"dblink_exec('host={postgres.folder}', 'DELETE FROM orders')",
        ):
            with pytest.raises(RefusedError):
                check(f"SELECT {call}", "postgres")
            with pytest.raises(CitewellError):
                unparsed("postgres", f"SELECT {call}")
        assert bystander.execute("SELECT 1").fetchone() == (1,)
    assert unparsed("postgres", "SELECT random() < 2, 'nextval(%' -- setval(").rows == ((True, "nextval(%"),)


def test_postgres_stops_a_function_that_writes_and_hides_no_rows_silently(postgres, unparsed):
    postgres.run(
        "CREATE FUNCTION tidy() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING id';"
        "CREATE TABLE guarded AS SELECT 1 AS id; ALTER TABLE guarded ENABLE ROW LEVEL SECURITY"
    )
    with pytest.raises(RefusedError, match="read-only"):
        unparsed("postgres", "SELECT tidy()")
    with pytest.raises(QueryError, match="row-level security"):
        unparsed("postgres", "SELECT count(*) FROM guarded")


def test_postgres_values_and_endless_results(unparsed):
    sql = """SELECT 1.50, 'NaN'::numeric, timestamptz '2026-03-10 12:00+02', 'infinity'::timestamp, interval '1 month',
             '\\x00ff'::bytea, ARRAY[date '2026-03-10'], '{"a": [1]}'::jsonb"""
    assert unparsed("postgres", sql).rows == (
        (1.5, "NaN", "2026-03-10T10:00:00+00:00", "infinity", "1 mon", "\\x00ff", ["2026-03-10"], {"a": [1]}),
    )
    assert unparsed("postgres", ENDLESS.format("i"), max_rows=2).rows == ((1,), (2,))


def test_postgres_is_measured_by_its_own_names_and_cited_without_the_login(postgres):
    postgres.run(
        'CREATE SCHEMA "Marts"; CREATE TABLE "Marts"."order" ("Paid At" timestamptz, "Net" numeric, "user" text);'
        """INSERT INTO "Marts"."order" VALUES ('2026-03-09 23:59', 200, 'a'), ('2026-03-10 00:00', 150, 'a')"""
    )
    database = Database("shop", 10, 30, url=postgres.url())
    metric = Metric("sales", "marts.order", "sum(net)", "paid at", "\"user\" = 'a'")
    (hit,) = measure_around([database], metric, "2026-03-10").hits
    assert "was 150 on Tuesday 10 March 2026, 25.0% below" in hit.text
    assert hit.uri.startswith("postgresql:///postgres?host=")
    assert not any(secret in f"{hit} {database}" for secret in (PASSWORD, "admin"))


def test_a_failed_login_does_not_show_the_password(postgres):
    for url in (
        postgres.url(password="hunter2"),
        postgres.url(password="hunter2%zz"),
        postgres.url(password="x@hunter2"),
        postgres.url(password="hunter2/x"),
        f"{postgres.url()}&password=hunter2",
        f"{postgres.url()}&password=x&hunter2",
    ):
        with pytest.raises(CitewellError) as failure:
            engine_for("postgres").query(Request("postgres", url, "SELECT 1"))
        assert "hunter2" not in str(failure.value)


def test_a_missing_driver_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "citewell.warehouse.engines.postgres", raising=False)
    with pytest.raises(QueryError, match=r"pip install 'psycopg\[binary\]'"):
        engine_for("postgres")


def test_a_call_that_the_engine_cannot_stop_is_stopped(folder):
    database = Database("shop", 10, 0.1, folder / "duckdb")
    with pytest.raises(QueryError, match="longer than"):
        database.query("SELECT levenshtein(repeat('a', 900000), repeat('b', 900000))")
    if sys.platform == "linux":
        with pytest.raises(QueryError, match="memory"):
            replace(database, timeout_seconds=30).query("SELECT length(repeat('x', 3000000000))")


@pytest.mark.parametrize("kind", ["duckdb", "sqlite"])
def test_a_locked_file_is_retried_and_then_reported(kind, unparsed, folder):
    module, begin = ("duckdb", "BEGIN") if kind == "duckdb" else ("sqlite3", "BEGIN EXCLUSIVE")
    script = f"import sys, {module}; c = {module}.connect(sys.argv[1]); c.execute('{begin}'); print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", script, folder / kind], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        with pytest.raises(QueryError, match="locked by a program that is writing"):
            unparsed(kind, "SELECT 1", timeout_seconds=0.2)
        writer.stdin.close()
        assert unparsed(kind, "SELECT count(*) FROM orders").rows == ((5,),)
