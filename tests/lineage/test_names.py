from types import SimpleNamespace

import pytest
from hypothesis import given, strategies

from citewell import CitewellError
from citewell.lineage.assembly import Assembly
from citewell.lineage.memo import Memo
from citewell.lineage.timeline import Snapshot
from tests.support.lineage import event, feeds
from tests.support.repository import PROJECT, SHOP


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
