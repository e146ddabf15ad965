import asyncio
import math

import duckdb
import pytest

from citewell.connectors.credentials import Credential
from citewell.core.access import OWNER
from citewell.warehouse.guard import check_databricks
from citewell.warehouse.values import RefusedError
from tests.sources.contract import ANA, BO
from tests.sources.fakes.databricks import CLIENT_ID, LINEAGE
from tests.sources.fakes.databricks_fixtures import connected_workspace  # noqa: F401
from tests.sources.fakes.databricks_sql import STATEMENTS, WAREHOUSE
from tests.sources.fakes.service import Reply
from tests.sources.home import OwnTokens

ORDERS, PAY = "main.marts.fct_orders", "main.hr.commissions"
CALLS = [
    ("search_catalog", {"query": "orders"}),
    ("get_table_details", {"table": "fct_orders"}),
    ("get_table_lineage", {"table": ORDERS}),
    ("run_readonly_sql", {"sql": "SELECT 1"}),
]


@pytest.fixture(autouse=True)
def shop(company, fake):
    fake.add_table("main.raw.orders", comment="As the shop sends them.")
    fake.add_table(ORDERS, "data-eng", "One row per sale.", {"net_amount": ("decimal(9,2)", "Goods less discounts.")})
    fake.add_table(PAY, comment="What each seller is paid for a sale.")
    fake.add_table("main.marts.bonus_pool")
    fake.add_view("main.marts.top_sellers", f"SELECT seller FROM {PAY}", [PAY])
    fake.add_lineage("main.raw.orders", ORDERS, PAY, "main.marts.bonus_pool")
    fake.rows = {ORDERS: "SELECT range AS id, 2.50 AS net_amount FROM range(1500)", PAY: "SELECT 'Bo' AS seller"}
    fake.allow(ANA, "main.marts")
    fake.allow(ANA, "main.raw")
    company.connect("databricks", warehouse_id=WAREHOUSE)


@pytest.fixture
def as_ana(fake):
    return {"reader": ANA, "credentials": OwnTokens({ANA: Credential(fake.own_tokens[ANA])})}


def titles(result):
    return list(dict.fromkeys(hit["title"] for hit in result["hits"]))


def text(result):
    return "\n".join(hit["text"] for hit in result["hits"])


def query(company, sql, **options):
    return company.result("databricks", "run_readonly_sql", {"sql": sql}, **options)


@pytest.mark.parametrize(
    ("asked", "first"),
    [
        ("Who owns fct_orders?", ORDERS),
        ("What does net_amount mean?", ORDERS),
        ("Which table has discounts?", ORDERS),
        ("main.raw.orders", "main.raw.orders"),
        ("How much are sellers paid?", PAY),
        ("How long is the notice period for a sale of the office lease?", None),
        ("?' \"", None),
    ],
)
def test_search_finds_tables_by_name_column_and_comment(company, asked, first):
    assert next(iter(titles(company.result("databricks", "search_catalog", {"query": asked}))), None) == first


def test_a_live_and_an_indexed_copy_are_the_same_evidence(company):
    company.synced()
    for word, table in (("discounts", "`Marts`.`FCT_ORDERS`"), ("select", "top_sellers")):
        live = company.result("databricks", "get_table_details", {"table": table})["hits"]
        (indexed,) = company.passages(word)
        assert (indexed.id, indexed.uri) in [(hit["id"], hit["uri"]) for hit in live]


def test_a_user_finds_only_what_their_own_token_shows(company, fake, as_ana):
    company.connect("databricks", client_id=CLIENT_ID)
    assert titles(company.result("databricks", "search_catalog", {"query": "sale"}, **as_ana)) == [ORDERS]
    assert {request.user for request in fake.requests} == {ANA}
    hidden = company.result("databricks", "get_table_details", {"table": PAY}, **as_ana)
    del fake.tables[PAY]
    assert hidden == company.result("databricks", "get_table_details", {"table": PAY}, **as_ana)
    assert not hidden["hits"] and "No table" in hidden["notes"][0]


def test_a_views_sql_is_kept_from_one_who_may_not_see_what_it_reads(company, as_ana):
    arguments = {"table": "main.marts.top_sellers"}
    assert PAY in text(company.result("databricks", "get_table_details", arguments))
    hers = company.result("databricks", "get_table_details", arguments, **as_ana)
    assert hers["hits"] and "commissions" not in str(hers)


@pytest.mark.parametrize(
    "name", ["other.shop.orders", "system.access.audit", "../catalogs", "a.b.c.d", " ", "DATA-412"]
)
def test_a_name_outside_the_catalogs_or_no_name_at_all_is_not_looked_up(company, fake, name):
    fake.add_table("other.shop.orders")
    company.connect("databricks", catalogs=["main"])
    assert not company.result("databricks", "get_table_details", {"table": name})["hits"]
    assert [request.path.rpartition("/")[2] for request in fake.requests] == ["Me"]


def test_a_search_that_is_cut_or_partly_fails_says_so(company, fake, monkeypatch):
    fake.fault(Reply(500, b"oops"), lambda request: request.query.get("schema_name") == "hr", times=math.inf)
    result = company.result("databricks", "search_catalog", {"query": "sale"})
    assert titles(result) == [ORDERS] and "could not be searched" in result["problems"][0]
    monkeypatch.setattr("citewell.connectors.databricks.finding._MOST_SCHEMAS", 1)
    result = company.result("databricks", "search_catalog", {"query": "raw orders"})
    assert titles(result) == ["main.raw.orders"] and "1 of 3 schemas" in result["problems"][0]


def test_a_catalog_that_is_hidden_or_missing_is_counted_and_never_named(company, fake, as_ana):
    fake.add_table("takeover.plans.orders")
    company.connect("databricks", catalogs=["main", "takeover", "mian"])
    result = company.result("databricks", "search_catalog", {"query": "orders"}, **as_ana)
    assert ORDERS in titles(result) and "takeover" not in str(result) and not result.get("problems")
    assert result["notes"] == ["Of the configured catalogs, 2 could not be seen and went unsearched."]


def test_lineage_is_followed_hop_by_hop_and_through_a_cycle(company, fake):
    fake.add_lineage("main.marts.bonus_pool", ORDERS)
    fake.notebook_readers.add(ORDERS)
    result = company.result("databricks", "get_table_lineage", {"table": "fct_orders", "direction": "downstream"})
    assert text(result) == (
        f"Downstream of {ORDERS}, among those that can be shown, Unity Catalog records 2 tables within 3 hops: {PAY} "
        f"(1 hop, owner admin@acme.example), main.marts.bonus_pool (2 hops, owner admin@acme.example). {ORDERS} is "
        "read by at least one notebook."
    )
    assert result["hits"][0]["uri"].startswith(fake.page_of(ORDERS))
    near = company.result("databricks", "get_table_lineage", {"table": "raw.orders", "depth": 1})
    assert ORDERS in text(near) and PAY not in text(near)


@pytest.mark.parametrize("is_masked", [True, False])
def test_lineage_names_no_table_that_the_user_may_not_see(company, fake, as_ana, is_masked):
    fake.masks_lineage = is_masked
    result = company.result("databricks", "get_table_lineage", {"table": ORDERS}, **as_ana)
    assert "main.raw.orders (1 hop" in text(result) and "no table downstream" in text(result)
    assert "commissions" not in str(result) and "bonus" not in str(result)


def test_lineage_that_is_refused_is_an_error_and_not_an_empty_list(company, fake):
    fake.fault(Reply(403, {"message": "Lineage is off."}), lambda request: request.path == LINEAGE)
    assert "Lineage is off" in company.error("databricks", "get_table_lineage", {"table": ORDERS})


@pytest.mark.parametrize(("tool", "arguments"), CALLS)
def test_an_expired_token_and_an_outage_are_errors(company, fake, tool, arguments):
    expired = OwnTokens({BO: Credential("expired")})
    assert "did not accept the token" in company.error("databricks", tool, arguments, reader=BO, credentials=expired)
    fake.fault(Reply(503, b"down"), lambda request: not request.path.endswith("/Me"), times=math.inf)
    assert "503" in company.error("databricks", tool, arguments)


def test_a_query_gives_what_the_live_sql_server_gives(company, fake):
    sql = "SELECT 1 AS n, 2.50 AS price, true AS ok, NULL AS nothing, '007' AS code, DATE '2026-03-10' AS day"
    duckdb.connect(company.path / "local.duckdb").close()
    company.settings["databases"] = {"local": {"path": "local.duckdb"}}
    company.save()
    local, remote = company.result("live-sql", "run_readonly_sql", {"sql": sql}), query(company, sql)
    assert remote["rows"] == [[1, 2.5, True, None, "007", "2026-03-10"]]
    assert {**remote, "hits": text(remote)} == {**local, "hits": text(local)}
    assert (remote["hits"][0]["source"], remote["hits"][0]["uri"]) == (
        "databricks",
        f"{fake.url}/sql/warehouses/{WAREHOUSE}",
    )


def test_a_planner_is_offered_both_sql_tools_and_each_runs_on_its_own_database(company, fake):
    duckdb.connect(company.path / "local.duckdb").close()
    company.settings["databases"] = {"local": {"path": "local.duckdb"}}
    company.save()

    async def run(sources):
        offered = [(s, tool) for s in sources for tool in await s.tools() if tool.name == "run_readonly_sql"]
        return {tool.key: (await s.call(tool.name, {"sql": "SELECT 1"})).evidence[0].title for s, tool in offered}

    with company.workspace() as workspace:
        assert asyncio.run(run(workspace.built_in_sources(OWNER, workspace.now()))) == {
            "live-sql/run_readonly_sql": "Database local",
            "databricks/run_readonly_sql": "Database databricks",
        }
    assert len(fake.statements) == 1


def test_rows_are_read_across_chunks_and_every_cut_is_told(company, fake):
    whole = query(company, f"SELECT id FROM {ORDERS} LIMIT 1000")
    assert len(whole["rows"]) == 1000 and not whole["truncated"]
    cut = query(company, f"SELECT id FROM {ORDERS}")
    assert len(cut["rows"]) == 1000 and cut["truncated"] and "row limit" in text(cut)
    assert "gives no rows" in text(query(company, f"SELECT id FROM {ORDERS} WHERE id < 0"))
    fake.cuts_at = 7
    assert "gives more rows" in text(query(company, f"SELECT id FROM {ORDERS}"))


def test_rows_that_go_missing_are_an_error(company, fake):
    fake.fault(Reply(200, {}), lambda request: "/chunks/" in request.path)
    assert "all of the query's rows" in company.error(
        "databricks", "run_readonly_sql", {"sql": f"SELECT * FROM {ORDERS}"}
    )


def test_a_query_runs_as_the_user_and_its_failure_with_http_200_is_an_error(company, fake, as_ana):
    assert query(company, f"SELECT sum(net_amount) FROM {ORDERS}", **as_ana)["rows"] == [[3750]]
    error = company.error("databricks", "run_readonly_sql", {"sql": f"SELECT * FROM {PAY}"}, **as_ana)
    assert "INSUFFICIENT_PERMISSIONS" in error and fake.requests[-1].status == 200


@pytest.mark.parametrize(("seconds", "wait", "is_ignored"), [(1, 5, False), (30, 30, True), (600, 50, False)])
def test_a_slow_query_is_cancelled(company, fake, seconds, wait, is_ignored):
    fake.is_slow, fake.ignores_cancel_on_timeout = True, is_ignored
    company.connect("databricks", timeout_seconds=seconds)
    assert f"in {wait} seconds" in company.error("databricks", "run_readonly_sql", {"sql": "SELECT 1"})
    assert [statement["state"] for statement in fake.statements.values()] == ["CANCELED"]


def test_a_query_whose_reply_is_lost_is_not_sent_again(company, fake):
    fake.fault("drop", lambda request: request.path == STATEMENTS)
    assert company.error("databricks", "run_readonly_sql", {"sql": "SELECT 1"}) and not fake.statements


def test_a_refused_query_is_never_sent(company, fake):
    company.connect("databricks", catalogs=["main"])
    for sql in (f"DELETE FROM {ORDERS}", "SELECT * FROM (SELECT * FROM `Other`.shop.orders)"):
        assert "Refused" in company.error("databricks", "run_readonly_sql", {"sql": sql})
    assert "databricks" in company.error("databricks", "run_readonly_sql", {"sql": "SELECT 1", "database": "local"})
    assert not fake.requests
    assert query(company, "SELECT count(*) FROM marts.fct_orders")["rows"] == [[1500]]


def test_no_sql_is_offered_without_a_warehouse(company):
    company.connect("databricks", warehouse_id=None)
    assert "Unknown tool" in company.error("databricks", "run_readonly_sql", {"sql": "SELECT 1"})


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "SELECT 1; DROP TABLE t",
        "WITH x AS (SELECT 1) INSERT INTO t SELECT * FROM x",
        "WITH x AS (SELECT 1) MERGE INTO t USING x ON true WHEN MATCHED THEN DELETE",
        "FROM t INSERT OVERWRITE u SELECT *",
        "OPTIMIZE t",
        "EXECUTE IMMEDIATE 'DROP TABLE t'",
        "BEGIN SELECT 1 END",
        "SELECT * FROM read_files('/data')",
        "SELECT * FROM csv.`/data/x`",
        "SELECT `reflect`('java.util.UUID', 'randomUUID')",
        "SELECT 1 -- note\r, secret('a', 'b')",
        "SELECT 1 -- note \\\n, 2",
        "SELECT system.builtin.http_request(conn => 'c')",
        "SELECT ai_query('model', note) FROM t",
        "SELECT * FROM IDENTIFIER('other.shop.orders')",
        "SELECT '${name}'",
        "SELECT TRANSFORM(a) USING 'cat' AS (b) FROM t",
    ],
)
def test_the_guard_refuses_all_but_one_plain_query(sql):
    with pytest.raises(RefusedError):
        check_databricks(sql)


@pytest.mark.parametrize(
    ("sql", "catalogs"),
    [
        ("SELECT 'it\\'s; DROP' AS `a;b`;", ()),
        ("WITH o AS (SELECT * FROM Main.shop.orders) SELECT raw:id::int FROM o JOIN `my-hr`.a.b", ("main", "my-hr")),
        ("SELECT transform(xs, x -> x + 1), e FROM main.s.t LATERAL VIEW explode(xs) v AS e", ("main",)),
        ("SELECT * FROM main.s.t VERSION AS OF 3 QUALIFY row_number() OVER (ORDER BY id) = 1", ("main",)),
    ],
)
def test_the_guard_passes_databricks_sql(sql, catalogs):
    assert tuple(sorted(check_databricks(sql))) == catalogs
