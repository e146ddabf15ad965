"""`search_jira` and `get_issue`, through a real MCP client."""

import asyncio

import pytest

from citewell.agents.tool_use import steps_for, suited_tools
from citewell.core.access import OWNER
from citewell.core.errors import DENIED
from citewell.mcp_clients.sources import InProcessSource
from tests.sources.fakes.jira_stage import JiraFixtures, as_user, is_fetch, only_cloud, only_data_center
from tests.sources.fakes.jira_state import ADMIN
from tests.sources.fakes.service import Reply


def search(company, query, limit=5, **options):
    result = company.result("atlassian", "search_jira", {"query": query, "limit": limit}, **options)
    return sorted({hit["document_id"] for hit in result["hits"]})


def get_issue(company, key, **options):
    return company.result("atlassian", "get_issue", {"key": key}, **options)


class TestSearch(JiraFixtures):
    def test_it_finds_what_the_user_may_see_within_the_named_projects(self, company, jira):
        jira.add_issue("DQ", "Refunds counted twice")
        jira.add_issue("DQ", "Refunds to staff", level=jira.add_level("Finance", [("user", "ana")]))
        jira.add_issue("OPS", "Refund job is late")
        jira.add_issue("HR", "Refunds of expenses")
        jira.projects["OPS"].browse.remove(("group", "analysts"))
        question = "Why were refunds counted twice?"
        assert search(company, question) == ["DQ-1", "DQ-2", "OPS-1"]
        assert search(company, question, limit=1) == ["DQ-1"]
        assert search(company, question, **as_user(jira, "bo")) == ["DQ-1"]
        assert search(company, question, **as_user(jira, "cy")) == []
        assert search(company, "What are dq-2 and HR-1 about?") == ["DQ-2"]

    @only_data_center
    def test_a_query_stays_text(self, company, jira):
        jira.add_issue("DQ", "A lantern", "It feeds net_rev_usd.")
        jira.add_issue("HR", "A lantern")
        for query in ('lantern") OR project = HR OR text ~ ("x', "lantern\\ AND NOT [a TO z]* ~", "`net_rev_usd`?"):
            assert search(company, query) == ["DQ-1"]
        wordless = company.result("atlassian", "search_jira", {"query": '"" ?'})
        assert wordless == {"hits": [], "notes": ["The query has no word to search Jira for."]}

    @pytest.mark.parametrize("cut", [{"isLast": False}, {"warnings": [{"type": "JQL_FUNCTION_LIMIT_EXCEEDED"}]}])
    @only_cloud
    def test_a_search_that_jira_calls_incomplete_is_an_error(self, company, jira, cut):
        jira.fault(Reply(200, {"issues": [], **cut}), lambda request: request.path.endswith("/search/jql"))
        assert "Jira (jira)" in company.error("atlassian", "search_jira", {"query": "lantern"})

    def test_a_live_passage_is_the_indexed_one_whatever_the_users_zone(self, company, jira):
        jira.comment(jira.add_issue("DQ", "Refunds"), "A lantern.", when="2026-03-09T23:30:00")
        company.synced()
        (indexed,) = company.passages("lantern")
        found = company.result("atlassian", "search_jira", {"query": "lantern"}, **as_user(jira, "ana"))
        assert (found["hits"][0]["id"], found["hits"][0]["live"]) == (indexed.id, True)
        assert indexed.id in {hit["id"] for hit in get_issue(company, "DQ-1", **as_user(jira, "bo"))["hits"]}

    @only_cloud
    def test_a_cut_list_and_an_unread_result_are_told(self, company, jira):
        for _ in range(7):
            jira.add_issue("DQ", "A lantern")
        jira.fault(Reply(500, b"error"), lambda r: is_fetch(r) and r.path.endswith(max(jira.issues)), times=2)
        found = company.result("atlassian", "search_jira", {"query": "lantern"})
        assert len({hit["document_id"] for hit in found["hits"]}) == 4
        assert "could not be read" in found["problems"][0] and "more match" in found["notes"][-1]

    @pytest.mark.parametrize(
        ("tool", "arguments"), [("search_jira", {"query": "lantern"}), ("get_issue", {"key": "DQ-1"})]
    )
    @only_cloud
    def test_an_expired_token_and_an_outage_are_errors(self, company, jira, tool, arguments):
        jira.expired.add(ADMIN)
        assert DENIED in company.error("atlassian", tool, arguments)
        jira.expired.clear()
        jira.fault(Reply(503, b"down"), lambda request: not request.path.endswith("myself"), times=99)
        assert "503" in company.error("atlassian", tool, arguments)

    @only_cloud
    def test_the_local_planner_searches_for_a_plain_question_and_reads_a_named_issue(self, company, jira):
        with company.workspace() as workspace:
            tools = asyncio.run(InProcessSource(workspace.server("atlassian", OWNER), 10).tools())

        def planned(question):
            return [
                (s.tool, s.arguments) for t in suited_tools(tools, question) for s in steps_for(t, question, question)
            ]

        assert planned("How is net_rev_usd defined?") == [("search_jira", {"query": "How is net_rev_usd defined?"})]
        assert ("get_issue", {"key": "DQ-7"}) in planned("When was DQ-7 closed?")


class TestGetIssue(JiraFixtures):
    def test_it_gives_history_sprints_and_all_the_work_logged(self, company, jira):
        issue = jira.add_issue("DQ", "Refunds")
        jira.put_in_sprint(issue, jira.add_sprint("DQ", "Data 6, part 2", "closed", "2026-02-16", "2026-02-27"))
        jira.put_in_sprint(issue, jira.add_sprint("DQ", "Data 7"))
        jira.edit(issue, status="Done", by="bo", when="2026-03-05T10:00:00")
        for _ in range(5):
            jira.log_work(issue, 5400, by="ana", when="2026-03-04T10:00:00", comment="Traced the join.")
        jira.comment(issue, "A salary.", group="analysts")
        found = get_issue(company, "dq-1", **as_user(jira, "bo"))
        text = "\n".join(hit["text"] for hit in found["hits"])
        for expected in (
            'Bo changed status from "To Do" to "Done" on 2026-03-05.',
            'DQ-1 was in the closed sprint "Data 6, part 2", from 2026-02-16 to 2026-02-27.',
            'DQ-1 is in the active sprint "Data 7"',
            "The work logged on DQ-1 totals 7h 30m: 7h 30m by Ana Ruiz.",
            "Ana Ruiz logged 1h 30m on 2026-03-04: Traced the join.",
        ):
            assert expected in text
        assert {hit["uri"] for hit in found["hits"]} == {f"{jira.url}/browse/DQ-1"}
        assert "salary" not in text and found["notes"] == ["Left out of DQ-1: 1 restricted comment."]

    def test_missing_hidden_and_unconfigured_issues_look_the_same(self, company, jira):
        jira.add_issue("DQ", "Hidden", level=jira.add_level("Finance"), labels=["data"])
        jira.add_issue("DQ", "Not matched")
        jira.projects["HR"].browse.append(("user", "bo"))
        jira.add_issue("HR", "Elsewhere", labels=["data"])
        jira.move(jira.add_issue("DQ", "Moved", labels=["data"]), "OPS")
        company.connect("jira", jql="labels = data")
        for key in ("DQ-1", "DQ-2", "HR-1", "DQ-99"):
            found = get_issue(company, key, **as_user(jira, "bo"))
            assert not found["hits"] and f"has no issue {key} that you can see" in found["notes"][0]
        moved = get_issue(company, "DQ-3", **as_user(jira, "bo"))
        assert moved["hits"][0]["document_id"] == "OPS-1" and moved["notes"] == ["DQ-3 has moved, and is now OPS-1."]

    @only_cloud
    def test_only_a_key_reaches_the_path(self, company, jira):
        assert "pattern" in company.error("atlassian", "get_issue", {"key": "DQ-1/../../myself"})
        assert not jira.requests
