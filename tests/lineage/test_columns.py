from tests.support.lineage import columns
from tests.support.repository import SHOP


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


def test_a_long_chain_needs_no_recursion(citewell, load):
    load(
        {"chain.sql": ";\n".join(f"create table t{n + 1} as select x from t{n}" for n in range(1100))}, dialect="duckdb"
    )
    assert len(citewell.lineage("t1100", column="x")["columns"]) == 1100
