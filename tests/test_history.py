import json
import shutil
from datetime import UTC, date, datetime

import pytest

from citewell import CitewellError
from citewell.core.access import OWNER, principal_named
from citewell.lineage.walk import DIRECTIONS
from tests.support.repository import SHOP

NOW = datetime(2026, 3, 12, 9, tzinfo=UTC)
FILTER = {"models/orders.sql": ("}}\n", "}}\nwhere status <> 'refunded'\n")}


@pytest.fixture
def explain(citewell, repository):
    def run(metric="revenue", when="2026-03-10", reader=None, path=None):
        citewell.ingest(path or repository.path, wait=False)
        return citewell._workspace.lineage.explain(principal_named(reader), metric, when, NOW)

    return run


def said(report, aspect):
    return " ".join(point.quote for point in report.points if point.aspect == aspect)


def test_changes_rank_by_what_they_did_and_not_by_date(shop, explain):
    cause = shop.commit("2026-03-07", "PAY-12: no refunds (#7)", FILTER, author="Grace")
    other_column = shop.commit("2026-03-09T10:00:00Z", "Fees", {"models/stg_orders.sql": ("fee,", "fee * 2 as fee,")})
    shop.commit("2026-03-09T11:00:00Z", "Tidy", {"models/revenue.sql": ("select day,", "SELECT\n  day,")})
    shop.commit("2026-03-09T12:00:00Z", "Explain", {"models/orders.sql": ("select", "-- one row an order\nselect")})
    shop.commit("2026-03-09T13:00:00Z", "People", {"models/people.sql": ("name", "upper(name) as name")})
    shop.commit("2026-03-11", "Too late", {"models/orders.sql": ("'refunded'", "'void'")})
    report = explain("revenue.total")
    assert [(change.commit, change.reaches) for change in report.changes] == [(cause, True), (other_column, False)]
    first = report.changes[0]
    assert (first.table, first.job, first.date, first.author) == ("orders", "orders", "2026-03-07", "Grace")
    assert (first.summary, first.tickets, first.pull_requests) == (
        "added filter status <> 'refunded'",
        ("PAY-12",),
        ("#7",),
    )
    assert "+where status <> 'refunded'" in first.diff
    assert [(table.table, table.hops) for table in report.impact] == [("revenue", 1)]
    assert all(words in said(report, "ruled_out") for words in ("only formatting", "only comments", "cannot reach"))
    assert explain("orders.fee", "2026-03-09").changes[0].commit in (cause, other_column)
    assert report.problems == ()


def test_a_drop_is_laid_to_an_added_filter_before_a_removed_one(shop, explain):
    shop.commit("2026-02-01", "Old", {"models/stg_orders.sql": ("}}\n", "}} where id > 5\n")})
    added = shop.commit("2026-03-09T10:00:00Z", "Add", FILTER)
    removed = shop.commit("2026-03-09T09:00:00Z", "Remove", {"models/stg_orders.sql": (" where id > 5", "")})
    assert explain("Why did revenue.total drop?").changes[0].commit == added
    assert explain("Why did revenue.total jump?").changes[0].commit == removed


def test_when_no_code_changed_no_commit_is_offered(shop, explain):
    shop.commit("2026-03-09", "People", {"models/people.sql": ("name", "upper(name) as name")})
    shop.commit("2026-03-09", "Fees", {"models/stg_orders.sql": ("fee,", "fee * 2 as fee,")})
    report = explain("revenue.total")
    assert (report.changes, report.impact, report.problems) == ((), (), ())
    assert "No code change that can affect revenue.total" in said(report, "no_cause")


def test_a_macro_changes_only_the_models_that_use_it(shop, explain):
    macros = "{% macro net(c) %}{{ c }} * 0.8{% endmacro %}\n{% macro loud(c) %}upper({{ c }}){% endmacro %}"
    shop.commit(
        "2026-02-01",
        "Macros",
        {"macros/m.sql": macros, "models/orders.sql": ("id, amount", "id, {{ net('amount') }} as amount")},
    )
    cause = shop.commit("2026-03-08", "Rate", {"macros/m.sql": ("0.8", "0.75")})
    shop.commit("2026-03-09", "Other macro", {"macros/m.sql": ("upper", "lower")})
    (change,) = explain().changes
    assert (change.commit, change.table, change.columns) == (cause, "orders", ("amount",))
    assert "0.75" in change.summary
    assert change.summary.endswith("(through the macro net)")


def test_a_variable_and_a_seed_change_their_models(shop, explain):
    model = "select o.id, amount * rate as amount, day from {{ ref('stg_orders') }} o join {{ ref('rates') }} r on r.code = o.status where day > {{ var('start') }}"
    shop.commit(
        "2026-02-01",
        "Rates",
        {
            "seeds/rates.csv": "code,rate\nEUR,0.85\n",
            "dbt_project.yml": ("profile", "vars: {start: 5}\nprofile"),
            "models/orders.sql": model,
        },
    )
    shop.commit("2026-03-08", "Euro", {"seeds/rates.csv": ("0.85", "0.95")})
    shop.commit("2026-03-09", "Start", {"dbt_project.yml": ("5", "9")})
    assert {change.table: change.summary for change in explain("revenue.total").changes} == {
        "rates": "changed rate of 'EUR' from '0.85' to '0.95'",
        "orders": "changed filter day > 5 to day > 9 (through dbt_project.yml)",
    }


def test_the_date_that_stands_in_for_a_run_is_never_quoted(shop, explain):
    shop.commit(
        "2026-03-09", "This year", {"models/orders.sql": ("}}\n", "}} where year(day) = {{ run_started_at.year }}")}
    )
    (change,) = explain().changes
    assert "template code" in change.summary
    assert "20" not in change.summary


def test_a_rename_is_no_cause_and_history_follows_it(shop, explain, citewell):
    cause = shop.commit("2026-03-08", "Filter", FILTER)
    text = (shop.path / "models/orders.sql").read_text()
    shop.commit(
        "2026-03-09",
        "Rename",
        {"models/orders.sql": None, "models/marts/sales.sql": text, "models/revenue.sql": ("'orders'", "'sales'")},
    )
    report = explain()
    assert [(change.commit, change.table) for change in report.changes] == [(cause, "sales")]
    assert [table.table for table in report.impact] == ["revenue"]
    assert "renamed orders to sales" in said(report, "ruled_out")
    assert explain("sales", "2026-03-08").changes[0].commit == cause
    assert citewell.lineage("sales", at="2026-02-01")["tables"][0]["table"] == "orders"


def test_a_branch_counts_when_it_is_merged(shop, explain):
    shop.git("switch", "--quiet", "-c", "pay-31_refunds")
    shop.commit("2026-02-01", "Fix UTF-8, see FIN-7", FILTER, author="Grace")
    assert explain(when="2026-02-01").changes == ()
    shop.git("switch", "--quiet", "main")
    shop.git(
        "merge",
        "--no-ff",
        "-m",
        "Merge pull request #9 from team/pay-31_refunds",
        "pay-31_refunds",
        when="2026-03-09T10:00:00Z",
    )
    (change,) = explain().changes
    assert (change.commit, change.author) == (shop.git("rev-parse", "HEAD"), "Grace")
    assert (change.tickets, change.pull_requests) == (("PAY-31", "FIN-7"), ("#9",))


def test_plain_sql_in_a_part_of_a_repository(repository, explain):
    script = (
        "insert into mart.sales select id, amount from raw.sales;\ninsert into mart.other select id from raw.other;\n"
    )
    repository.commit(
        "2026-01-05",
        "Start",
        {
            "etl/load.sql": script,
            "etl/report.sql": "create view report as select sum(amount) as total from mart.sales",
            "app/x.sql": "select 1",
        },
    )
    cause = repository.commit("2026-03-08", "Small", {"etl/load.sql": ("raw.sales", "raw.sales where amount > 10")})
    repository.commit(
        "2026-03-09", "Other", {"etl/load.sql": ("raw.other", "raw.other where id > 1"), "app/x.sql": "select 2"}
    )
    changes = explain("report", path=repository.path / "etl").changes
    assert [(c.commit, c.table, c.job) for c in changes] == [(cause, "mart.sales", "etl/load.sql")]


def test_lineage_and_definitions_as_they_were(shop, citewell):
    shop.commit(
        "2026-02-01",
        "Terms",
        {"glossary.yml": "terms:\n  - {term: Sales, definition: All orders., columns: [orders.amount]}\n"},
    )
    shop.commit(
        "2026-03-09",
        "Direct",
        {"models/revenue.sql": ("'orders'", "'stg_orders'"), "glossary.yml": ("All", "Paid"), **FILTER},
    )
    citewell.ingest(shop.path, wait=False)
    then = citewell.lineage("orders", direction="downstream", at=date(2026, 3, 8))
    assert [edge["to"] for edge in then["edges"]] == ["revenue"]
    assert then["definitions"][0]["text"] == SHOP["models/orders.sql"]
    assert then["terms"] == [{"term": "Sales", "definition": "All orders."}]
    assert citewell.lineage("orders", direction="downstream", at="2026-03-09")["edges"] == []
    with pytest.raises(CitewellError, match="is known on Monday 1 December 2025"):
        citewell.lineage("orders", at="2025-12-01")


def test_a_glossary_with_no_history_is_not_shown_as_the_past(shop, citewell, write):
    citewell.ingest(
        shop.path, write({"glossary.csv": "term,definition,columns\nSales,All orders.,orders.amount"}), wait=False
    )
    then = citewell.lineage("orders", at="2026-02-01")
    assert then["terms"] == []
    assert "no git history" in then["unresolved"][0]["reason"]


def test_later_ingests_read_only_new_commits_and_survive_a_rewrite(shop, citewell, explain):
    assert citewell.ingest(shop.path, wait=False).lineage.new_commits == 1
    assert citewell.ingest(shop.path, wait=False).lineage.new_commits == 0
    dropped = shop.commit("2026-03-09", "Filter", FILTER)
    counts = citewell.ingest(shop.path, wait=False).lineage
    assert (counts.new_commits, counts.commits) == (1, 2)
    assert "Filter" in citewell.get(dropped[:8]).text
    shop.git("reset", "--hard", "HEAD~1")
    assert explain().changes == ()
    with pytest.raises(CitewellError, match="No document"):
        citewell.get(dropped)


def test_a_shallow_clone_is_reported_until_it_is_deepened(shop, citewell, explain, tmp_path):
    cause = shop.commit("2026-03-08", "Filter", FILTER)
    shop.commit("2026-03-09", "People", {"models/people.sql": ("name", "upper(name) as name")})
    shop.git("clone", "--quiet", "--depth=1", shop.path.as_uri(), clone := tmp_path / "clone")
    assert "shallow clone" in citewell.ingest(clone, wait=False).notes[0]
    report = explain(path=clone)
    assert report.changes == ()
    assert "shallow clone" in report.problems[0]
    assert "No code change" not in said(report, "no_cause")
    shop.git("-C", clone, "fetch", "--quiet", "--unshallow")
    assert [change.commit for change in explain(path=clone).changes] == [cause]


def test_no_history_is_not_no_change(shop, explain):
    shutil.rmtree(shop.path / ".git")
    report = explain()
    assert "is unknown" in said(report, "no_cause")
    assert "No git history" in report.problems[0]


def test_a_committed_model_is_read_although_a_gitignore_covers_it(shop, citewell):
    shop.commit(
        "2026-02-01",
        "Downloads",
        {
            ".gitignore": "downloads/\n",
            "models/downloads/hits.sql": "select id from {{ ref('orders') }}",
            "models/downloads/notes.md": "# Notes",
        },
    )
    (shop.path / "models/downloads/scratch.sql").write_text("select id from {{ ref('orders') }}")
    assert citewell.ingest(shop.path, wait=False).added == len(SHOP) + 1
    assert {edge["to"] for edge in citewell.lineage("orders", direction="downstream")["edges"]} == {"hits", "revenue"}


def test_a_repository_cannot_make_git_run_its_programs(shop, explain, tmp_path):
    shop.commit("2026-03-09", "Filter", {**FILTER, ".gitattributes": "*.sql diff=own filter=own"})
    for key in ("core.fsmonitor", "diff.external", "diff.own.textconv", "filter.own.clean", "core.pager"):
        shop.git("config", key, f"touch {tmp_path / 'ran'};")
    assert len(explain().changes) == 1
    assert not (tmp_path / "ran").exists()


def test_readers_apply_to_commits(shop, citewell, explain):
    shop.commit("2026-02-01", "Early", {"models/pay.sql": "select id, amount as salary from {{ ref('orders') }}"})
    shop.git("mv", "models/pay.sql", "models/pay2.sql")
    secret = shop.commit(
        "2026-02-02",
        "Hide",
        {"models/hr/pay.sql": (shop.path / "models/pay2.sql").read_text(), "models/pay2.sql": None},
    )
    mixed = shop.commit("2026-03-09", "HR-1: cut salaries", {**FILTER, "models/hr/pay.sql": ("amount", "amount / 2")})
    citewell.ingest(shop.path / "models/hr", readers=["hr"], wait=False)
    report = explain(reader="bob")
    assert [change.commit for change in report.changes] == [mixed]
    seen = (
        report.model_dump_json()
        + citewell.get(mixed, reader="bob").text
        + json.dumps(citewell.lineage(at="2026-02-01", reader="bob"))
    )
    assert not any(word in seen for word in ("salar", "HR-1", "pay"))
    with pytest.raises(CitewellError, match="No document"):
        citewell.get(secret, reader="bob")
    assert explain(reader="eve,hr").changes[0].tickets == ("HR-1",)


def test_only_a_pushed_commit_is_cited_by_its_web_page(shop, explain):
    pushed = shop.commit("2026-03-08", "Filter", FILTER)
    shop.git("remote", "add", "origin", "https://someone:hunter2@github.com/team/shop.git")
    shop.git("update-ref", "refs/remotes/origin/main", pushed)
    local = shop.commit("2026-03-09", "Double", {"models/stg_orders.sql": ("amount,", "amount * 2 as amount,")})
    assert {change.commit: change.uri for change in explain().changes} == {
        pushed: f"https://github.com/team/shop/commit/{pushed}",
        local: f"{(shop.path / 'models/stg_orders.sql').as_uri()}#commit={local}",
    }


@pytest.mark.parametrize(
    ("question", "reading"),
    [
        ("Why did the total in revenue fall?", "the column revenue.total"),
        ("Why did takings fall?", "the glossary term Sales, in the column revenue.total"),
        ("What happened to `STG_ORDERS`?", "the table stg_orders"),
        ("Why do takings (Sales) keep falling sharply?", "the glossary term Sales, in the column revenue.total"),
        ("Why did people change?", "the table people"),
        ("Why did the revenue policy change?", None),
        ("Why did fct_nothing change in revenue?", None),
    ],
)
def test_how_a_metric_is_read(shop, explain, question, reading):
    shop.commit(
        "2026-02-01",
        "Terms",
        {
            "glossary.yml": "terms:\n  - {term: Sales, synonyms: [takings], definition: Sold., columns: [revenue.total]}\n"
        },
    )
    report = explain(question)
    assert f"was read as {reading}," in said(report, "reading") if reading else not report.points


def test_a_file_moved_out_of_sight_takes_its_past_along_before_the_move_is_committed(shop, citewell):
    shop.commit(
        "2026-02-01",
        "Plans",
        {"models/layoffs.sql": "select id from {{ ref('people') }}", "models/hr/a.sql": "select 1"},
    )
    shop.git("worktree", "add", "--quiet", "trees/other")
    shop.git("mv", "models/layoffs.sql", "models/hr/")
    citewell.ingest(shop.path / "models/hr", readers=["hr"], wait=False)
    assert "another work tree" in citewell.ingest(shop.path, wait=False).skipped[0].reason
    assert "layoffs" in json.dumps(citewell.lineage(at="2026-03-01"))
    assert not any("layoffs" in json.dumps(citewell.lineage(at=at, reader="bob")) for at in (None, "2026-03-01"))


def test_from_a_feature_branch_the_newer_of_the_two_mains_is_read(shop, explain):
    shop.git("switch", "--quiet", "-c", "feature")
    cause = shop.commit("2026-03-09", "Filter", FILTER)
    shop.git("update-ref", "refs/remotes/origin/main", cause)
    assert [change.commit for change in explain().changes] == [cause]


def test_a_setting_in_a_properties_file_is_a_change_and_a_description_is_not(shop, explain):
    shop.commit(
        "2026-03-08",
        "Incremental",
        {"models/o.yml": "version: 2\nmodels:\n  - {name: orders, config: {materialized: incremental}}"},
    )
    shop.commit("2026-03-09", "Describe", {"models/o.yml": ("orders,", "orders, description: Sales,")})
    assert [change.summary for change in explain().changes] == [
        "changed the setting materialized from none to incremental (through o.yml)"
    ]


def test_a_commit_that_was_reverted_the_same_day_is_no_cause(shop, explain):
    cause = shop.commit("2026-03-08", "Halve", {"models/stg_orders.sql": ("amount,", "amount / 2 as amount,")})
    shop.commit("2026-03-09T09:00:00Z", "Filter", FILTER)
    shop.git("revert", "--no-edit", "HEAD", when="2026-03-09T09:20:00Z")
    report = explain("Why did revenue.total drop?")
    assert [change.commit for change in report.changes] == [cause]
    assert "was reverted by" in said(report, "ruled_out")


def test_a_new_column_or_a_tag_makes_no_number_fall(shop, explain):
    cause = shop.commit("2026-03-05", "Filter", FILTER)
    shop.commit("2026-03-09", "Column", {"models/orders.sql": ("id,", "id, 1 as one,")})
    shop.commit("2026-03-10", "Tag", {"models/stg_orders.sql": ("select", "{{ config(tags=['nightly']) }} select")})
    assert explain("Why did orders drop?").changes[0].commit == cause
    assert [change.reaches for change in explain("revenue.total").changes] == [True, False, False]


VIEW = "create or replace view pay as select mart.net(a) as a from t"


@pytest.mark.parametrize(
    ("metric", "files", "summary"),
    [
        ("pay", {"sql/f.sql": ("0.9", "0.5")}, "changed the function mart.net (0.9 to 0.5), which it calls"),
        ("pay", {"sql/v2.sql": VIEW + " where a > 1"}, "added filter a > 1"),
        ("pay", {"sql/wipe.sql": "truncate table t"}, "added the script that builds it"),
        ("hooked", {"models/hooked.sql": ("< 5", "< 9")}, "changed the setting post_hook (5 to 9)"),
        ("keys", {"packages.yml": ("1.0.0", "1.3.0")}, "changed dbt_utils from 1.0.0 to 1.3.0, and it uses its macros"),
        (
            "Sales",
            {"glossary.yml": ("day}", "day, filter: n > 5}")},
            "changed the definition of Sales from sum(total) over revenue by day to sum(total) over revenue where n > 5 by day",
        ),
    ],
)
def test_changes_outside_a_table_s_own_file(shop, explain, metric, files, summary):
    start = {
        "sql/f.sql": "create function mart.net(x numeric) returns numeric as $$ select x * 0.9 $$ language sql",
        "sql/v1.sql": VIEW,
        "models/hooked.sql": "{{ config(post_hook='delete from t where "
        + "a > 0 and " * 10
        + "a < 5') }} select 1 as a",
        "packages.yml": "packages:\n  - {package: dbt-labs/dbt_utils, version: 1.0.0}",
        "models/keys.sql": "select {{ dbt_utils.generate_surrogate_key(['id']) }} as k from {{ ref('orders') }}",
        "glossary.yml": "terms:\n  - {term: Sales, definition: Sold., measure: sum(total), table: revenue, time_column: day}",
    }
    shop.commit("2026-02-01", "More", start)
    shop.commit("2026-03-09", "Edit", files)
    assert [change.summary for change in explain(metric).changes] == [summary]


def test_commits_that_were_not_ingested_and_hidden_macros_are_not_no_change(shop, citewell, explain):
    shop.commit(
        "2026-02-01",
        "Bonus",
        {"macros/hr/m.sql": "{% macro bonus() %}2{% endmacro %}", "models/people.sql": ("id,", "{{ bonus() }} as id,")},
    )
    citewell.ingest(shop.path / "macros/hr", readers=["hr"], wait=False)
    assert "bonus" in explain("people", reader="bob").problems[0]
    assert explain().problems == ()
    shop.commit("2026-03-09", "Filter", FILTER)
    report = citewell._workspace.lineage.explain(principal_named(None), "revenue", "2026-03-10", NOW)
    (problem,) = report.problems
    assert "were not ingested" in problem
    assert "not every commit" in said(report, "no_cause")


def test_a_file_upstream_with_no_history_is_not_unchanged(shop, citewell, explain, write):
    citewell.ingest(write({"load.sql": "insert into raw.orders select * from feed"}), wait=False)
    report = explain()
    assert "load.sql" in report.problems[0]
    assert said(report, "no_cause").endswith("but some of the files behind it have no history.")


def test_with_no_cause_the_list_downstream_still_says_what_it_may_lack(shop, explain):
    shop.commit("2026-02-01", "Export", {"export.sql": "execute immediate 'insert into x select * from ' || 'revenue'"})
    assert "may be incomplete. repo/export.sql" in said(explain("orders"), "impact")


def test_removing_a_macro_that_overrode_another_is_a_change(shop, explain):
    macros = {
        "macros/net.sql": "{% macro net(c) %}{{ adapter.dispatch('net')(c) }}{% endmacro %}\n"
        "{% macro default__net(c) %}{{ c }} * 0.8{% endmacro %}",
        "macros/duckdb.sql": "{% macro duckdb__net(c) %}{{ c }} * 0.9{% endmacro %}",
    }
    shop.commit("2026-02-01", "Net", {**macros, "models/orders.sql": ("amount", "{{ net('amount') }} as amount")})
    cause = shop.commit("2026-03-09", "Tidy", {"macros/duckdb.sql": None})
    assert [(change.commit, change.summary) for change in explain().changes] == [
        (cause, "changed amount from amount * 0.9 to amount * 0.8 (through duckdb.sql)")
    ]


def test_the_past_of_a_table_that_is_gone_is_cited_by_something_that_opens(shop, citewell):
    renamed = {"models/orders.sql": None, "models/sales.sql": SHOP["models/orders.sql"]}
    removal = shop.commit("2026-03-09", "Tidy", {**renamed, "models/revenue.sql": None, "models/people.sql": None})
    citewell.ingest(shop.path, wait=False)
    for name, document in {"sales": "table://sales", "people": removal, "stg_orders": "table://stg_orders"}.items():
        _, report = citewell._workspace.lineage.around(OWNER, name, "", DIRECTIONS, None, "2026-02-01", NOW)
        assert citewell.get(report.hits[0].document_id).id == document


def test_former_names_dashboards_two_metrics_and_the_last_change(shop, explain):
    exposure = "exposures:\n  - {name: ops, label: Ops Board, depends_on: [\"ref('revenue')\"]}"
    shop.commit("2026-02-01", "Add", {"models/old_report.sql": "select 1 as a", "models/e.yml": exposure})
    cause = shop.commit("2026-02-10", "Filter", FILTER)
    staging = {"models/stg_orders.sql": None, "models/base.sql": SHOP["models/stg_orders.sql"]}
    shop.commit(
        "2026-02-20",
        "Tidy",
        {"models/old_report.sql": None, **staging, "models/e.yml": ("ops,", "ops, type: dashboard,")},
    )
    assert "was removed on Friday 20 February 2026" in said(explain("What happened to old_report?"), "reading")
    assert "the table base," in said(explain("base"), "reading")
    assert explain("Why did the Ops Board change?", "2026-02-10").changes[0].commit == cause
    assert explain("When did `orders` last change?", "").changes[0].commit == cause
    assert "Ask separately about" in explain("Why did revenue and people drop?").problems[0]


def test_when_a_column_was_added_is_answered_by_its_commit_and_never_by_todays_code(shop, citewell):
    added = shop.commit("2026-02-03", "Average", {"models/revenue.sql": ("as n ", "as n, avg(fee) as mean_fee ")})
    shop.commit("2026-02-20", "Use amounts", {"models/revenue.sql": ("avg(fee)", "avg(amount)")})
    shop.commit("2026-02-21", "Copy", {"models/daily_copy.sql": "select * from {{ ref('revenue') }}"})
    citewell.ingest(shop.path, wait=False)
    answer = citewell.ask("When was the mean_fee column added to revenue?", now=NOW)
    assert answer.changes[0]["commit"] == added and "3 February 2026" in answer.claims[1].text
    assert not citewell.ask("When was daily_copy.mean_fee added?", now=NOW).claims
