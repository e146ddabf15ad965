import pytest
from pydantic import TypeAdapter

from citewell.lineage.sql.comparison import compare
from citewell.lineage.sql.values import Difference


def texts(difference):
    return [edit.text for edit in difference.edits]


def effect(difference):
    return difference.rows, " ".join(sorted(difference.columns)), " ".join(sorted(difference.added))


@pytest.mark.parametrize(
    ("before", "after", "nature"),
    [
        ("select a from t", "select a from t", "same"),
        ("select a,b from t", "SELECT A,\n  B\nFROM T;", "formatting"),
        ("select a x from t join u on t.k = u.k", "select (a) as x from t inner join u on (t.k = u.k)", "formatting"),
        ("select a from t where a != 1 and (b and c)", "select a from t where c and a <> 1 and b", "formatting"),
        ("select a::int as a from t group by 1", "select cast(t.a as int) as a from t group by 1", "formatting"),
        ("select a from t", "-- why\nselect (a) from t", "comments"),
        ("select ) from t", "SELECT )\nfrom t", "formatting"),
        ("select ) from t", "select ) from t /* why */", "comments"),
        ("with c as (select a from t) select c.a from c", "with d as (select a from t) select d.a from d", "rename"),
        ("select x.a from t x join u y on x.k = y.k", "select y.a from t y join u x on y.k = x.k", "rename"),
        ("with c as (select a as b from t) select b + 1 as v from c", "with c as (select a as d from t) select d + 1 as v from c", "rename"),
    ],
)  # fmt: skip
def test_changes_without_effect(before, after, nature):
    difference = compare(before, after)
    assert (difference.nature, effect(difference), difference.any_column) == (nature, (False, "", ""), False)
    assert bool(difference.edits) == (nature == "rename")


@pytest.mark.parametrize(
    ("sql", "old", "new"),
    [
        ("select a from t where s = '@'", "paid", "Paid"),
        ("select a from t where s = 'a@b'", " ", "  "),
        ("select a / @ as v from t", "2", "2.0"),
        ("select @ as v from t", "a - (b - c)", "a - b - c"),
        ("select a from t where @", "(a or b) and c", "a or b and c"),
        ("select a from t union @ select a from u", "all", ""),
        ("select sum(@ a) as v from t", "distinct", ""),
        ("select sum(a) over (order by d rows @ preceding) as v from t", "1", "unbounded"),
        ("select rank() over (order by d @) as v from t", "desc", ""),
        ("select rank() over (order by d nulls @) as v from t", "first", "last"),
        ("select lag(a) @ over (order by d) as v from t", "ignore nulls", ""),
        ("select sum(a) over w as v from t window w as (partition by @)", "p", "q"),
        ("select a::@ as v from t", "number(10, 2)", "number(10, 0)"),
        ("select a::@ as v from t", "timestamp_ntz", "timestamp_ltz"),
        ("select @(a as int) as v from t", "cast", "try_cast"),
        ("select j:@ as v from t", "user.id", "user.ID"),
        ('select "@" as v from t', "a", "A"),
        ("select a, b from t union all select @ from u", "a, b", "b, a"),
        ("insert into x (a, b) select @ from u", "a, b", "b, a"),
        ("insert into x select @ from u", "a, b", "b, a"),
        ("insert into x (@) values (1, 2)", "a, b", "b, a"),
        ("select @.a from t x join t y on x.k = y.parent", "x", "y"),
        ("select a from t limit @", "5", "6"),
        ("select a from t order by @ limit 1", "a", "b"),
        ("select a from t sample (@)", "5", "6"),
        ("select * from t pivot (sum(v) for m in (@))", "'a'", "'b'"),
        ("select f.value from t, lateral flatten(input => xs@) f", "", ", outer => true"),
        ("select {{ m('@') }} as v from t", "a", "b"),
        ("set n = @; select a from t where a > $n", "1", "2"),
        ("use schema @; select a from t", "x", "y"),
        ("if x then create table t as select @ as a; else create table t as select 0 as a; end if", "1", "2"),
    ],
)
def test_real_changes_have_words_and_an_effect(sql, old, new):
    difference = compare(sql.replace("@", old), sql.replace("@", new), "snowflake")
    assert difference.nature == "logic"
    assert difference.edits
    assert difference.rows or difference.columns


BANDS = "case when total < 100 then 'small' when total < 500 then 'medium' @ else 'very large indeed' end"


@pytest.mark.parametrize(
    ("sql", "old", "new", "text", "expected"),
    [
        ("select a from t @", "", "WHERE Status <> 'Refunded' -- why", "added filter status <> 'Refunded'", (True, "", "")),
        ("select a from t where b @", "and x > 1", "", "removed filter x > 1", (True, "", "")),
        ("select a from t where a > @", "30", "45", "changed filter a > 30 to a > 45", (True, "", "")),
        ("select a from t @", "", "where j:k::int is not null", "added filter j:k::int is not null", (True, "", "")),
        ("select a from t @", "", "left join dbt_ref.u on u.k = t.k", "added left join to u on u.k = t.k", (True, "", "")),
        ("select t.a from t @ join orders using (k)", "left", "", "changed the join to orders from left to inner", (True, "", "")),
        ("select t.a from t join u on t.k = u.k @", "", "and u.live", "added condition u.live in the join to u", (True, "", "")),
        ("select x from @", "dbt_ref.a", "dbt_source.crm.b", "now reads crm.b in place of a", (True, "x", "")),
        ("select k, @ as net from t", "a - b", "a - b - c", "changed net from a - b to a - b - c", (False, "net", "")),
        ("select @ as v from t", "a", "case when j:k is not null then a end", "changed v from a to case when j:k is not null then a end", (False, "v", "")),
        (f"select {BANDS.replace('@', '').replace('500', '@')} as band from t", "500", "600", "changed 500 to 600 in band", (False, "band", "")),
        (f"select {BANDS} as band from t", "", "when vip then 'vip'", "added when vip then 'vip' to band", (False, "band", "")),
        ("select a @ from t", "", ", x", "added column x", (False, "", "x")),
        ("select * @ from t", "", ", a + 1 as x", "added column x", (False, "", "x")),
        ("select a @ from t", ", y", "", "removed column y", (False, "y", "")),
        ("select * @ from t", "", "exclude (y)", "removed column y", (False, "y", "")),
        ("select * @ from t", "", "replace (y + 1 as y)", "changed y to y + 1", (False, "y", "")),
        ("select x + 1 as @ from t", "a", "b", "renamed column a to b", (False, "a b", "")),
        ("select @ from t", "a, b", "b, a", "changed the order of the columns", (False, "", "")),
        ("select a from s @", "", "union all select a from t", "added a union branch that reads t", (True, "a", "")),
        ("select sum(v) as s from t group by @", "a", "a, b", "changed grouping from a to a, b", (True, "", "")),
        ("select @ a from t", "", "distinct", "added distinct", (True, "", "")),
        ("select distinct a @ from t", "", ", b", "added column b", (True, "", "b")),
        ("select a, sum(v) as s @ from t group by all", "", ", b", "added column b", (True, "", "b")),
        ("select a, sum(v) as s @ from t group by all", "", ", max(v) as m", "added column m", (False, "", "m")),
        ("select a from (select a from t @)", "", "where b", "added filter b", (True, "", "")),
        ("select * from (values (1, 'a') @) v(k, n)", "", ", (2, 'b')", "added (2, 'b') to the list of values", (True, "k n", "")),
        ("update t set a = @ where b", "1", "2", "changed a from 1 to 2", (False, "a", "")),
        ("delete from t where a < @", "1", "2", "changed filter a < 1 to a < 2", (True, "", "")),
        ("create table t (a int @)", "", ", b int", "added column b", (False, "", "b")),
        ("merge into t using s on t.k = s.k when not matched then insert (a) values (@)", "s.a", "s.b", "changed a from s.a to s.b", (False, "a", "")),
    ],
)  # fmt: skip
def test_wording_and_effect(sql, old, new, text, expected):
    difference = compare(sql.replace("@", old), sql.replace("@", new))
    assert (texts(difference), effect(difference)) == ([text], expected)


LAYERS = """
    with base as (select id, a + 1 as kept, b + 2 as tested, c + 3 as spare from t),
    idle as (select id from u where d > 4),
    good as (select * from base where tested > 0)
    select id, kept * 10 as x from good"""


@pytest.mark.parametrize(
    ("old", "new", "text", "expected"),
    [
        ("+ 1", "+ 9", "changed kept from a + 1 to a + 9 in CTE base", (False, "x", "")),
        ("+ 2", "+ 9", "changed tested from b + 2 to b + 9 in CTE base", (True, "", "")),
        ("+ 3", "+ 9", "changed spare from c + 3 to c + 9 in CTE base", (False, "", "")),
        ("> 4", "> 9", "changed filter d > 4 to d > 9 in CTE idle that nothing uses", (False, "", "")),
        ("id,", "id, extra,", "added column extra", (False, "", "extra")),
    ],
)
def test_edits_are_followed_through_ctes(old, new, text, expected):
    difference = compare(LAYERS, LAYERS.replace(old, new))
    assert (difference.nature, texts(difference), effect(difference)) == ("logic", [text], expected)


def test_the_weightiest_edit_comes_first_and_a_lone_cte_is_not_named():
    difference = compare(
        "with c as (select a from t) select * from c", "with d as (select a, b from t where b) select * from d"
    )
    assert texts(difference) == ["added filter b", "added column b", "renamed CTE c to d"]


def test_following_a_renamed_table_is_not_logic():
    before, after = "select a.x, * from dbt_ref.a", "select b.x, * from dbt_ref.b"
    difference = compare(before, after, renamed={"dbt_ref.a": "dbt_ref.b"})
    assert (difference.nature, effect(difference), difference.any_column) == ("rename", (False, "", ""), False)
    assert compare(before, after).any_column


def test_a_column_renamed_in_a_list_is_noticed():
    sql = "with c(@) as (select x from t) select * from c"
    assert compare(sql.replace("@", "a"), sql.replace("@", "b")).columns == {"a", "b"}


SCRIPT = """
    create temp table w as select a + 1 as x, b from s;
    create table mid as select x, b from w;
    create table top as select x as y, b from mid;
    create table aside as select c from u where c > 2;"""


def test_a_target_limits_a_script_to_what_leads_to_it():
    assert effect(compare(SCRIPT, SCRIPT.replace("+ 1", "+ 5"), target="top")) == (False, "y", "")
    assert compare(SCRIPT, SCRIPT.replace("> 2", "> 5"), target="top").nature == "same"
    assert compare(SCRIPT, SCRIPT.replace("> 2", "> 5"), target="aside").rows


def test_an_added_statement():
    difference = compare(SCRIPT, SCRIPT + "delete from top where b = 0", target="top")
    assert (texts(difference), difference.rows) == (["added a statement that deletes from top"], True)


def test_a_changed_function_changes_the_columns_that_call_it():
    sql = "create temp function f(x int64) as (x * @); select f(a) as v, b from t"
    assert effect(compare(sql.replace("@", "2"), sql.replace("@", "3"), "bigquery")) == (False, "v", "")


@pytest.mark.parametrize(
    "after", ["select a from t where (", "select " + "(" * 3000 + "b" + ")" * 3000], ids=["cut", "deep"]
)
def test_what_does_not_parse_is_unknown(after, caplog):
    difference = compare("select a from t", after)
    assert (difference.nature, difference.rows, difference.any_column) == ("unknown", True, True)
    assert "could not be parsed" in difference.edits[0].text
    assert not caplog.records


def test_fragments_are_short_and_printable():
    (text,) = texts(compare("select a from t", f"select a from t where b = '\x1b[2J{'x' * 500}'"))
    assert text.isprintable()
    assert text.endswith("…")
    assert len(text) < 180


def test_a_difference_survives_json():
    difference, adapter = compare("select a, b from t", "select a, c from t where d"), TypeAdapter(Difference)
    assert adapter.validate_json(adapter.dump_json(difference)) == difference
