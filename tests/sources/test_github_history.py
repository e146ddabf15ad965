"""Lineage and its history, read with no checkout."""
# ruff: noqa: F811

import math
from datetime import UTC, datetime, timedelta

import pytest

from citewell import Citewell
from citewell.app.demo import prepare_demo
from citewell.core.access import OWNER, principal_named
from tests.sources.contract import ANA, CY
from tests.sources.fakes.github_repo import LINK
from tests.sources.fakes.github_stage import calls, github, repo  # noqa: F401
from tests.sources.fakes.service import Reply

NOW = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)
ORDERS = "models/orders.sql"
PROJECT = {
    "dbt_project.yml": "name: shop\n",
    ORDERS: "select id, amount from raw.orders",
    "models/revenue.sql": "select sum(amount) as total from {{ ref('orders') }}",
}
FILTERED = {ORDERS: "select id, amount from raw.orders where not is_refunded"}


def ago(days):
    return NOW - timedelta(days)


def explain(company, days, reader=None):
    with company.workspace() as workspace:
        return workspace.lineage.explain(principal_named(reader), "revenue.total", f"{ago(days):%Y-%m-%d}", NOW)


def commits(company):
    with company.workspace() as workspace:
        return [commit for held in workspace.lineage.timeline(OWNER).repositories for commit in held.commits]


@pytest.fixture
def shop(repo):
    repo.commit(PROJECT, "Start", when=ago(100))
    return repo


def test_a_change_is_traced_to_its_commit_for_those_who_may_read_it(company, github, shop):
    cause = shop.commit(FILTERED, "Leave out refunds (#7)", when=ago(20), author="Bo Lind")
    shop.pull_request("DATA-412: Leave out refunds", "Fixes #3.", number=7, merged_as=cause)
    shop.pull_request("An open one with the same commit", commits=[cause])
    shop.commit({"README.md": "Words."}, when=ago(20))
    company.synced()
    report = explain(company, 19, ANA)
    (change,) = report.changes
    assert (change.commit, change.table, change.author) == (cause, "orders", "Bo Lind")
    assert change.uri == f"{github.origin}/acme/shop/commit/{cause}" and f"+{FILTERED[ORDERS]}" in change.diff
    assert (change.pull_requests, change.tickets) == (("acme/shop#7",), ("DATA-412", "acme/shop#3"))
    assert not report.problems and all(hit.uri.startswith(f"{github.origin}/acme/shop/") for hit in report.hits)
    assert not explain(company, 19, CY).hits


def test_a_merge_holds_what_it_brought_and_a_rebased_commit_finds_its_pull_request(company, github, shop):
    base, side = shop.tip(), shop.commit(FILTERED, "DATA-9 Filter", when=ago(40), author="Cy Okoro", branch="topic")
    company.synced()
    merge = shop.commit(FILTERED, "Merge pull request #4 from acme/topic", when=ago(20), parents=[base, side])
    rebased = shop.commit({ORDERS: PROJECT[ORDERS]}, "Count refunds again", when=ago(5))
    shop.pull_request("Undo it", number=5, merged_as=rebased, head="data-10_undo")
    company.synced()
    _, merged, last = commits(company)
    assert (merged.hash, merged.time, merged.author, merged.tickets) == (merge, ago(20), "Cy Okoro", ("DATA-9",))
    assert (merged.pull_requests, last.pull_requests, last.tickets) == (("#4",), ("acme/shop#5",), ("DATA-10",))


def test_history_is_what_a_checkout_gives(company, github, shop, tmp_path):
    moved = {ORDERS: None, "models/base/orders.sql": PROJECT[ORDERS], "models/alias.sql": (LINK, "revenue.sql")}
    shop.commit(moved, "Move", when=ago(30))
    shop.commit({f"models/m{n}.sql": f"select {n} as n" for n in range(7)}, "Add", when=ago(29))
    shop.commit({f"models/m{n}.sql": f"select {n} + 1 as n" for n in range(7)}, "More than a page", when=ago(28))
    shop.commit({"models/m0.sql": None, "profiles.yml": "password: quokka"}, "Remove", when=ago(900))
    slow = shop.commit({"models/m1.sql": "select 9 as n"}, "A diff that times out", when=ago(26))
    github.fault(Reply(504), lambda request: request.path.endswith(f"/commits/{slow}"), times=math.inf)
    company.synced()
    shop.git("reset", "--hard")
    with Citewell(company.path) as citewell:
        citewell.ingest(shop.folder, wait=False)  # a project of the same name, on this machine
    with company.workspace() as workspace:
        assert not workspace.lineage.vocabulary(OWNER).lineage.failure
        local, synced = (
            repr(held.commits).replace(held.checkout.top, "") for held in workspace.lineage.timeline(OWNER).repositories
        )
    assert synced == local and "old_path='/models/orders.sql'" in synced and "profiles" not in synced


def test_new_commits_are_added_and_a_force_push_starts_again(company, github, shop):
    base, cause = shop.tip(), shop.commit(FILTERED, "Leave out refunds", when=ago(20))
    company.synced()
    github.requests.clear()
    later = shop.commit({"glossary.yml": "terms:\n  - name: Takings\n    definition: All sales.\n"}, when=ago(9))
    assert company.synced().lineage.new_commits == 1 and not calls(github, cause)
    assert [commit.hash for commit in commits(company)] == [base, cause, later]
    other = shop.commit({ORDERS: "select id, amount * 2 as amount from raw.orders"}, when=ago(20), parents=[base])
    company.synced()
    assert [commit.hash for commit in commits(company)] == [base, other]


def test_what_history_days_cuts_off_is_said_with_its_cure(company, github, shop):
    cause = shop.commit(FILTERED, when=ago(60))
    shop.commit({"README.md": "Words."}, when=ago(45))
    company.connect("github", history_days=30)
    company.synced()
    report = explain(company, 59)
    assert not report.changes and "history_days" in report.problems[0] and "clone" not in report.model_dump_json()
    assert not explain(company, 10).problems
    company.connect("github", history_days=90)
    company.synced()
    assert explain(company, 59).changes[0].commit == cause


@pytest.mark.sqlite_only
def test_history_that_was_cut_short_says_so_and_resumes(company, github, shop):
    early = [shop.commit({"README.md": f"Words {n}."}, when=ago(50)) for n in range(21)]
    cause = shop.commit(FILTERED, when=ago(20))
    github.page_size = 100
    github.fault(github.limited(2), lambda request: request.path.endswith(f"/commits/{cause}"), times=math.inf)
    assert company.sync().failed
    report = explain(company, 19)
    assert "citewell sync" in report.problems[0] and "not every commit" in report.points[1].quote
    github.recover()
    github.requests.clear()
    with company.workspace() as workspace, workspace.database.write() as connection:
        connection.execute("UPDATE connectors SET state = json_set(state, '$.paused_until', 0)")
    company.synced()
    assert explain(company, 19).changes[0].commit == cause and not calls(github, early[5])


def test_a_renamed_repository_is_cited_by_its_new_name_alone(company, github, shop):
    shop.commit({**FILTERED, "a.md": "A lantern."}, when=ago(20))
    shop.issue("Totals", "Another lantern.", when=ago(20))
    company.synced()
    shop.rename("acme/store")
    company.synced()
    uris = [found.uri for found in (*company.passages("lantern", ANA), *explain(company, 19, ANA).hits)]
    assert len(company.passages("lantern")) == len(commits(company)) == 2
    assert all("/acme/store/" in uri for uri in uris)
    company.connect("github", repos=[github.add_repo("acme/empty").name])
    company.synced()
    assert not commits(company) and not company.finds("lantern")


@pytest.mark.parametrize("keys", [{"live": False}, {}])
def test_an_investigation_reaches_the_pull_request(company, github, tmp_path, keys):
    demo = prepare_demo(tmp_path / "sample")
    warehouse = github.add_repo("acme/shop", demo.folder / "warehouse")
    (cause,) = warehouse.log("--grep=DATA-412", "main")
    said = "Finance asked us to stop counting orders that were refunded in full."
    warehouse.pull_request(cause["message"], said, number=88, merged_as=cause["sha"])
    for day in range(1, 13):
        warehouse.review(88, f"Checked fct_daily_revenue for a drop on {day} February.")
    company.connect("github", history_days=36_500, **keys)
    company.synced()
    with Citewell(company.path) as citewell:
        answer = citewell.ask("Why did fct_daily_revenue drop on 10 March 2026?")
    assert answer.changes[0]["commit"] == cause["sha"] and answer.status == "answered"
    uris = {evidence.id: evidence.uri for evidence in answer.evidence}
    cited = {uris[claim.citations[0].evidence_id]: claim.text for claim in answer.claims}
    assert "through pull request acme/shop#88" in cited[f"{github.origin}/acme/shop/commit/{cause['sha']}"]
    (quoted,) = [claim.text for claim in answer.claims if uris[claim.citations[0].evidence_id].endswith("/pull/88")]
    assert said in quoted
