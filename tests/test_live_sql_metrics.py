import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import pytest
from mcp import Client

from citewell.core.errors import CitewellError, UsageError
from citewell.servers.live_sql import live_sql_server
from citewell.warehouse.daily_query import DailyQuery, Metric
from citewell.warehouse.daily_summary import figure, summary
from citewell.warehouse.database import Database
from citewell.warehouse.measuring import measure_around
from citewell.warehouse.tables import Inventory, Located
from citewell.warehouse.values import Column, Request, Table
from citewell.warehouse.warehouse import Warehouse
from citewell.warehouse.worker import engine_for

DAY = date(2026, 3, 10)
METRIC = Metric("net revenue", "marts.fct_sales", "sum(net)", "sold_on", "status = 'paid' or status = 'sent'")
AMOUNTS = {-8: 1, **dict.fromkeys(range(-7, 0), 41_500), 0: 38_180, **dict.fromkeys(range(1, 7), 38_240), 7: 1}
COLUMNS = "sold_on DATE, sold_at TIMESTAMP, sold_text TEXT, local_text TEXT, net INTEGER, status TEXT"


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("metrics")
    rows = ", ".join(
        f"('{day}', '{day} 23:59:59', '{day}T23:30:00-05:00', '{day:%d/%m/%Y}', {amount}, '{status}')"
        for day, amount in ((DAY + timedelta(offset), amount) for offset, amount in AMOUNTS.items())
        for status in ("sent", "void")
    )
    script = f"CREATE TABLE fct_sales ({COLUMNS}); INSERT INTO fct_sales VALUES {rows}"
    with duckdb.connect(folder / "duckdb") as connection:
        connection.execute(f"CREATE SCHEMA main_marts; USE main_marts; {script}")
    with closing(sqlite3.connect(folder / "sqlite")) as connection:
        connection.executescript(script)
    return {kind: Database(kind, 3, 30, folder / kind) for kind in ("duckdb", "sqlite")}


@pytest.mark.anyio
async def test_the_measurement_is_one_quotable_claim(databases):
    async with Client(live_sql_server(Warehouse(databases.values()))) as client:
        result = await client.call_tool("measure_metric", {**vars(METRIC), "date": "2026-03-10"})
    (hit,) = result.structured_content["hits"]
    paragraph, sql, table = hit["text"].split("\n\n")
    assert paragraph == (
        "Measured: net revenue was 38,180 on Tuesday 10 March 2026, 8.0% below its daily average of 41,500 over the "
        "7 days before. Over the 6 days after, it averaged 38,240. The SQL to run again:"
    )
    assert sql == f"```sql\n{result.structured_content['sql']}\n```" and "FROM main_marts.fct_sales" in sql
    assert len(sql.splitlines()) <= 10 and len(table.splitlines()) == 16 and "| 2026-03-10 | 38,180 |" in table


@pytest.mark.parametrize("kind", ["duckdb", "sqlite"])
def test_dates_timestamps_and_iso_text_give_the_same_days(databases, kind):
    request = Request(kind, str(databases[kind].path))
    (table,) = engine_for(kind).schema(request).tables
    expected = tuple((str(DAY + timedelta(offset)), AMOUNTS[offset]) for offset in range(-7, 7))
    for column in ("sold_on", "SOLD_AT", "sold_text", "date(sold_at)"):
        sql = DailyQuery(replace(METRIC, time_column=column, measure="sum(net) -- note"), table, kind).around(DAY)
        assert engine_for(kind).query(replace(request, sql=sql)).rows == expected


@pytest.mark.parametrize(
    "fields",
    [
        {"measure": "sum(net); DROP TABLE t"},
        {"measure": "sum(net) FROM other --"},
        {"measure": "net"},
        {"measure": "net + count(*)"},
        {"measure": 'sum("absent")'},
        {"measure": ""},
        {"condition": "1 = 1) OR (1 = 1"},
        {"condition": "1 = 1 UNION SELECT 1, 2"},
        {"condition": "status = 'a\n```'"},
        {"time_column": "absent"},
        {"time_column": "net"},
    ],
    ids=str,
)
def test_a_fragment_must_be_one_fitting_expression(fields):
    table = Table(("t",), (Column("sold_on", "DATE"), Column("net", "INT")))
    with pytest.raises(UsageError):
        DailyQuery(replace(METRIC, **fields), table, "sqlite")


def test_what_cannot_be_measured_is_not_called_empty(databases):
    sqlite = [databases["sqlite"]]
    for fields, day, message in (
        ({"time_column": "local_text"}, "2026-03-10", "not ISO dates"),
        ({"condition": "load_extension('absent')"}, "2026-03-10", "Refused"),
        ({"measure": "max(status)"}, "2026-03-10", "not give a number"),
        ({}, "last Tuesday", "not an ISO day"),
    ):
        with pytest.raises(CitewellError, match=message):
            measure_around(sqlite, replace(METRIC, **fields), day)
    assert "has no rows on Monday 10 March 2025" in measure_around(sqlite, METRIC, "2025-03-10").hits[0].text
    missing = measure_around(sqlite, replace(METRIC, table="sales"), "2026-03-10")
    assert (missing.hits, missing.notes) == ((), ("No table is named sales in sqlite.",))
    tied = measure_around([*sqlite, replace(sqlite[0], name="copy")], METRIC, "2026-03-10")
    assert not tied.hits and "fct_sales in sqlite, fct_sales in copy" in tied.notes[0]


@pytest.mark.parametrize("link", ["fct_sales.csv", "marts/fct_sales"])
def test_a_table_that_was_left_out_of_a_folder_is_not_called_missing(tmp_path, link):
    (tmp_path / "marts").mkdir()
    (tmp_path / "people.csv").write_text("id\n1\n")
    (tmp_path / link).symlink_to(tmp_path / "people.csv")
    with pytest.raises(CitewellError, match="links are not followed"):
        measure_around([Database("lake", 3, 30, tmp_path)], METRIC, "2026-03-10")


@pytest.mark.parametrize(
    ("wanted", "present", "expected"),
    [
        ("marts.fct_x", "main_marts.fct_x staging.fct_x fct_x", ["main_marts.fct_x"]),
        ("db.MARTS.fct_x", "main_marts.fct_x marts.Fct_X", ["marts.Fct_X"]),
        ('"marts"."fct_x"', "fct_x old_fct_x", ["fct_x"]),
        ("fct_x", "a.fct_x b.fct_x", ["a.fct_x", "b.fct_x"]),
        ("marts.x", "marts.fct_x", []),
    ],
)
def test_a_table_is_matched_by_its_longest_ending(wanted, present, expected):
    database = Database("shop", 1, 1)
    tables = tuple(Located(database, Table(tuple(name.split(".")), ())) for name in present.split())
    assert [found.table.name for found in Inventory((database,), tables, (), ()).best_matches(wanted)] == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({-1: 10}, "has no rows on Tuesday 10 March 2026. Over the 7 days before (only 1 of them had data), it averaged 10."),
        ({0: None}, "has no value on Tuesday 10 March 2026: there are rows, but the measure is NULL"),
        ({0: 0}, "was 0 on Tuesday 10 March 2026. None of the 7 days before has data. None of the 6 days after has data."),
        ({-2: None, -1: 10, 0: 15}, "50.0% above its daily average of 10 over the 7 days before (only 1 of them had data)."),
        ({-1: 0, 0: 5}, ", 5 above its daily average of 0 over"),
        ({-1: -10, 0: -15}, ", 5 below its daily average of -10 over"),
        ({-1: 10, 0: 10}, "the same as its daily average of 10"),
        ({-1: 100_000, 0: 100_001}, "less than 0.1% above"),
        ({-2: 80, -1: 120, 0: 90}, "That is within the range of those days, 80 to 120."),
        ({0: 1, 1: 2, 3: 4}, "(only 2 of them had data), it averaged 3. The figure for today may be incomplete."),
    ],
)  # fmt: skip
def test_the_summary_claims_no_more_than_the_days_show(values, expected):
    series = {DAY + timedelta(offset): None if value is None else Decimal(value) for offset, value in values.items()}
    assert expected in summary("sales", DAY, series, today=DAY + timedelta(3))


def test_figures_keep_the_digits_that_matter():
    written = {"38180.00": "38,180", "-1234.567": "-1,234.57", "0.00012345678": "0.0001235", "2.50": "2.5"}
    assert {text: figure(Decimal(text)) for text in written} == written
