import gzip
import json
from types import SimpleNamespace

import pytest
from hypothesis import given, strategies

from citewell import CitewellError
from citewell.lineage.assembly import Assembly
from citewell.lineage.memo import Memo
from citewell.lineage.timeline import Snapshot
from tests.support.repository import PROJECT, SHOP


def feeds(view):
    return {(edge["from"], edge["to"]) for edge in view["edges"] if edge["kind"] == "feeds"}


def columns(view, kind="value"):
    ends = [(edge["from"], edge["to"]) for edge in view["columns"] if edge["kind"] == kind]
    return {(f"{a['table']}.{a['column']}", f"{b['table']}.{b['column']}") for a, b in ends}


@pytest.fixture
def load(citewell, write):
    return lambda files, **options: citewell.ingest(write(files), wait=False, **options)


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


def test_a_star_in_a_union_follows_every_branch(citewell, load):
    view = "create view sales as select * from eu union all select * from us union all select * from apac"
    load({"sales.sql": view, "total.sql": "create table total as select sum(amount) as amount from sales"})
    found = columns(citewell.lineage("total", column="amount"))
    assert found == {("sales.amount", "total.amount"), *((f"{t}.amount", "sales.amount") for t in ("eu", "us", "apac"))}


def test_columns_are_followed_through_a_latest_row_cte(citewell, load):
    latest = (
        "with ranked as (select *, row_number() over (partition by id order by at desc) as n from {{ source('raw', 'people') }})\n"
        "select * from ranked where n = 1"
    )
    load(
        {
            **SHOP,
            "models/people.sql": latest,
            "models/names.sql": "select first || last as name from {{ ref('people') }}",
        }
    )
    found = columns(citewell.lineage("names", column="name"))
    assert {
        ("raw.people.first", "people.first"),
        ("raw.people.last", "people.last"),
        ("people.last", "names.name"),
    } <= found


def test_a_filter_column_affects_even_what_only_counts_rows(citewell, load):
    load(
        {
            **SHOP,
            "models/orders.sql": SHOP["models/orders.sql"] + "where status = 'paid'",
            "models/tally.sql": "select count(*) as n from {{ ref('orders') }}",
        }
    )
    below = citewell.lineage("stg_orders", column="status", direction="downstream")
    assert {("stg_orders.status", "orders.amount"), ("orders.*", "tally.n")} <= columns(below, "filter")
    assert ("orders.amount", "revenue.total") in columns(below)
    assert ("stg_orders.status", "orders.*") in columns(citewell.lineage("tally", column="n"), "filter")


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


def test_scripts_join_however_they_spell_a_table(citewell, load):
    load(
        {
            "a.sql": "create table stg_orders as select id, amount from raw.orders",
            "orders.sql": "select id, amount from analytics.stg_orders",
            "c.sql": "merge into mart.totals t using db.analytics.orders s on t.id = s.id when matched then update set amount = s.amount;\n"
            "update mart.totals set rate = r.rate from db.raw.rates r where r.id = totals.id;\n"
            "insert into mart.log select id from raw.rates",
        },
        dialect="postgresql",
    )
    assert feeds(citewell.lineage()) == {
        ("raw.orders", "stg_orders"),
        ("stg_orders", "orders"),
        ("orders", "mart.totals"),
        ("db.raw.rates", "mart.totals"),
        ("db.raw.rates", "mart.log"),
    }


def test_a_copy_into_another_schema_is_another_table(citewell, load):
    load({"a.sql": "create table orders as select * from feed; insert into archive.orders select * from orders"})
    assert feeds(citewell.lineage()) == {("feed", "orders"), ("orders", "archive.orders")}


def test_queries_named_by_their_folders(citewell, load):
    load(
        {
            "sql/sales/daily_v1/query.sql": "select d from `p-1.raw.events`",
            "sql/sales/daily/view.sql": "select d from `p-1.sales.daily_v1`",
        }
    )
    assert feeds(citewell.lineage()) == {("p-1.raw.events", "sales.daily_v1"), ("sales.daily_v1", "sales.daily")}


def test_cycles_end(citewell, load):
    load({"a.sql": "insert into a (x) select x from b", "b.sql": "insert into b (x) select x from a"})
    assert feeds(citewell.lineage("a")) == {("a", "b"), ("b", "a")}
    assert columns(citewell.lineage("a", column="x")) == {("a.x", "b.x"), ("b.x", "a.x")}


def test_a_long_chain_needs_no_recursion(citewell, load):
    load(
        {"chain.sql": ";\n".join(f"create table t{n + 1} as select x from t{n}" for n in range(1100))}, dialect="duckdb"
    )
    assert len(citewell.lineage("t1100", column="x")["columns"]) == 1100


def test_what_cannot_be_parsed_is_never_no_dependencies(citewell, load):
    load(
        {
            "lone.sql": "create table lone_table as select 1 as a",
            "dynamic.sql": "execute immediate 'insert into x select * from ' || 'lone_table'",
        }
    )
    assert [item["table"] for item in citewell.lineage("lone_table", direction="downstream")["unresolved"]] == [
        "dynamic"
    ]
    assert "could not be followed" in citewell.get("table://lone_table").text
    assert "is unknown" in citewell.get("table://dynamic").text


def test_a_broken_model_keeps_its_refs_and_a_missing_one_is_listed(citewell, load):
    load({**SHOP, "models/bad.sql": "select {% if from {{ ref('orders') }} join {{ ref('nowhere') }}"})
    view = citewell.lineage("bad", depth=1)
    assert feeds(view) == {("orders", "bad"), ("nowhere", "bad")}
    assert {item["table"] for item in view["unresolved"]} == {"bad", "nowhere"}


def test_two_projects_keep_models_of_one_name_apart(citewell, load):
    other = {
        "b/dbt_project.yml": "name: other",
        "b/models/s.yml": "sources:\n  - name: upstream\n    schema: prod_marts\n    tables: [{name: revenue}]",
        "b/models/orders.sql": "select day from {{ source('upstream', 'revenue') }}",
    }
    load(
        {
            **{f"a/{name}": text for name, text in SHOP.items()},
            "a/dbt_project.yml": PROJECT + "models: {shop: {+schema: marts}}",
            **other,
        }
    )
    assert feeds(citewell.lineage("shop.orders", direction="downstream")) == {
        ("shop.orders", "revenue"),
        ("revenue", "other.orders"),
    }
    with pytest.raises(CitewellError, match=r"fits 2 tables. Name one: .*other\.orders"):
        citewell.lineage("orders")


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


GLOSSARY = "term,acronym,definition,columns\nData quality score,DQ score,The share of a table's rows that pass every check.,cust_dim.quality\n"


def test_a_search_uses_synonyms_and_brings_upstream_tables_and_definitions(citewell, write):
    pages = {
        f"wiki/{n}.md": f"# Note {n}\n\nThe loyalty segment of a customer is discussed at meeting {n}."
        for n in range(30)
    }
    models = {
        "models/cust_dim.sql": "select id, segment as loyalty_segment, passed / checks as quality from {{ ref('mid') }}",
        "models/mid.sql": "select * from {{ ref('base') }}",
        "models/base.sql": "select 1 as id, 'x' as segment, 2 as passed, 3 as checks",
    }
    citewell.ingest(
        write(
            {
                "dbt_project.yml": PROJECT,
                **models,
                **pages,
                "glossary.csv": GLOSSARY,
                "wiki/q.md": "# Alerts\n\nA data quality score under 0.9 pages the on-call.",
            }
        ),
        wait=False,
    )
    titles = [hit.title for hit in citewell.search("DQ score on cust_dim", k=8).hits]
    assert {"Alerts", "Data quality score", "cust_dim.sql"} <= set(titles)
    hits = citewell.search("loyalty_segment", k=60).hits
    assert {"base.sql", "Data quality score"} <= {hit.title for hit in hits}
    definition = next(hit for hit in hits if hit.title == "Data quality score")
    assert definition.uri.endswith("glossary.csv#L2")
    assert citewell.get(definition.document_id).text == definition.text
    assert "pass every check" in citewell.ask("What is the DQ score?").claims[0].text


def test_a_hidden_glossary_adds_nothing_to_a_search(citewell, write):
    folder = write({"cust_dim.sql": "select quality from feed", "private/glossary.csv": GLOSSARY})
    citewell.ingest(folder, wait=False)
    citewell.ingest(folder / "private", readers=["hr"], wait=False)
    assert len(citewell.search("DQ score on cust_dim").hits) == 3
    assert [hit.title for hit in citewell.search("DQ score on cust_dim", reader="bob").hits] == ["cust_dim.sql"]


def test_sql_that_cannot_be_read_is_unresolved(citewell, load):
    assert len(load({"broken.sql": bytes(200)}).failed) == 1
    assert "not text" in citewell.lineage("broken")["unresolved"][0]["reason"]


def test_records_too_large_for_lineage_are_still_documents(load, monkeypatch):
    for module in ("intake", "file_versions"):
        monkeypatch.setattr(f"citewell.lineage.{module}.LARGEST_FILE", 100)
    report = load({"corpus.jsonl.gz": gzip.compress(json.dumps({"id": "a", "text": "word " * 100}).encode())})
    assert (report.added, report.failed) == (1, [])


def event(job, inputs, outputs, namespace="n"):
    datasets = {
        key: [dict(zip(("namespace", "name"), name.split(), strict=True)) for name in names]
        for key, names in (("inputs", inputs), ("outputs", outputs))
    }
    return {
        "eventType": "COMPLETE",
        "eventTime": "2026-03-01T02:00:00Z",
        "run": {"runId": namespace + job},
        "job": {"namespace": namespace, "name": job},
        **datasets,
    }


def source(schema):
    return f"sources:\n  - {{name: raw, schema: {schema}, tables: [{{name: o}}]}}"


READS_SOURCE = "select 1 from {{ source('raw', 'o') }}"
DBT = {"dbt_project.yml": PROJECT}


@pytest.mark.parametrize(
    ("files", "edges"),
    [
        pytest.param(
            {"a.sql": "create table dw.o (id int)", "b.sql": "insert into o select id from r.b"},
            "r.b>dw.o",
            id="two written spellings",
        ),
        pytest.param(
            {"a.sql": "create table db.dw.o (id int)", "e.jsonl": [event("j", ["db feed"], ["db dw.o"])]},
            "feed>db.dw.o",
            id="ddl beside events",
        ),
        pytest.param(
            {"e.jsonl": [event("j", ["postgres://h a.o"], ["snowflake://h a.o"])]},
            "postgres.a.o>snowflake.a.o",
            id="a copy between systems",
        ),
        pytest.param(
            {"e.jsonl": [event("j", ["db a"], ["db t"], "x"), event("j", ["db b"], ["db t"], "y")]},
            "a>t b>t",
            id="jobs of one name",
        ),
        pytest.param(
            {"a.sql": "USE Eu\nGO\nSELECT a INTO dbo.o FROM x\nGO\nUSE [Us]\nGO\nSELECT a INTO dbo.o FROM x"},
            "eu.dbo.x>eu.dbo.o us.dbo.x>us.dbo.o",
            id="use a database",
        ),
        pytest.param(
            {"a.sql": "use role r; use schema s; create table o as select a from t.x"}, "t.x>s.o", id="use a schema"
        ),
        pytest.param(
            {
                "a/dbt_project.yml": "name: a",
                "a/models/s.yml": source("x"),
                "a/models/m.sql": READS_SOURCE,
                "b/dbt_project.yml": "name: b",
                "b/models/s.yml": source("y"),
                "b/models/n.sql": READS_SOURCE,
            },
            "a.raw.o>m b.raw.o>n",
            id="sources of one name",
        ),
        pytest.param(
            {
                **DBT,
                "models/o.sql": "select 1 from x",
                "b/dbt_project.yml": "name: b",
                "b/seeds/o.csv": "a\n1",
                "b/models/m.sql": "select a from {{ ref('o') }}",
            },
            "x>o b.o>m",
            id="a model beside a seed",
        ),
        pytest.param(
            {
                f"{p}/{name}": text
                for p in "ab"
                for name, text in {
                    **DBT,
                    "models/o.sql": f"select 1 from {p}_in",
                    f"models/{p}_out.sql": "select 1 from {{ ref('o') }}",
                }.items()
            },
            "a_in>a.o b_in>b.o a.o>a_out b.o>b_out",
            id="projects of one name",
        ),
        pytest.param(
            {
                **DBT,
                "models/m.sql": "select 1 from new",
                "models/old/m.sql": "{{ config(enabled=false) }} select 1 from old",
            },
            "new>m",
            id="a disabled twin",
        ),
        pytest.param(
            {
                **DBT,
                "models/s.yml": "models:\n  - {name: c, latest_version: 1, versions: [{v: 1}, {v: 2}]}",
                "models/c.sql": "select 1 as a",
                "models/c_v2.sql": "select 2 as a",
                "models/m.sql": "select a from {{ ref('c') }}",
            },
            "c_v1>m",
            id="the latest version",
        ),
        pytest.param(
            {
                **DBT,
                "models/a.sql": "select 1",
                "models/m.py": "def model(dbt, session):\n    # dbt.ref('old')\n    return dbt.ref('a')",
            },
            "a>m",
            id="a python model",
        ),
        pytest.param(
            {
                **DBT,
                "models/m.sql": "select 1 as a",
                "models/s.yml": "version: 2\nmodels:\n  - {name: m, config: {alias: one, schema: marts}}",
                "r.sql": "select a from marts.one",
            },
            "m>r",
            id="an alias in properties",
        ),
        pytest.param(
            {**DBT, "models/o.sql": "select 1 as a", "r.sql": "select a from raw.o"},
            "raw.o>r",
            id="a raw table is not the model",
        ),
    ],
)
def test_which_table_a_name_means(citewell, load, files, edges):
    load(files)
    assert feeds(citewell.lineage()) == {tuple(edge.split(">")) for edge in edges.split()}


def test_a_bare_name_that_fits_several_schemas_is_a_doubt(citewell, load):
    load({"a.sql": "create table o as select 1 as a", "b.sql": "select a from stg.o", "c.sql": "select a from mart.o"})
    assert "may be several tables" in citewell.lineage("o")["unresolved"][0]["reason"]


def test_an_exposure_of_a_metric_reads_its_table(citewell, load):
    metric = "metrics:\n  - {name: sales, model: \"ref('orders')\", calculation_method: sum, expression: amount, timestamp: day}\n"
    load({**SHOP, "models/m.yml": metric + "exposures:\n  - {name: board, depends_on: [\"metric('sales')\"]}"})
    assert {"from": "orders", "to": "board", "kind": "exposes"} in citewell.lineage("orders")["edges"]


def test_a_fault_in_lineage_is_an_error_there_and_leaves_search_working(citewell, load, monkeypatch):
    monkeypatch.setattr("citewell.lineage.assembly.pass_through_stars", lambda _: 1 / 0)
    assert "ZeroDivisionError" in load(SHOP).failed[0].reason
    with pytest.raises(CitewellError, match="Lineage could not be built"):
        citewell.lineage("orders")
    assert citewell.search("stg_orders").hits


NAMES = strategies.sampled_from(["t", "a.t", "b.t", "raw.t", "db.a.t", "u", "a.u"])
STATEMENTS = strategies.sampled_from(
    [
        "create table {} as select * from {}",
        "insert into {} select x from {}",
        "select x from {1}",
        "create table {} (x int)",
    ]
)


@given(strategies.lists(strategies.tuples(strategies.sampled_from("tuv"), STATEMENTS, NAMES, NAMES), max_size=6))
def test_however_scripts_spell_their_tables_every_edge_joins_known_tables(scripts):
    texts = {f"/{n}/{stem}.sql": statement.format(*names) for n, (stem, statement, *names) in enumerate(scripts)}
    store = SimpleNamespace(text=lambda version: version, recall=lambda key: None)
    lineage = Assembly(Snapshot(texts, {}), Memo(store)).lineage()
    assert all(
        parent in lineage.tables and parent != table.key
        for table in lineage.tables.values()
        for parent in table.parents
    )
    assert {path for table in lineage.tables.values() for path in table.files} == set(texts)
