import pytest
from pydantic import TypeAdapter

from citewell.core.errors import UsageError
from citewell.lineage.sql.dialects import checked_dialect
from citewell.lineage.sql.tracing import trace
from citewell.lineage.sql.values import Script


def dotted(origins):
    return " ".join(f"{origin.table}.{origin.column}" for origin in origins)


def columns(flow):
    return {name: dotted(origins) for name, origins in flow.columns.items()}


def only(sql, dialect="", **schemas):
    script = trace(sql, dialect, {table: names.split() for table, names in schemas.items()})
    assert script.problems == ()
    (flow,) = script.flows
    return flow


REGIONS = "create view sales as select * from eu union all select * from us union all select * from apac"


def test_a_star_in_a_union_follows_every_branch():
    flow = only(REGIONS, eu="id total", us="id total", apac="id amount")
    assert columns(flow) == {"id": "apac.id eu.id us.id", "total": "apac.amount eu.total us.total"}


def test_a_union_of_unknown_tables_passes_all_of_them():
    flow = only(REGIONS)
    assert (flow.passes, flow.passes_surely, flow.problems) == (("eu", "us", "apac"), True, ())


def test_a_union_with_only_some_schemas_says_what_it_assumes():
    flow = only(REGIONS, eu="id")
    assert columns(flow) == {"id": "apac.id eu.id us.id"}
    assert "same names are assumed" in flow.problems[0]


def test_lineage_goes_through_a_latest_row_cte():
    flow = only("""
        with ranked as (select *, row_number() over (partition by id order by seen desc) as n from people),
        latest as (select * from ranked where n = 1)
        select given || ' ' || family as full_name from latest""")
    assert columns(flow) == {"full_name": "people.family people.given"}
    assert (dotted(flow.filters), flow.problems) == ("people.id people.seen", ())


def test_filters_and_joins_are_kept_apart_from_values():
    flow = only("select sum(o.amount) as revenue from orders o join shops s on s.id = o.shop where o.status = 'paid'")
    assert columns(flow) == {"revenue": "orders.amount"}
    assert (dotted(flow.filters), dotted(flow.joins)) == ("orders.status", "orders.shop shops.id")


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("", 'SELECT "Net" AS N FROM Db."Mart".T', {"n": "db.mart.t.net"}),
        ("", "with t as (select a + b as a from t) select a from t", {"a": "t.a t.b"}),
        ("", "with c(x, y) as (select a, b from t) select y from c", {"y": "t.b"}),
        ("", "select a, b from t union select c, d from u", {"a": "t.a u.c", "b": "t.b u.d"}),
        ("duckdb", "select a, b from t union by name select b, c from u", {"a": "t.a", "b": "t.b u.b", "c": "u.c"}),
        ("", "select a from t except select b from u", {"a": "t.a"}),
        ("", "select id from t left join u using (id)", {"id": "t.id"}),
        ("", "select id from t full join u using (id)", {"id": "t.id u.id"}),
        ("", "select (select max(u.v) from u where u.k = t.k) as top from t", {"top": "u.v"}),
        ("snowflake", "select a + 1 as b, b * 2 as c from t", {"b": "t.a", "c": "t.a"}),
        ("postgres", "select a + 1 as b, b * 2 as c from t", {"b": "t.a", "c": "t.b"}),
        ("", "select sum(a) over w as s from t window w as (partition by p order by o)", {"s": "t.a t.o t.p"}),
        ("", "select count(*) as n from t", {"n": ""}),
        ("snowflake", "select f.value:sku::string as s, id from t, lateral flatten(input => t.items) f", {"s": "t.items", "id": "t.id"}),
        ("snowflake", "select value as v from t, table(flatten(items))", {"v": "t.items"}),
        ("bigquery", "select i.sku, n, id from t, unnest(items) i with offset n", {"sku": "t.items", "n": "t.items", "id": "t.id"}),
        ("bigquery", "select i.sku from t, t.items i", {"sku": "t.items"}),
        ("bigquery", "select (select value from unnest(params) where key = 'k') as v from t", {"v": "t.params"}),
        ("bigquery", "select device.os.name, t.geo.city from t", {"name": "t.device", "city": "t.geo"}),
        ("bigquery", "select stats.day.n from `p.d.stats`", {"n": "p.d.stats.stats"}),
        ("bigquery", "with c as (select as value f(a) from t) select c.x from c", {"x": "t.a"}),
        ("spark", "select tag from t lateral view explode(tags) e as tag", {"tag": "t.tags"}),
        ("duckdb", "select list_transform(xs, x -> x * k) as ys from t", {"ys": "t.k t.xs"}),
        ("tsql", "select x.v from t cross apply (select t.a + u.b as v from u) x", {"v": "t.a u.b"}),
        ("", "select x.a from (t as x join u on x.k = u.k)", {"a": "t.a"}),
        ("", "select x from (values (1), (2)) v(x)", {"x": ""}),
        ("bigquery", "select * from (select k, m, v from t) pivot (sum(v) for m in ('jan'))", {"k": "t.k", "jan": "t.m t.v"}),
        ("snowflake", "select k, m, v from t unpivot (v for m in (jan, feb))", {"k": "t.k", "m": "", "v": "t.feb t.jan"}),
        ("snowflake", "select * from semantic_view(sv metrics o.total dimensions c.city)", {"city": "sv.city", "total": "sv.total"}),
        ("", "with recursive r as (select a, b, c from t union all select b, c, a from r) select a from r", {"a": "t.a t.b t.c"}),
        ("", "select ${x} + a + :p + @q + %(r)s + ? as v from ${env}.t where d = '${day}'", {"v": "${env}.t.a"}),
        ("", "select a, b from t join u on t.k = u.k order by t.a, u.b", {"a": "t.a", "b": "u.b"}),
    ],
)  # fmt: skip
def test_values(dialect, sql, expected):
    flow = only(sql, dialect)
    assert (columns(flow), flow.problems) == (expected, ())


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select a, sum(b) from t group by 1 having max(c) > 0", "t.a t.c"),
        ("select a || c as k, sum(b) from t group by all", "t.a t.c"),
        ("select a + 1 as k from t group by k", "t.a"),
        ("select a, b from t group by rollup (a, b)", "t.a t.b"),
        ("select a from t qualify rank() over (partition by b order by c) = 1", "t.b t.c"),
        ("select distinct on (a) b from t order by a, c", "t.a t.c"),
        ("select a from t order by b", ""),
        ("select a from t order by b limit 5", "t.b"),
        ("select a from t union all select b from u order by a limit 5", "t.a u.b"),
        ("with idle as (select a from t where b > 0) select c from u", ""),
        ("select a from t where exists (select * from u where u.k = t.k)", "t.k u.k"),
    ],
)
def test_filters(sql, expected):
    assert dotted(only(sql).filters) == expected


def test_reads_are_real_tables_in_order():
    flow = only("""
        with idle as (select 1 from dbt_ref.a), banned as (select id from dbt_source.crm.b)
        select (select max(x) from c) as m from d, unnest([1]) n
        where d.id not in (select id from banned) and d.day > (select max(day) from d)""")
    assert flow.reads == ("dbt_ref.a", "dbt_source.crm.b", "c", "d")
    assert flow.probes == ("dbt_source.crm.b",)


def test_a_star_with_changes():
    sql = "select * exclude (a) replace (b + c as b) rename (c as d) from t"
    assert columns(only(sql, "snowflake", t="a b c e")) == {"b": "t.b t.c", "d": "t.c", "e": "t.e"}
    flow = only(sql, "snowflake")
    assert (columns(flow), flow.passes, flow.dropped) == ({"b": "t.b t.c", "d": "t.c"}, ("t",), ("a", "c"))


def test_a_star_over_a_join_is_not_sure():
    flow = only("select * from t join u on t.k = u.k")
    assert (flow.passes, flow.passes_surely) == (("t", "u"), False)
    assert only("select u.* from t join u on t.k = u.k").passes == ("u",)


def test_an_ambiguous_column_is_not_guessed():
    sql = "select total from t join u on t.k = u.k"
    flow = only(sql)
    assert columns(flow) == {"total": ""}
    assert flow.problems == ("Column total could come from t or u, whose columns are not known.",)
    assert columns(only(sql, t="k")) == {"total": "u.total"}


def test_a_doubt_about_an_unused_column_is_not_a_problem():
    assert only("with c as (select t.a, b from t, u) select a from c").problems == ()


@pytest.mark.parametrize(
    ("dialect", "sql", "verb", "reads", "expected"),
    [
        ("", "create view t (x) as select a from s", "create", "s", {"x": "s.a"}),
        ("", "create table t (x int, y text, primary key (x))", "create", "", {"x": "", "y": ""}),
        ("", "create table t like s", "create", "s", {"a": "s.a", "b": "s.b"}),
        ("snowflake", "create table t clone s", "create", "s", {"a": "s.a", "b": "s.b"}),
        ("bigquery", "create snapshot table t clone s", "create", "s", {"a": "s.a", "b": "s.b"}),
        ("snowflake", "create table t newfangled option on as select a from s", "create", "s", {"a": "s.a"}),
        ("tsql", "select a into t from s", "create", "s", {"a": "s.a"}),
        ("", "alter table s rename to t", "create", "s", {"a": "s.a", "b": "s.b"}),
        ("", "insert into t (y) select a from s", "insert", "s", {"y": "s.a"}),
        ("", "with c as (select b, a from s) insert into t select * from c", "insert", "s", {"x": "s.b", "y": "s.a"}),
        ("spark", "insert overwrite table t partition (x = 1) select a from s", "insert", "s", {"y": "s.a"}),
        ("mysql", "replace into t (y) select a from s", "insert", "s", {"y": "s.a"}),
        ("postgres", "insert into t (x) select a from s on conflict (x) do update set y = y + excluded.x", "insert", "s", {"x": "s.a", "y": "s.a t.y"}),
        ("postgres", "update t set x = b from s where a = y", "update", "s", {"x": "s.b"}),
        ("tsql", "update q set q.x = s.b from t q join s on s.a = q.y", "update", "s", {"x": "s.b"}),
        ("mysql", "update t join s on a = y set x = b", "update", "s", {"x": "s.b"}),
        ("postgres", "delete from t using s where a = x", "delete", "s", {}),
        ("tsql", "delete q from t q join s on s.a = q.x", "delete", "s", {}),
        ("", "truncate table t", "delete", "", {}),
        ("", "merge into t using s on x = a when matched then update set y = y + b when not matched then insert (x) values (a)", "merge", "s", {"y": "s.b t.y", "x": "s.a"}),
        ("spark", "merge into t using (select a as x from s) n on t.x = n.x when not matched then insert *", "merge", "s", {"x": "s.a"}),
    ],
)  # fmt: skip
def test_writes(dialect, sql, verb, reads, expected):
    flow = only(sql, dialect, s="a b", t="x y")
    assert (flow.target, flow.verb, " ".join(flow.reads), columns(flow)) == ("t", verb, reads, expected)


def test_an_insert_by_position_into_an_unknown_table_says_so():
    assert "by position" in only("insert into t select a from s").problems[0]


def test_one_statement_can_write_several_tables():
    sql = "insert first when a > 0 then into t (x) values (a) else into u (y) values (b) select a, b from s"
    flows = trace(sql, "snowflake").flows
    assert [(flow.target, flow.reads, columns(flow), dotted(flow.filters)) for flow in flows] == [
        ("t", ("s",), {"x": "s.a"}, "s.a"),
        ("u", ("s",), {"y": "s.b"}, "s.a"),
    ]
    swapped = trace("alter table a swap with b", "snowflake").flows
    assert [(flow.target, flow.reads) for flow in swapped] == [("b", ("a",)), ("a", ("b",))]


def test_temporary_tables_are_followed_through():
    flow = only("""
        create temp table work (v int);
        insert into work select a from s where ok;
        insert into work select b from u;
        create table t as select * from work""")
    assert (flow.reads, columns(flow), dotted(flow.filters)) == (("s", "u"), {"v": "s.a u.b"}, "s.ok")


def test_a_table_created_earlier_supplies_its_schema():
    _, later = trace("create table mid as select a as x from s; create table t as select * from mid").flows
    assert (columns(later), later.passes) == ({"x": "mid.x"}, ())


def test_a_variable_is_not_a_column():
    flow = only("declare low, high int64; set low = 1; select a from t where a between low and high", "bigquery")
    assert dotted(flow.filters) == "t.a"


@pytest.mark.parametrize(
    ("dialect", "block"),
    [("oracle", "create procedure p is n number; v number; {}"), ("postgres", "do $$ declare n int; v int; {} $$")],
)
def test_selecting_into_a_variable_makes_no_table(dialect, block):
    script = trace(block.format("begin select a into v from s; insert into t (x) values (v); end;"), dialect)
    assert ([flow.target for flow in script.flows], script.problems) == ([None, "t"], ())
    assert script.flows[1].problems == ("Variable v is computed from s, which is not followed.",)


def test_an_unclosed_comment_is_a_problem():
    assert trace("select a from t; /* " + "/* " * 5000).problems


@pytest.mark.parametrize(
    "sql",
    [
        "create procedure dbo.p @d int as\nbegin\n set nocount on\n select a into #w from s with (nolock)\n"
        " if @d > 0 insert into t (x) select a from #w\n drop table if exists #w\nend\nGO\nprint 'done'",
        "set nocount on\ngo\ndeclare @w table (a int)\ninsert into @w select a from s\n"
        "with c as (select a from @w) insert into t (x) select a from c",
        "create procedure p() returns int language sql as $$ begin insert into t (x) select a from s; return 1; end $$",
        "do $b$ begin if true then insert into t (x) select a from s; end if; end $b$ language plpgsql",
        "create procedure d.p(n int64) begin while n > 0 do insert into t (x) select a from s; end while; end",
        "create task nightly schedule = '1 minute' as insert into t (x) select a from s",
        "begin transaction; insert into t (x) select a from s; commit; grant select on t to r; -- it's done; really",
        "create function f(x int) returns int as $$ select 1; $$; set n = 1; insert into t (x) select f(a) from s",
    ],
)
def test_statements_are_found_inside_blocks(sql):
    flow = only(sql)
    assert (flow.target, flow.reads, columns(flow)) == ("t", ("s",), {"x": "s.a"})


@pytest.mark.parametrize(
    "sql",
    [
        "call refresh_all()",
        "execute immediate 'insert into t select 1'",
        "exec dbo.load_sales",
        "create procedure p() returns int language javascript as $$ var n = run(1); return n $$",
        "with gone as (delete from s returning a) insert into t select a from gone",
        "for r in (select a from s) do insert into t values (r.a); end for",
        "frobnicate table t",
    ],
)
def test_what_may_move_data_unseen_is_a_problem(sql):
    assert trace(sql).problems[0].startswith("line 1: ")


def test_a_bad_statement_loses_only_itself():
    script = trace(
        "select a from s;\n\ninsert into d.t\nwith c as (select extract(day from x) from u, v)"
        " select ) \x1b[2J from c join `w` on;\nselect b\nfrom z"
    )
    assert [(flow.target, flow.reads, flow.lines) for flow in script.flows] == [
        (None, ("s",), (1, 1)),
        ("d.t", ("u", "v", "w"), (3, 4)),
        (None, ("z",), (5, 6)),
    ]
    assert script.flows[1].problems
    assert script.problems[0].startswith("line 3: could not parse")
    assert script.problems[0].isprintable()


@pytest.mark.parametrize(
    "sql", ["select 'open from t", "select " + "(" * 3000 + "a" + ")" * 3000 + " from t", "\x00\ud800", "select from from", "{% if x %}"],
    ids=["quote", "deep", "binary", "words", "template"],
)  # fmt: skip
def test_bad_sql_is_a_problem_and_logs_nothing(sql, caplog):
    assert trace(sql).problems
    assert not caplog.records


def test_long_chains_stay_tractable():
    links = "".join(f", c{n + 1} as (select l.a + r.a as a from c{n} l join c{n} r on l.a = r.a)" for n in range(80))
    assert columns(only(f"with c0 as (select a from t){links} select a from c80")) == {"a": "t.a"}
    assert len(only(" union all ".join(f"select a from t{n}" for n in range(1100))).columns["a"]) == 1100


def test_a_wrong_dialect_is_not_the_end():
    assert only("select top 3 [a b] from [dbo].[t]", "postgres").reads == ("dbo.t",)
    assert trace("select safe_cast(a as int64) from `p.d.t`").dialect == "bigquery"


def test_dialect_names():
    assert [checked_dialect(name) for name in ("PostgreSQL", "SQL Server", "dbt-duckdb", "")] == [
        "postgres",
        "tsql",
        "duckdb",
        "",
    ]
    with pytest.raises(UsageError, match="snowflake"):
        checked_dialect("snowflak")


def test_a_script_survives_json():
    script, adapter = trace("create table t as select a, * from s where b; call p()"), TypeAdapter(Script)
    assert adapter.validate_json(adapter.dump_json(script)) == script
