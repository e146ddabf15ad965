import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlglot
from sqlglot import exp

from citewell.lineage.declarations import Ref
from citewell.lineage.templates.rendering import Package, Renderer
from citewell.lineage.templates.scanning import macros_in, snapshot_names
from citewell.lineage.templates.tokens import code_tokens

DIALECTS = ["", "bigquery", "databricks", "duckdb", "postgres", "redshift", "snowflake", "trino", "tsql"]
ORDERS = Ref("model", "orders")


def renderer(macros="", variables=None, dialect="snowflake", others=()):
    files = macros if isinstance(macros, dict) else {"macros/all.sql": macros}
    return Renderer(Package("shop", files, variables or {}), others, dialect)


def render(text, *args, **kwargs):
    return renderer(*args, **kwargs).render(text, "report")


def flat(text, *args, **kwargs):
    return " ".join(render(text, *args, **kwargs).sql.split())


def names(sql, kind, dialect="snowflake"):
    found = {
        (node.alias if kind is exp.Alias else node.name).lower()
        for node in sqlglot.parse_one(sql, read=dialect).find_all(kind)
    }
    return {name for name in found if not name.startswith("dbt_unknown") and name != "*"}


def test_references_become_placeholders():
    rendered = render(
        "select 1 from {{ ref('Orders') }}, {{ ref('crm', 'leads') }}, {{ ref('plans', v=2) }},"
        " {{ source('app', 'users') }}, {{ this }}"
    )
    assert rendered.relations == {
        "dbt_ref.orders": ORDERS,
        "dbt_ref.crm.leads": Ref("model", "leads", "crm"),
        "dbt_ref.plans_v2": Ref("model", "plans_v2"),
        "dbt_source.app.users": Ref("source", "app.users"),
        "dbt_ref.report": Ref("model", "report"),
    }
    assert set(rendered.refs) == set(rendered.relations.values()) - {Ref("model", "report")}
    assert rendered.is_exact and not rendered.problems


@pytest.mark.parametrize("dialect", DIALECTS)
def test_odd_names_parse_and_stay_apart(dialect):
    odd = ["a-b", "a_b", "a b", "2020", "größe", "order", "select", "from", "table", "values", "join"]
    rendered = render(
        " union all ".join(f"select 1 from {{{{ source('{n}', '{n}') }}}} t" for n in odd), dialect=dialect
    )
    tables = sqlglot.parse_one(rendered.sql, read=dialect).find_all(exp.Table)
    found = {rendered.relations[".".join(part.name for part in table.parts)].name for table in tables}
    assert found == {f"{name}.{name}" for name in odd}


@pytest.mark.parametrize(
    "table",
    [
        " {{ r.database }}.{{ r.schema }}.{{ r.identifier }}",
        " {{ r.include(database=false).render() }}",
        " {{ adapter.get_relation(database=r.database, schema=r.schema, identifier=r.name) }}",
        "{{ r }}",
    ],
)
def test_a_relation_put_together_again_is_the_same_table(table):
    assert flat("{% set r = ref('orders') %}select 1 from" + table) == "select 1 from dbt_ref.orders"


@pytest.mark.parametrize(
    "text",
    [
        "-- depends_on: {{ ref('orders') }}\nselect 1",
        "{{ config(post_hook=[{'sql': \"delete from {{ ref('orders') }}\"}]) }} select 1",
        "select 1 {% if false %} from {{ ref('orders') }} {% endif %}",
        "select 1 from {{ var('table') }} {# {{ ref('old') }} #}",
        "select 1 from {{ latest('ord') }}",
        "select 1 from {{ failing() }}",
        "{% if %} {# {{ ref('old') }} #} from {{ ref( 'orders' ) }} -- ref('prose')",
        "{{ 1 / 0 }} {{ ref('orders') }} {% raw %}{{ ref('old') }}{% endraw %}",
    ],
)
def test_refs_are_found_wherever_dbt_would_find_them(text):
    macros = (
        "{% macro latest(x) %}{{ return(ref(x ~ 'ers')) }}{% endmacro %}"
        "{% macro failing() %}{{ 1 / 0 }}{{ ref('orders') }}{% endmacro %}"
    )
    assert render(text, macros, {"shop": {"table": "{{ ref('orders') }}"}}).refs == (ORDERS,)


def test_a_ref_to_an_unknown_name_is_a_problem_and_no_ref():
    rendered = render("select 1 from {{ ref('orders_' ~ var('region')) }}")
    assert rendered.refs == () and "name of a model" in rendered.problems[0]
    assert names(rendered.sql, exp.Table) == set()


def test_config_is_plain_and_can_be_read_back():
    rendered = render(
        "{{ config({'tags': ('a',)}, unique_key='id', like=ref('orders'), by=log, schema=var('s')) }}"
        "select {{ config.require('unique_key') }}, {{ config.get('other', 2) }}"
    )
    assert rendered.sql == "select id, 2"
    assert json.loads(json.dumps(rendered.config)) == {
        "tags": ["a"], "unique_key": "id", "like": "dbt_ref.orders", "by": "log", "schema": "dbt_unknown_s",
    }  # fmt: skip


def test_incremental_is_the_callers_choice():
    text = "select {{ 1 if is_incremental() else 2 }}"
    assert [renderer().render(text, "m", incremental=flag).sql for flag in (True, False)] == ["select 1", "select 2"]


def test_macros_are_followed_through_dispatch_and_packages():
    files = {
        "a.sql": "{% macro money(x) %}{{ return(adapter.dispatch('money')(x)) }}{% endmacro %}",
        "b.sql": "{% macro default__money(x) %}{{ x }}{% endmacro %}",
        "c.sql": "{% macro postgres__money(x) %}{{ kit.cents(x) }}{% endmacro %}",
    }
    kit = "{% macro cents(x) %}{{ x }} / {{ _unit() }}{% endmacro %}{% macro _unit() %}{{ var('unit') }}{% endmacro %}"
    others = [Package("kit", {"kit.sql": kit}, {"unit": 100})]
    rendered = render("select {{ shop.money('paid') }}", files, dialect="redshift", others=others)
    assert rendered.sql == "select paid / 100"
    assert rendered.macro_files == {"a.sql", "c.sql", "kit.sql"}
    assert rendered.macros == {"money", "postgres__money", "cents", "_unit"}
    assert flat("select {{ money('paid') }}", files) == "select paid"


def test_an_installed_package_replaces_its_stand_in():
    installed = Package("dbt_utils", {"g.sql": "{% macro group_by(n) %}group by all{% endmacro %}"}, {})
    assert flat("{{ dbt_utils.group_by(2) }}") == "group by 1, 2"
    assert flat("{{ dbt_utils.group_by(2) }}", others=[installed]) == "group by all"


def test_a_broken_macro_loses_only_itself():
    macros = (
        "{% macro broken(x) %}{% if 'x %}{% endmacro %} {% macro unclosed() %}"
        "{% test positive(model) %}{{ model }}{% endtest %} {% docs d %}{{ {% enddocs %}"
        "{% materialization m, default %}{% endmaterialization %} {# {% macro old() %}{% endmacro %} #}"
        "{%- macro good() -%} 1 {%- endmacro -%}"
    )
    assert list(macros_in(macros)) == ["broken", "unclosed", "good"]
    assert macros_in(macros)["good"] == "{%- macro good() -%} 1 {%- endmacro -%}"
    rendered = render("select {{ good() }}, {{ broken('paid') }}", macros)
    assert rendered.sql == "select 1, dbt_unknown_broken(paid)"
    assert len(rendered.problems) == 1 and "broken failed" in rendered.problems[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{% for i in range(9) %}{% if i == 1 %}{% continue %}{% elif i == 3 %}{% break %}{% endif %}{{ i }}{% endfor %}", "02"),
        ("{% set n = namespace(all=[]) %}{% for k, v in {'a': 1}.items() %}{% do n.all.append(k ~ v) %}{% endfor %}{{ n.all }}", "['a1']"),
        ("{{ fromjson(tojson({'a': [1]})).a | sum }} {{ zip('ab', [1, 2]) | map('join') | join(',') }} {{ set([2, 1, 2]) }}", "1 a1,b2 [2, 1]"),
        ("{{ '{:>3}|{x}'.format(1, x=2) }} {{ '%02d' % 3 }} {{ '%s' | format(4) }} {{ 1 | as_bool }}", "1|2 03 4 1"),
        ("{{ modules.re.sub('([A-Z])', '_\\\\1', 'aB') }} {{ modules.re.match('a(.+)', 'abc').group(1) }}", "a_B bc"),
        ("{{ (run_started_at - modules.datetime.timedelta(days=1)).strftime('%Y-%m-%d') }}", "2029-12-31"),
        ("{{ target.name }} {{ target.type }} {{ model.name }} {{ execute }} {{ adapter.quote('a') }}", 'prod snowflake report True "a"'),
        ("{% macro m() %}<{{ caller() }}>{% endmacro %}{% call m() %}x{% endcall %}", "<x>"),
        ("{% if false %}{% set x = 1 %}{% endif %}a{{ x }}{{ y | default('b') }}{{ y is defined }}", "abFalse"),
        ("{{ [{'a': 2}, {'a': 1}] | selectattr('a', 'gt', 0) | sort(attribute='a') | map(attribute='a') | list }}", "[1, 2]"),
    ],
)  # fmt: skip
def test_the_context_and_language(text, expected):
    assert flat(text) == expected
    assert render(text).is_exact


@pytest.mark.parametrize("dialect", DIALECTS)
def test_stand_ins_parse_and_read_their_columns(dialect):
    calls = [
        "dbt.dateadd('day', 'c0', 'c1')", "datediff('c2', 'c3', 'month')", "dbt_utils.date_trunc('week', 'c4')",
        "dbt.safe_cast('c5', dbt.type_numeric())", "dbt.concat(['c6', 'c7'])", "dbt.hash('c8')",
        "dbt.listagg('c9', \"'|'\", 'order by c10')", "dbt.split_part('c11', \"'-'\", 1)",
        "dbt_utils.surrogate_key('c12', 'c13')", "dbt_utils.generate_surrogate_key(['c14'])",
        "dbt_utils.safe_add(['c15', 'c16'])", "dbt_utils.safe_divide('c17', 'c18')",
        "dbt_utils.pivot('c19', dbt_utils.get_column_values(ref('orders'), 'kind'), prefix='n_')",
        "dbt.position('c20', 'c21')", "dbt.last_day('c22', 'month')", "dbt_utils.string_literal('text')",
    ]  # fmt: skip
    rendered = render("select " + ", ".join("{{ " + call + " }}" for call in calls), dialect=dialect)
    assert names(rendered.sql, exp.Column, dialect) == {f"c{n}" for n in range(23)}
    assert names(rendered.sql, exp.Alias, dialect) == set()
    assert not rendered.problems and not rendered.macros


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "call",
    [
        "dbt_utils.union_relations([ref('orders'), ref('orders')], exclude=['a'], column_override={'b': 'int'})",
        "dbt_utils.deduplicate(ref('orders'), 'id', 'seen desc')",
        "dbt_utils.unpivot(ref('orders'), exclude=['id'])",
    ],
)
def test_stand_ins_for_whole_queries(call, dialect):
    assert names(render("-- all\n{{- " + call + " }}", dialect=dialect).sql, exp.Table, dialect) == {"orders"}


def test_star_keeps_every_other_column():
    assert flat("{{ dbt_utils.star(ref('orders'), except=['a', 'b'], relation_alias='o') }}") == "o.* exclude (a, b)"


@pytest.mark.parametrize(
    "text",
    [
        "select {{ kit.m('a', ['b'], 'day', package_name='kit') }} as x from {{ ref('orders') }}",
        "{{ m(ref('orders'), 'a', columns=['b']) }}",
        "with x as ({{ m(ref('orders'), 'a') }}) select b from dbt_ref.orders",
        "with x as (select a from {{ ref('orders') }}) {{ m('b') }}",
        "with {{ m(ref('orders'), 'a') }} select b from dbt_ref.orders",
        "select b from dbt_ref.orders union all {{ m(ref('orders'), 'a') }}",
        "select b from {{ m(ref('orders'), 'a') }} t",
        "select a {{ m('b') }} from {{ ref('orders') }}",
        "select *, {{ m('a') }} b as x from {{ ref('orders') }}",
        "select a from {{ ref('orders') }} {{ m('b') }}",
        "select 1 from {{ ref('orders') }} where a in {{ m() }} {{ m('b') }} order by 1",
        "select sum(1) over (partition by a {{ m('b') }} order by 1) from {{ ref('orders') }}",
        "{{ m() }} select a, b from {{ ref('orders') }}",
        "select {{ outer(m('a'), 'b', 'not sql at all', \"it's\") }} from {{ ref('orders') }}",
    ],
)
def test_an_unknown_macro_parses_and_shows_what_it_was_given(text):
    rendered = render(text)
    assert names(rendered.sql, exp.Column) == {"a", "b"}
    assert names(rendered.sql, exp.Table) == {"orders"}
    assert not rendered.is_exact and "is not in the project" in rendered.problems[0]


@pytest.mark.parametrize(
    "text", ["select {{ m(n=X) }}", "select '{{ m([X]) }}'", "{{ m({'a': X}) }}", "select {{ var('v') * X }}"]
)
def test_unknown_values_differ_with_their_arguments(text):
    assert render(text.replace("X", "1")).sql != render(text.replace("X", "2")).sql


def test_lists_from_the_warehouse_have_one_item():
    rendered = render(
        "{% call statement('s', fetch_result=true) %}select k from {{ ref('kinds') }}{% endcall %}"
        "select {% for c in adapter.get_columns_in_relation(this) %}{{ c.name | upper }} as old_{{ c.name }},{% endfor %}"
        "{% for v in run_query('q').columns[0].values() %} sum(paid) as paid_{{ v }},{% endfor %}"
        "{% for row in load_result('s')['data'] %} '{{ row[0] }}'{% endfor %} from {{ ref('orders') }}"
    )
    assert len(sqlglot.parse_one(rendered.sql).selects) == 3
    assert names(rendered.sql, exp.Column) == {"paid"} and names(rendered.sql, exp.Alias) == set()
    assert rendered.refs == (Ref("model", "kinds"), ORDERS) and not rendered.is_exact
    assert "table's columns" in rendered.problems[0]


def test_a_number_from_the_warehouse_counts_as_one():
    assert flat("{% set n = run_query('q')[0][0] | int %}{{ n > 0 }} {{ n <= 2 }} {{ n >= 2 }}") == "True True False"


def test_airflow_values_are_problems_only_where_they_could_hide_something():
    rendered = render(
        "select a from t where d between '{{ macros.ds_add(ds, -7) }}' and '{{ ds }}' limit {{ var.value.n }}"
    )
    assert names(rendered.sql, exp.Column) == {"a", "d"} and not rendered.problems and not rendered.is_exact
    assert "table's name depends on params.schema" in render("select a from {{ params.schema }}.t").problems[0]
    assert "branch depends on params.all" in render("select a {% if params.all %}, b{% endif %}").problems[0]


@pytest.mark.parametrize("tag", ["include 'x.sql'", "import 'x.sql' as x", "from 'x.sql' import y", "extends 'x.sql'"])
def test_other_files_are_never_read(tag):
    rendered = render("{% " + tag + " %}select 1")
    assert rendered.sql == "select 1" and "x.sql" in rendered.problems[0]


def test_a_model_that_is_switched_off_shows_its_sql_when_on():
    rendered = render("{{ config(enabled=var('on', false)) }}{% if var('on', false) %}select 1{% endif %}")
    assert (rendered.sql, rendered.config, rendered.is_exact) == ("select 1", {"enabled": False}, False)
    assert "no SQL" in render("{% if false %}select 1{% endif %} -- none").problems[0]


def test_sql_stays_on_its_line():
    text = "{{ config(\n  a=1\n) }}\n{# one\ntwo #}\nselect 1\n{% if false %}\n, 2\n{% endif %}\nfrom t"
    lines = render(text).sql.splitlines()
    assert (lines[5], lines[9]) == ("select 1", "from t")


def test_snapshots_render_one_at_a_time():
    text = "{% snapshot a %}select 1 from {{ ref('x') }}{% endsnapshot %}\n{% snapshot b %}select {{ ref('orders') }}{% endsnapshot %}"
    assert snapshot_names(text) == ["a", "b"]
    rendered = renderer().render(text, "b")
    assert (rendered.sql, rendered.refs) == ("\nselect dbt_ref.orders", (ORDERS,))


def test_values_and_the_environment(monkeypatch):
    monkeypatch.setenv("SHOP_SCHEMA", "real")
    value = renderer(variables={"schema": "top", "shop": {"schema": "scoped"}}).value
    assert [value("{{ var('schema') }}"), value("{{ env_var('SHOP_SCHEMA', 'raw') }}"), value("x")] == [
        "scoped",
        "raw",
        "x",
    ]
    assert {
        value(text) for text in ("a_{{ env_var('SHOP_SCHEMA') }}", "{{ target.database }}", "{{ 1 +", "{{ m() }}")
    } == {""}


def test_renderings_share_nothing():
    shared = renderer(
        "{% macro m() %}{% do var('l').append(model.name) %}{{ ref(var('l') | join) }}{% endmacro %}", {"l": []}
    )
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda n: shared.render("{{ m() }}", f"m{n}").sql, range(100)))
    assert found == [f"dbt_ref.m{n}" for n in range(100)]


@pytest.mark.parametrize(
    "expression",
    [
        "''.__class__", "ref.__globals__", "this['__init__']", "this._parts", "ref._function", "self._TemplateReference__context",
        "'{0.__class__}'.format(1)", "[1] | map(attribute='__class__') | list", "'' | attr('__class__')", "namespace().__class__",
        "lipsum.__globals__", "dict.mro()", "modules.os.environ", "modules.re.sys", "var('x').gaps", "[ref, ''.join, [1] | select]",
        "run_started_at.tzinfo", "{}.items()", "range(3) | reverse", "[1, 2] | random",
    ],
)  # fmt: skip
def test_python_is_out_of_reach(expression):
    sql = render("{{ " + expression + " }}").sql
    assert not any(sign in sql for sign in ("<", " at 0x", "{'", "UTC"))


DOUBLE = "{%% set n = namespace(x=%s) %%}{%% for _ in range(99) %%}{%% set n.x = %s %%}{%% endfor %%}"
SHARED = "{% set top = [] %}{% set n = namespace(x=top) %}{% for _ in range(99) %}{% set y = [] %}{% do n.x.extend([y, y]) %}{% set n.x = y %}{% endfor %}"
BIG = "{% set s = 'a' * 100000 %}"


@pytest.mark.parametrize(
    "text",
    [
        "{{ range(10 ** 12) | length }}",
        "{% set r = range(999) %}{% for a in r %}{% for b in r %}{% for c in r %}{% endfor %}{% endfor %}{% endfor %}",
        BIG + "{% for a in s %}{% for b in s if false %}{% endfor %}{% endfor %}",
        "{% set l = [1] %}{% for a in l %}{% do l.append(a) %}{% endfor %}",
        "{% for a in [1] recursive %}{{ loop([1, 1]) }}{% endfor %}",
        "{% for a in range(99999) %}" + "x" * 9999 + "{% endfor %}",
        "{{ 9 ** (9 ** 9) }}", "{{ 'a' * 10 ** 10 }}", "{{ 10 ** 10 * [0] }}",
        DOUBLE % ("'a'", "n.x ~ n.x"), DOUBLE % ("[1]", "n.x + n.x"), DOUBLE % ("1", "(n.x, n.x)"), DOUBLE % ("3", "n.x * n.x"),
        DOUBLE % ("1", "m(n.x, n.x)") + "select {{ n.x }}",
        "{% set l = [1] %}{% for _ in range(99) %}{% do l.extend(l) %}{% endfor %}",
        SHARED + "{{ top }}", SHARED + "{{ top == top[0] }}", SHARED + "{{ config(a=top) }}",
        "{{ 'a' | center(10 ** 10) }}", "{{ 'a'.ljust(10 ** 10) }}", "{{ 'a\nb' | indent(10 ** 10) }}",
        "{{ '%9999999999s' % 'a' }}", "{{ '%*s' % (10 ** 10, 'a') }}", "{{ '%.999999999f' | format(1) }}",
        "{{ '%9999999999d' is odd }}", "{{ '{:9999999999}'.format(1) }}", "{{ '{:{}}'.format(1, 10 ** 10) }}",
        "{{ [1] | batch(10 ** 10, 0) }}", "{{ [1] | slice(10 ** 10) }}", "{{ 1 | round(10 ** 10, 'ceil') }}",
        BIG + "{{ s.replace('', s) }}", BIG + "{{ s | replace('a', s) }}", BIG + "{{ s.join(s) }}", BIG + "{{ s | join(s) }}",
        BIG + "{{ ('{0}' * 99999).format(s) }}", BIG + "{{ modules.re.sub('a', s, s) }}", BIG + "{{ modules.itertools.product(s, s) }}",
        "{{ modules.re.match('(a+)+$', 'a' * 99 ~ 'b') }}", "{{ modules.re.match('a*' * 20 ~ 'b', 'a' * 99) }}",
        "{{ endless(1) }}", "{{ wide(40) }}", "{{ var('loop') }}", "{% set t = '{{ render(\"{{ var(1) }}\") }}' %}{{ render(t) }}",
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
    ],
    ids=lambda text: text[-50:],
)  # fmt: skip
def test_runaway_templates_end_as_a_problem(text):
    macros = (
        "{% macro endless(n) %}{{ endless(n + 1) }}{% endmacro %}"
        "{% macro wide(n) %}{% if n %}{{ wide(n - 1) }}{{ wide(n - 1) }}{% endif %}{% endmacro %}"
    )
    rendered = render(text, macros, {"loop": "{{ var('loop') }}", "1": "{{ render('{{ var(1) }}') }}"})
    assert rendered.sql == "" and not rendered.is_exact
    assert any(cause in rendered.problems[-1] for cause in ("too ", "without end", "width")), rendered.problems


def test_memory_is_bounded_when_each_value_is_small():
    tracemalloc.start()
    try:
        rendered = render("{% set l = [] %}{% for i in range(9999) %}{% do l.append('a' * 400000 ~ i) %}{% endfor %}")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "too much text" in rendered.problems[0] and peak < 50_000_000


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "SELECT a+1 FROM {{ref('x')}} -- it's a note",
            'select a + 1 /* why */\nfrom {{- ref( "x" ) -}} {# {{ old }} #}',
        ),
        ("{% if a %} {{ {'k': {'j': 1}} }}", "{%- if a -%}{{ {'k': {'j': 1} } }}"),
        ("select 1 -- {{ note }}", "select 1"),
        ("{% if {{ broken  'x'", "{% if {{ broken 'x'"),
    ],
)
def test_layout_and_comments_are_not_code(one, other):
    assert code_tokens(one) == code_tokens(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("select 'Paid'", "select 'paid'"),
        ("select 'a  b'", "select 'a b'"),
        ("select '-- a'", "select '-- b'"),
        ("select '{{ var('x') }} A'", "select '{{ var('x') }} a'"),
        ("{{ m('A') }}", "{{ m('a') }}"),
        ("{{ m('--') }} a", "{{ m('--') }} b"),
        ("select a b", "select ab"),
        ("-- depends_on: {{ ref('a') }}", "-- depends_on: {{ ref('b') }}"),
        ("-- {{ ref('a') }}", "{{ ref('a') }}"),
        ("{% raw %}{# a #}{% endraw %}", "{% raw %}{# b #}{% endraw %}"),
    ],
)
def test_a_change_of_meaning_changes_the_tokens(one, other):
    assert code_tokens(one) != code_tokens(other)
