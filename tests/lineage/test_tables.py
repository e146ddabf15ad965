import gzip
import json

import pytest

from citewell import CitewellError
from tests.support.lineage import columns, event, feeds
from tests.support.repository import PROJECT, SHOP


def test_a_dbt_project_gives_tables_columns_and_dashboards(citewell, load):
    exposure = "exposures:\n  - name: board\n    type: dashboard\n    owner: {name: Finance}\n    depends_on: [\"ref('revenue')\"]\n"
    load({**SHOP, "models/exposures.yml": exposure, "analyses/try.sql": "select * from {{ ref('orders') }}"})
    view = citewell.lineage("orders")
    assert feeds(view) == {("raw.orders", "stg_orders"), ("stg_orders", "orders"), ("orders", "revenue")}
    assert {"from": "revenue", "to": "board", "kind": "exposes"} in view["edges"]
    assert view["exposures"][0]["owner"] == "Finance"
    assert view["unresolved"] == []
    assert feeds(citewell.lineage("revenue", direction="upstream", depth=1)) == {("orders", "revenue")}
    assert columns(citewell.lineage("revenue", column="TOTAL")) == {
        ("orders.amount", "revenue.total"),
        *(
            (f"{a}.{c}", f"{b}.{c}")
            for c in ("amount", "day")
            for a, b in (("raw.orders", "stg_orders"), ("stg_orders", "orders"))
        ),
    }


def test_a_cut_list_keeps_its_full_count(citewell, load):
    load(
        {
            "dbt_project.yml": PROJECT,
            "models/hub.sql": "select 1 as id",
            **{f"models/c{n}.sql": "select id from {{ ref('hub') }}" for n in range(300)},
        }
    )
    assert len(citewell.lineage("hub")["edges"]) == 300
    card = citewell.get("table://hub").text
    assert "are 300 tables" in card
    assert "40 of 300" in card


def test_cycles_end(citewell, load):
    load({"a.sql": "insert into a (x) select x from b", "b.sql": "insert into b (x) select x from a"})
    assert feeds(citewell.lineage("a")) == {("a", "b"), ("b", "a")}
    assert columns(citewell.lineage("a", column="x")) == {("a.x", "b.x"), ("b.x", "a.x")}


def test_a_models_folder_without_its_project_file(citewell, write):
    citewell.ingest(
        write({**SHOP, "models/days.sql": "select 1 as day", "models/gaps.sql": "select day from {{ ref('days') }}"})
        / "models",
        wait=False,
    )
    assert {("stg_orders", "orders"), ("days", "gaps")} <= feeds(citewell.lineage())


def test_a_manifest_and_catalog_need_no_project(citewell, load):
    def node(name, sql, parent):
        return {
            "resource_type": "model",
            "package_name": "p",
            "name": name,
            "relation_name": f'"db"."s"."{name}"',
            "compiled_code": sql,
            "depends_on": {"nodes": [parent]},
        }

    def artifact(kind, **parts):
        return json.dumps(
            {
                "metadata": {
                    "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{kind}/v1.json",
                    "adapter_type": "postgres",
                },
                **parts,
            }
        )

    source = {"resource_type": "source", "source_name": "app", "name": "users", "relation_name": '"db"."raw"."users"'}
    nodes = {"model.p.users": node("users", 'select * from "db"."raw"."users"', "source.p.app.users")}
    catalog = {
        "source.p.app.users": {
            "metadata": {"schema": "raw", "name": "users"},
            "columns": {"EMAIL": {"name": "EMAIL", "index": 1}},
        }
    }
    manifest = artifact("manifest", nodes=nodes, sources={"source.p.app.users": source})
    report = load(
        {
            "manifest.json.gz": gzip.compress(manifest.encode()),
            "catalog.json": artifact("catalog", nodes={}, sources=catalog),
        }
    )
    assert (report.skipped, report.failed, report.lineage.tables) == ([], [], 2)
    assert columns(citewell.lineage()) == {("app.users.email", "users.email")}


def test_run_events_add_tables_but_no_edge_that_sql_denies(citewell, load):
    build = event("build", ["db raw.orders", "db raw.people"], ["db main.people", "db main.revenue"])
    load({**SHOP, "events.jsonl": [build, event("export", ["db main.revenue"], ["db ledger.days"])]})
    assert feeds(citewell.lineage("people")) == {("raw.people", "people")}
    assert ("revenue", "ledger.days") in feeds(citewell.lineage("orders"))


def test_edits_and_deletions_apply(citewell, load, write):
    folder = write(SHOP)
    citewell.ingest(folder, wait=False)
    (folder / "models/revenue.sql").unlink()
    load({"models/people.sql": "select id from {{ ref('orders') }}"})
    assert feeds(citewell.lineage("orders", direction="downstream")) == {("orders", "people")}
    with pytest.raises(CitewellError, match="No table 'revenue'"):
        citewell.lineage("revenue")


def test_hidden_models_look_missing(citewell, write):
    folder = write(
        {
            **SHOP,
            "models/hr/pay.sql": "select id, amount as salary from {{ ref('orders') }}",
            "models/all_pay.sql": "select * from {{ ref('pay') }}",
        }
    )
    citewell.ingest(folder, wait=False)
    assert "salary" in json.dumps(citewell.lineage(reader="bob"))
    citewell.ingest(folder / "models/hr", readers=["hr"], wait=False)
    assert feeds(citewell.lineage("orders", direction="downstream", reader="bob")) == {("orders", "revenue")}
    assert (
        "salary" not in json.dumps(citewell.lineage(reader="bob")) + citewell.get("table://all_pay", reader="bob").text
    )
    assert ("pay", "all_pay") in feeds(citewell.lineage("orders", reader="eve,hr"))


def test_the_command(cli, write):
    assert cli("ingest", write(SHOP), "--no-wait", "--dialect", "klingon").code == 2
    assert "Lineage: 6 tables" in cli("ingest", write(SHOP), "--no-wait", "--dialect", "duckdb").out
    assert {"edges", "columns", "unresolved"} <= set(cli("lineage", "--all", "--json").json)
    assert "Downstream of stg_orders: 2 tables" in cli("lineage", "stg_orders", "--downstream").out
    assert "orders.amount -> revenue.total  (value)" in cli("lineage", "revenue", "--column", "total").out
    missing = cli("lineage", "revenu")
    assert (missing.code, missing.out) == (1, "")
    assert "Did you mean revenue?" in missing.err
    assert "has no column 'profit'" in cli("lineage", "revenue", "--column", "profit").err
    for wrong in (
        [],
        ["orders", "--all"],
        ["--all", "--depth", "2"],
        ["orders", "--at", "someday"],
        ["orders", "--upstream", "--downstream"],
    ):
        assert cli("lineage", *wrong).code == 2


def test_an_exposure_of_a_metric_reads_its_table(citewell, load):
    metric = "metrics:\n  - {name: sales, model: \"ref('orders')\", calculation_method: sum, expression: amount, timestamp: day}\n"
    load({**SHOP, "models/m.yml": metric + "exposures:\n  - {name: board, depends_on: [\"metric('sales')\"]}"})
    assert {"from": "orders", "to": "board", "kind": "exposes"} in citewell.lineage("orders")["edges"]
