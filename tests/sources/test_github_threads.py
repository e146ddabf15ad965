"""Issues and pull requests."""
# ruff: noqa: F811

import math
from datetime import UTC, datetime

from tests.sources.contract import ANA, BO, PEOPLE
from tests.sources.fakes.github import SYNCER
from tests.sources.fakes.github_stage import calls, github, repo  # noqa: F401
from tests.sources.fakes.service import Reply

MARCH = datetime(2026, 3, 9, 12, tzinfo=UTC)


def test_an_issue_is_one_document_with_its_comments(company, github, repo):
    body = "<!-- Describe the quokka -->\n# Fault\nThe lantern total is short.\n\n```sql\nselect 1"
    number = repo.issue("Totals are short", body, labels=["bug"], author=None, when=MARCH)
    for n in range(7):
        repo.comment(number, f"Checked warden{n}x.", when=MARCH)
    company.synced()
    (passage,) = company.passages("lantern")
    assert (passage.document_id, passage.title) == ("acme/shop#1", "acme/shop#1 Totals are short")
    assert (passage.uri, passage.updated) == (f"{github.origin}/acme/shop/issues/1", "2026-03-09")
    assert (passage.tags, passage.categories, passage.heading) == (("bug",), ("issue",), "Description > Fault")
    assert company.passages("warden6x")[0].heading == "Comment by bo on 2026-03-09"
    text = company.get("acme/shop#1").text
    assert "opened by a deleted account on 2026-03-09" in text and "Status: open." in text and "quokka" not in text
    assert company.readers_of("warden6x", *PEOPLE) == [ANA, BO]


def test_a_pull_request_has_its_reviews_but_for_the_pending(company, github, repo):
    commit = repo.commit({"models/orders.sql": "select 1"}, when=MARCH)
    number = repo.pull_request("Drop refunds", "They inflate the lantern.", merged_as=commit, when=MARCH)
    repo.review(
        number,
        "Mind partial ones.",
        "CHANGES_REQUESTED",
        comments=[("models/orders.sql", 1, "Why a beacon?")],
        when=MARCH,
    )
    repo.review(number, author="cy", when=MARCH)
    repo.review(number, "A quokka.", "PENDING", SYNCER, [("models/orders.sql", 1, "Another quokka.")])
    repo.pull_request("Try it", "A proposal.")
    repo.edit(repo.pull_request("Give up", "Withdrawn."), state="closed", closed_at="2026-03-10T00:00:00Z")
    company.synced()
    text = company.get("acme/shop#1").text
    assert f"merged into main on 2026-03-09 by bo, as commit {commit}" in text and "Files: models/orders.sql." in text
    assert "bo requested changes.\n\nMind partial ones." in text and "cy approved the changes." in text
    (comment,) = company.passages("beacon")
    assert comment.heading == "Review comment on models/orders.sql, line 1, by bo on 2026-03-09"
    assert comment.uri.endswith("/acme/shop/pull/1") and not company.finds("quokka")
    assert "Status: open, not merged." in (text := company.get("acme/shop#2").text) and "ffff" not in text
    assert "closed without being merged on 2026-03-10" in company.get("acme/shop#3").text


def test_only_what_changed_is_listed_and_an_edited_comment_is_a_change(company, github, repo):
    for n in range(12):
        repo.issue(f"Issue {n}", f"Lantern keeper{n}x.", when=MARCH)
    comment = repo.comment(3, "A quokka.", when=MARCH)
    company.synced()
    github.requests.clear()
    assert company.synced().unchanged == 12 and len(calls(github, "/issues$")) == 1
    repo.edit_comment(comment, "A warden.")
    repo.edit(5, body="A beacon.")
    assert company.synced().updated == 2
    assert company.finds("warden") and company.finds("beacon") and not company.finds("quokka")
    github.requests.clear()
    assert company.synced(refresh_readers=True).unchanged == 12 and not calls(github, r"/issues/\d")
    repo.edit_comment(comment, "A ferret.")
    company.synced(refresh_readers=True)
    assert company.finds("ferret")


def test_deleted_and_transferred_issues_go_with_a_whole_listing(company, github, repo):
    for n in range(12):
        repo.issue(f"Issue {n}", f"Lantern keeper{n}x.", when=MARCH)
    company.synced()
    repo.remove(1)
    repo.remove(2, moved_to=github.add_repo("acme/secret"))
    fault = github.fault(Reply(502), lambda request: "after" in request.query, times=math.inf)
    assert company.sync(refresh_readers=True).failed and fault.fired
    assert len(company.passages("lantern", BO)) == 12
    github.recover()
    github.fault(lambda _: repo.edit(3, title="Edited in mid-listing"), lambda request: "after" in request.query)
    assert company.synced().removed == 2 and len(company.passages("lantern", BO)) == 10


def test_with_issues_turned_off_pull_requests_are_still_read(company, github, repo):
    repo.flags["has_issues"] = False
    repo.comment(repo.pull_request("Try it", "A proposal."), "A beacon.")
    company.synced()
    assert company.passages("beacon")[0].categories == ("pull request",)


def test_a_token_that_lacks_issues_is_a_failure_and_files_go_on(company, github, repo):
    repo.commit({"a.md": "A lantern."})
    github.lacking = {"Issues"}
    assert "403" in company.sync().failed[0].reason and company.finds("lantern", ANA)
