import math
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

import citewell as package
from citewell import Citewell
from citewell.core.errors import CitewellError
from tests.sources.contract import ANA, BO
from tests.sources.fakes.databricks import LINEAGE
from tests.sources.fakes.databricks_fixtures import connected_workspace  # noqa: F401
from tests.sources.fakes.service import Reply

ORDERS, REPORT = "main.marts.fct_orders", "main.bi.board_report"
DBT = Path(package.__file__).parent / "sample/company/warehouse"


def ingest(company, folder):
    with Citewell(company.path) as citewell:
        assert not citewell.ingest(folder, readers=["*"], wait=False).failed


def around(company, table, reader=None, **arguments):
    return company.result("lineage-graph", "query_lineage", {"table": table, **arguments}, reader=reader)


def edges(view):
    return {(edge["from"], edge["to"]) for edge in view["edges"] if edge["kind"] == "feeds"}


def owners(view):
    uris = {hit["id"]: hit["uri"] for hit in view["hits"]}
    return {point["quote"]: uris[point["evidence_id"]] for point in view["points"] if point["aspect"] == "owner"}


@pytest.fixture
def dbt(company, fake, tmp_path):
    ingest(company, shutil.copytree(DBT, tmp_path / "warehouse"))
    fake.add_table("main.raw.orders", "ingestion")
    fake.add_table("main.staging.stg_orders", "data-eng", columns={"STATUS": ("string", "Trimmed.")})
    fake.add_table(ORDERS, "analytics")
    fake.add_table(REPORT, "finance-bi")
    fake.add_lineage("main.raw.orders", "main.staging.stg_orders", ORDERS, REPORT)


def test_entries_join_dbt_models_and_sources_and_add_what_lies_beyond(company, fake, dbt):
    before = edges(around(company, "stg_orders"))
    fake.add_lineage("main.raw.orders", ORDERS)  # as it was read months ago
    company.synced()
    view = around(company, "stg_orders")
    assert edges(view) == before | {("fct_orders", REPORT)} and not view["problems"]
    assert {t["table"]: t["owner"] for t in view["tables"]}.items() >= {
        "shop.orders": "ingestion",
        "stg_orders": "data-eng",
        "fct_orders": "Dev Halloran",
        REPORT: "finance-bi",
    }.items()
    assert edges(around(company, ORDERS, direction="upstream")) == {
        ("shop.orders", "stg_orders"),
        ("stg_orders", "fct_orders"),
    }
    assert "- status: Trimmed." in company.get("table://stg_orders").text


def test_each_owner_is_cited_to_where_it_is_stated(company, fake, dbt):
    company.synced()
    assert owners(around(company, "stg_orders")) == {
        "The owner of stg_orders in Unity Catalog is data-eng.": fake.page_of("main.staging.stg_orders")
    }
    both = owners(around(company, "fct_orders"))
    assert both["The owner of fct_orders is Dev Halloran."].startswith("file:")
    assert both["The owner of fct_orders in Unity Catalog is analytics."] == fake.page_of(ORDERS)


def test_copies_that_fit_one_model_alike_are_not_joined_and_that_is_said(company, fake, dbt):
    fake.add_table("dev.marts.fct_orders", "an-intern")
    fake.add_table("main.scratch.stg_orders", "an-intern")
    company.synced()
    view = around(company, "fct_orders")
    assert list(owners(view)) == ["The owner of fct_orders is Dev Halloran."]
    assert "may be the same table as fct_orders" in view["problems"][0]
    company.connect("databricks", catalogs=["main"])
    company.synced()
    view = around(company, "stg_orders")
    assert ("fct_orders", REPORT) in edges(view) and "an-intern" not in str(view) and not view["problems"]


def test_entries_join_the_tables_of_sql_files(company, fake, write):
    ingest(company, write({"a.sql": "create table orders as select * from shop.orders"}))
    ingest(company, write({"b.sql": "create table marts.daily as select day from orders"}))
    fake.add_table("main.shop.orders", "ingestion", columns={"day": "date", "amount": "double"})
    fake.add_table("main.marts.daily", "analytics")
    company.synced()
    view = around(company, "main.marts.daily")
    assert edges(view) == {("main.shop.orders", "orders"), ("orders", "marts.daily")}
    assert [table["owner"] for table in view["tables"]] == ["analytics", "", "ingestion"]
    assert {"table": "main.shop.orders", "column": "amount"} in [column["from"] for column in view["columns"]]
    assert not view["unresolved"]


def test_no_name_of_a_hidden_neighbour_reaches_a_reader(company, fake):
    chain = ("main.hr.layoffs", ORDERS, "main.deals.takeover", REPORT)
    for name in chain:
        fake.add_table(name)
    fake.add_lineage(*chain)
    fake.add_lineage("main.hr.dropped_layoffs", ORDERS)
    fake.allow(ANA, "main")
    fake.allow(BO, ORDERS)
    fake.allow(BO, REPORT)
    company.synced()
    assert len(edges(around(company, ORDERS, ANA))) == 3
    seen = [around(company, ORDERS, BO), around(company, REPORT, BO), around(company, "layoff", BO)["edges"]]
    seen += [company.get(reference, BO) for reference in (ORDERS, "table://fct_orders", fake.page_of(ORDERS))]
    assert not edges(seen[0]) and "layoffs" not in str(seen) and "takeover" not in str(seen)
    for reference in ("catalog-entry.json", f"{fake.page_of(ORDERS)}/catalog-entry.json", "table://layoffs"):
        with suppress(CitewellError):
            assert "layoffs" not in company.get(reference, BO).text
    fake.revoke(ANA, "main")
    fake.allow(ANA, ORDERS)
    company.synced(refresh_readers=True)
    assert not edges(around(company, ORDERS, ANA))


def test_new_lineage_comes_with_the_next_refresh_and_a_views_comes_from_its_definition(company, fake):
    for name in (ORDERS, REPORT):
        fake.add_table(name)
    fake.add_view("main.bi.recent", f"SELECT * FROM {ORDERS}", [ORDERS])
    company.synced()
    assert edges(around(company, ORDERS)) == {(ORDERS, "main.bi.recent")}
    fake.add_lineage(ORDERS, REPORT, "main.bi.recent")
    company.synced(refresh_readers=True)
    assert edges(around(company, ORDERS)) == {(ORDERS, "main.bi.recent"), (ORDERS, REPORT)}
    assert not around(company, ORDERS)["unresolved"]
    assert "not which of their columns" in around(company, ORDERS, column="id")["problems"][0]
    assert "shown as it is today" in around(company, REPORT, at="2026-01-01")["problems"][0]


def test_lineage_that_is_refused_is_unknown_in_both_directions(company, fake):
    for name in (ORDERS, REPORT):
        fake.add_table(name)
    fake.fault(Reply(403, {"message": "no"}), lambda request: request.path == LINEAGE, times=math.inf)
    company.synced()
    view = around(company, REPORT, direction="upstream")
    assert "is unknown" in view["hits"][0]["text"] and "did not tell the lineage" in view["problems"][0]
    assert view["unresolved"][0]["path"] == fake.page_of(REPORT)
    assert "did not tell" in around(company, ORDERS, direction="downstream")["problems"][0]


def cited(answer):
    uris = {evidence.id: evidence.uri for evidence in answer.evidence}
    return {claim.text: uris[claim.citations[0].evidence_id] for claim in answer.claims}


@pytest.mark.parametrize("is_synced", [True, False])
def test_who_owns_a_table_is_answered_from_its_page(company, fake, is_synced):
    fake.add_table(ORDERS, "analytics", "One row per sale.")
    company.synced() if is_synced else company.connect("databricks", sync=False)
    with Citewell(company.path) as citewell:
        answer = citewell.ask("Who owns fct_orders?")
    assert answer.status == "answered"
    assert [uri for text, uri in cited(answer).items() if "analytics" in text] == [fake.page_of(ORDERS)]
    assert "databricks" in [source.name for source in answer.sources]


def test_with_no_sync_what_depends_on_a_table_is_asked_live(company, fake):
    for name in (ORDERS, REPORT):
        fake.add_table(name, "analytics")
    fake.add_lineage(ORDERS, REPORT)
    company.connect("databricks", sync=False)
    with Citewell(company.path) as citewell:
        ((claim, uri),) = cited(citewell.ask("What depends on fct_orders?")).items()
    assert f"{REPORT} (1 hop, owner analytics)" in claim and uri.startswith(fake.page_of(ORDERS))


def test_an_investigation_reaches_through_the_catalog_and_cites_its_owner(company, fake, repository):
    repository.commit("2026-01-05", "Start", {"o.sql": "create table marts.fct_orders as select id from raw.orders"})
    filtered = "create table marts.fct_orders as select id from raw.orders where paid"
    repository.commit("2026-03-09", "Only paid orders", {"o.sql": filtered})
    ingest(company, repository.path)
    for name in (ORDERS, REPORT):
        fake.add_table(name, "analytics")
    fake.add_lineage(ORDERS, REPORT)
    company.synced()
    with Citewell(company.path) as citewell:
        answer = citewell.ask("Why did board_report drop on 10 March 2026?", now=datetime(2026, 3, 16, tzinfo=UTC))
    assert answer.changes[0]["table"] == "marts.fct_orders" and [each["table"] for each in answer.impact] == [REPORT]
    assert cited(answer)["The owner of marts.fct_orders in Unity Catalog is analytics."] == fake.page_of(ORDERS)
