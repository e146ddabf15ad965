"""The command and the server, from end to end."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date

import anyio
import duckdb
import httpx2
import pytest
from markdown_it import MarkdownIt
from mcp import Client

from citewell.app.querying import databases_for
from citewell.core.access import OWNER, Principal
from citewell.servers.live_sql import live_sql_server
from citewell.settings import load_settings
from citewell.warehouse.engines import files
from citewell.warehouse.values import QueryError, Request

pytestmark = pytest.mark.anyio

CONFIG = """
[databases.shop]
path = "shop.db"
readers = ["finance"]
max_rows = 60

[databases.pay]
path = "pay #1?.duckdb"
"""


@pytest.fixture
def home(home):
    """Each file has the other engine's ending."""
    with duckdb.connect(home / "shop.db") as connection:
        connection.execute("CREATE TABLE orders AS SELECT range AS id FROM range(100)")
    with closing(sqlite3.connect(home / "pay #1?.duckdb")) as connection:
        connection.executescript("CREATE TABLE pay (name TEXT, salary INT); INSERT INTO pay VALUES ('ann', 0)")
    (home / "citewell.toml").write_text(CONFIG)
    return home


def server_for(home, principal=OWNER):
    return live_sql_server(databases_for(load_settings(home), home, principal))


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return result.content[0].text if result.is_error else result.structured_content


def test_json_holds_every_kind_of_value(cli, home):
    values = {
        "12.50": 12.5,
        "12345678901234567890.123456789": "12345678901234567890.123456789",
        "DATE '2026-03-10'": "2026-03-10",
        "'nan'::DOUBLE": "NaN",
        "'-inf'::DOUBLE": "-Infinity",
        "'\\x00\\xFF'::BLOB": "\\x00ff",
        "{'a': [1.5, NULL], 'b': MAP {DATE '2026-03-10': false}}": {"a": [1.5, None], "b": {"2026-03-10": False}},
        "-INTERVAL 90 MINUTE": "-1:30:00",
        "TIMETZ '12:00:00+02'": "12:00:00+02:00",
    }
    selected = ", ".join(f"{sql} AS v" for sql in [*values, "TIMESTAMPTZ '2026-03-10 12:00:00+02'"])
    ran = cli("sql", f"SELECT {selected}", "--database", home / "shop.db", "--json")
    result = json.loads(ran.out, parse_constant=pytest.fail)
    assert result["rows"][0].pop().startswith("2026-03-")
    assert result == {"columns": ["v"] * 10, "rows": [list(values.values())], "truncated": False}
    assert not (home / "citewell.db").exists()


def test_a_database_is_named_by_name_path_or_url(cli, home, monkeypatch):
    monkeypatch.chdir(home)
    file = home / "pay #1?.duckdb"
    for target in ("pay", file.name, f"sqlite:///{file}", f"sqlite://{file}", f"duckdb:///{file.name}", file.as_uri()):
        ran = cli("sql", "-- a = 1\nSELECT * FROM pay", "--database", target, "--json")
        assert ran.json == {"columns": ["name", "salary"], "rows": [["ann", 0]], "truncated": False}


def test_exit_codes_and_errors(cli, home):
    (home / "text.duckdb").write_text("not a database")
    for sql, target, code, message in (
        ("DELETE FROM pay", "pay", 2, "Refused"),
        ("SELECT absent FROM pay", "pay", 1, "no such column: absent"),
        ("SELECT 1", "", 2, "Name one of: shop, pay"),
        ("SELECT 1", home / "absent.duckdb", 1, "No such file"),
        ("SELECT 1", f"sqlite:///{home}/absent.db", 1, "No such file"),
        ("SELECT 1", home / "text.duckdb", 1, "is not a DuckDB"),
        ("SELECT 1", "mysql://ann:hunter2@/shop", 2, "not supported"),
        ("SELECT 1", "user=ann password=hunter2", 2, "not supported"),
    ):
        ran = cli("sql", sql, "--database", target)
        assert (ran.code, ran.out) == (code, "") and message in ran.err and "hunter2" not in ran.err
    assert not list(home.glob("absent*"))


def test_a_reader_gets_only_the_databases_that_name_them(cli, home):
    ran = cli("sql", "FROM orders", "--as", "bob,finance", "--max-rows", 99, "--json")
    assert len(ran.json["rows"]) == 60 and ran.json["truncated"]
    targets = ("pay", "absent", home / "pay #1?.duckdb")
    (refusal,) = {cli("sql", "SELECT 1", "--database", target, "--as", "bob,finance").err for target in targets}
    assert "Choose from: shop." in refusal
    assert cli("sql", "SELECT 1", "--database", "shop", "--as", "eve").code == 2
    assert not databases_for(load_settings(home), home, Principal("finance", tenant="other")).names


def test_the_table_shows_data_as_text_and_says_it_was_cut(cli, home):
    sql = "SELECT '[red]a' || char(27, 10) AS note, 1000 AS n UNION ALL SELECT NULL, 5 UNION ALL SELECT 'c', 6"
    assert cli("sql", sql, "--database", "pay", "--max-rows", 2).out.splitlines() == [
        "note          n",
        "---------  ----",
        "[red]a\ufffd\\n  1000",
        "NULL          5",
        "(2 rows)",
        "Cut at the row limit of 2; the query gives more rows.",
    ]


def test_choosing_databases_imports_no_engine():
    script = "import sys, citewell.app.querying; sys.exit(len({'duckdb', 'sqlglot', 'psycopg'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


async def test_tools_are_described_and_name_only_readable_databases(home):
    async with Client(server_for(home, Principal("finance"))) as client:
        tools = (await client.list_tools()).tools
        assert "No database has that name" in await call(client, "run_readonly_sql", sql="SELECT 1", database="pay")
        assert "Refused" in await call(client, "run_readonly_sql", sql="DROP TABLE orders")
        hidden = await call(client, "describe_schema", table="pay")
    assert (hidden["hits"], hidden["notes"]) == ([], ["No table is named pay in shop."])
    assert [tool.name for tool in tools] == ["describe_schema", "run_readonly_sql", "measure_metric"]
    assert tools[1].description.endswith("Databases: shop (DuckDB SQL).")
    for tool in tools:
        assert tool.annotations.read_only_hint and "hits" in tool.output_schema["properties"]
        assert all(argument["description"] for argument in tool.input_schema["properties"].values())


async def test_a_result_is_citable_and_its_cells_stay_text(home):
    cell = "a|b \\| ![x](y) <b>*c* `d` _e_ &amp; ```"
    sql = f"SELECT id, '{cell}' AS net_note FROM orders"
    async with Client(server_for(home)) as client:
        result = await call(client, "run_readonly_sql", sql=sql, database="shop")
    assert result["columns"] == ["id", "net_note"] and len(result["rows"]) == 60 and result["truncated"]
    (hit,) = result["hits"]
    assert hit["uri"] == hit["document_id"] == (home / "shop.db").as_uri()
    assert (hit["source"], hit["title"], hit["updated"]) == ("live-sql", "Database shop", str(date.today()))
    assert "shows 50 of 60 rows" in hit["text"] and "row limit of 60" in hit["text"]
    tokens = MarkdownIt().enable("table").parse(hit["text"])
    pieces = [(child.type, child.content) for token in tokens for child in token.children or ()]
    assert pieces.count(("text", cell)) == 50
    assert (tokens[-1].info, tokens[-1].content) == ("sql", f"{sql}\n")


async def test_another_process_rewrites_the_file_while_the_server_is_open(home):
    rewrite = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('CREATE OR REPLACE TABLE orders AS SELECT 7')"
    count = {"sql": "SELECT count(*) FROM orders", "database": "shop"}
    async with Client(server_for(home)) as client:
        assert (await call(client, "run_readonly_sql", **count))["rows"] == [[100]]
        await anyio.run_process([sys.executable, "-c", rewrite, home / "shop.db"])
        assert (await call(client, "run_readonly_sql", **count))["rows"] == [[1]]


async def test_cut_lists_and_unreadable_databases_are_reported(home):
    (home / "shop.db").unlink()
    with closing(sqlite3.connect(home / "pay #1?.duckdb")) as connection:
        wide = f"CREATE TABLE a_wide ({', '.join(f'c{n} INT' for n in range(40))});"
        connection.executescript(f"BEGIN; {wide} {''.join(f'CREATE TABLE t{n} (a);' for n in range(118))} COMMIT")
    server = server_for(home)
    async with Client(server) as client:
        everything = await call(client, "describe_schema")
        (one,) = (await call(client, "describe_schema", table="A_WIDE"))["databases"]
        assert "Cannot tell whether orders exists" in await call(client, "describe_schema", table="orders")
    assert "'shop' could not be read" in everything["notes"][0]
    assert everything["notes"][1:] == ["Listed 100 of 120 tables in pay.", "Listed 8 of 40 columns of a_wide."]
    assert "(SQLite SQL): 100 of 120" in everything["hits"][0]["text"]
    assert one["dialect"] == "sqlite" and one["tables"][0]["columns"][39] == {"name": "c39", "type": "INT"}

    async def health():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(server.streamable_http_app())) as http:
            return await http.get("http://127.0.0.1/healthz")

    assert (failed := await health()).status_code == 503 and "'shop'" in failed.json()["detail"]
    sqlite3.connect(home / "shop.db").close()
    assert (await health()).status_code == 200


def test_files_and_subfolders_of_like_files_are_tables(write, cli):
    folder = write(
        {
            "it's [1].csv": "a\n1\n",
            "it's 1.csv": "a\n2\n",
            "both.csv": "a\n1\n",
            "events/year=2025/a.csv": "a\n1\n",
            "events/year=2026/a.csv": "a,b\n2,3\n",
            "raw/people.csv": "id,name\n1,ann\n",
            "raw/places.tsv": "id\tcity\n1\tOslo\n",
            "delta/_delta_log/0.json": "{}",
            "delta/part.csv": "a\n1\n",
            "broken.parquet": "no",
            ".hidden.csv": "a\n1\n",
        }
    )
    with duckdb.connect() as connection:
        for name in ("both.parquet", "unmarked"):
            connection.execute(f"COPY (SELECT 4 AS a) TO '{folder / name}' (FORMAT parquet)")

    def rows(sql, path=folder, **fields):
        return files.query(Request("files", str(path), sql, **fields)).rows

    schema = files.schema(Request("files", str(folder)))
    in_main = ("both_csv", "both_parquet", "events", "it's 1", "it's [1]", "unmarked")
    assert [table.name for table in schema.tables] == [*(f"main.{n}" for n in in_main), "raw.people", "raw.places"]
    assert [problem.split()[0] for problem in schema.problems] == ["delta", "broken"]
    assert rows("FROM events ORDER BY year") == rows("FROM events ORDER BY year", folder / "events")
    assert rows("FROM events ORDER BY year") == ((1, None, 2025), (2, 3, 2026))
    assert rows("SELECT count(*) FROM read_csv('events/**', union_by_name = true)", files=("events/**",)) == ((2,),)
    assert rows('FROM "it\'s [1]"') == ((1,),)
    assert rows("SELECT name, city FROM raw.people JOIN raw.places USING (id)") == (("ann", "Oslo"),)
    with pytest.raises(QueryError, match="broken cannot be read"):
        rows("FROM broken")
    assert cli("sql", "FROM unmarked", "--database", folder / "unmarked", "--json").json["rows"] == [[4]]
    assert cli("sql", "FROM 'both.csv'", "--database", folder / "unmarked").code == 2
