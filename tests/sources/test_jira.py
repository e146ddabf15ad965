"""Jira's listing: the contract of every connector, and the ways in which Jira's search misleads."""

import math
import tomllib
from datetime import timedelta

import pytest

from citewell.connectors.atlassian.jira import Jira
from citewell.core.errors import UsageError
from tests.sources.contract import ANA, BO, CY, PEOPLE, ConnectorContract
from tests.sources.fakes.jira import FakeJira, refusal
from tests.sources.fakes.jira_stage import JiraFixtures, JiraStage, is_fetch, is_listing, only_cloud, only_data_center
from tests.sources.fakes.jira_state import ADMIN
from tests.sources.fakes.service import Reply


def keys(company, reader=None):
    return sorted({passage.document_id for passage in company.passages("lantern", reader)})


def fill(jira, count, project="DQ"):
    return [jira.add_issue(project, "A lantern") for _ in range(count)]


class TestContract(JiraFixtures, ConnectorContract):
    @pytest.fixture
    def stage(self, jira):
        return JiraStage(jira)


class TestListing(JiraFixtures):
    @only_cloud
    def test_230_issues_are_indexed_by_token_though_the_old_search_is_gone(self, company, jira):
        jira.page_size = 50
        fill(jira, 230)
        assert company.synced().added == len(keys(company, BO)) == 230
        assert 410 not in {request.status for request in jira.requests}

    @only_data_center
    def test_an_issue_deleted_in_mid_listing_makes_it_skip_no_other(self, company, jira):
        first, *others = fill(jira, 10)
        company.synced()
        fault = jira.fault(lambda _: jira.delete(first), is_listing, after=1)
        company.synced()
        assert fault.fired and set(keys(company)) >= {issue.key for issue in others}

    def test_a_later_run_asks_in_full_only_for_what_changed_by_jiras_clock(self, company, jira):
        jira.users[ADMIN].zone = "America/Los_Angeles"
        old, *_ = fill(jira, 6)
        company.synced()
        jira.edit(old, description="A warden.", when=(jira.now + timedelta(seconds=5)).isoformat())
        jira.requests.clear()
        assert company.synced().updated == 1 and company.finds("warden")
        in_full = [r.json["jql"] for r in jira.requests if is_listing(r) and "updated" in r.json["fields"]]
        assert in_full and all("updated >= 17" in jql for jql in in_full)

    @only_cloud
    def test_an_edit_that_search_learns_of_late_is_not_lost(self, company, jira):
        late, _ = fill(jira, 2)
        company.synced()
        jira.edit(late, description="A warden.")
        jira.unindexed.add(late.id)
        jira.now += timedelta(minutes=5)
        assert company.synced().updated == 0
        jira.unindexed.clear()
        assert company.synced().updated == 1 and company.finds("warden")

    @only_cloud
    @pytest.mark.parametrize(
        "reply",
        [
            {"issues": [], "isLast": False},
            {"issues": [], "isLast": True, "warnings": [{"type": "JQL_FUNCTION_LIMIT_EXCEEDED"}]},
            {"issues": [], "nextPageToken": "again"},
            {"isLast": True},
        ],
    )
    def test_a_list_that_is_not_whole_deletes_nothing(self, company, jira, reply):
        fill(jira, 2)
        company.synced()
        jira.fault(Reply(200, reply), is_listing, times=math.inf)
        assert company.sync().failed and keys(company, BO) == ["DQ-1", "DQ-2"]

    def test_a_project_that_is_closed_to_the_account_is_kept_for_the_owner_while_others_go_on(self, company, jira):
        fill(jira, 2)
        company.synced()
        jira.projects["DQ"].browse.remove(("user", ADMIN))  # an administrator still sees that it is there
        fill(jira, 1, "OPS")
        (problem,) = company.sync().failed
        assert problem.path == "jira: DQ" and "Browse Projects" in problem.reason
        assert keys(company) == ["DQ-1", "DQ-2", "OPS-1"] and keys(company, BO) == ["OPS-1"]
        assert company.result("atlassian", "search_jira", {"query": "lantern"})["hits"][0]["document_id"] == "OPS-1"

    def test_with_no_projects_named_all_are_read(self, company, jira):
        for key in ("IF", "AND", "OR"):  # words of JQL
            jira.add_project(key, name="DQ")
        for key in jira.projects:
            fill(jira, 1, key)
        company.connect("jira", projects=None)
        assert company.synced().added == 6
        assert keys(company, CY) == ["HR-1"]

    @only_data_center
    def test_jql_narrows_the_projects_and_cannot_widen_them(self, company, jira):
        done = jira.add_issue("DQ", "A lantern", status="Done")
        jira.add_issue("DQ", "A lantern", labels=["order by"])
        jira.add_issue("DQ", "A lantern")
        jira.add_issue("HR", "A lantern", status="Done")
        company.connect("jira", jql='labels = "order by" OR status = Done ORDER BY created DESC')
        company.synced()
        assert keys(company) == ["DQ-1", "DQ-2"]
        jira.edit(done, status="To Do")
        company.synced()
        company.connect("jira", jql="colour = red")
        assert "'colour' does not exist" in company.sync().failed[0].reason
        assert keys(company, BO) == ["DQ-2"]

    def test_a_moved_issue_takes_its_new_key_and_readers_and_is_still_known_by_the_old(self, company, jira):
        company.connect("jira", projects=["dq", "HR"])
        moved, gone = fill(jira, 2)
        jira.attach(moved, "notes.txt", b"A beacon.")
        company.synced()
        jira.move(moved, "HR")
        jira.move(gone, "OPS")
        company.synced()
        assert keys(company) == ["HR-1"]
        assert company.readers_of("lantern", *PEOPLE) == company.readers_of("beacon", *PEOPLE) == [CY]
        passage = company.passages("lantern", CY)[0]
        assert (passage.title, passage.uri) == ("A lantern (formerly DQ-1)", f"{jira.url}/browse/HR-1")

    @only_cloud
    def test_a_project_whose_key_changes_is_read_under_the_new_one(self, company, jira):
        (issue,) = fill(jira, 1)
        company.synced()
        issue.project.former_keys, issue.project.key, issue.key = ["DQ"], "DATA", "DATA-1"
        company.synced(refresh_readers=True)
        assert keys(company, ANA) == ["DATA-1"]

    @only_cloud
    def test_an_issue_that_cannot_be_fetched_is_named_and_fetched_next_time(self, company, jira):
        first, _ = fill(jira, 2)
        jira.fault(Reply(200, b'{"id": "1'), lambda r: is_fetch(r) and r.path.endswith(first.id), times=math.inf)
        assert [problem.path for problem in company.sync().failed] == ["jira: DQ-1"] and keys(company) == ["DQ-2"]
        jira.recover()
        company.synced()
        assert keys(company) == ["DQ-1", "DQ-2"]


class TestSettings(JiraFixtures):
    def test_the_example_is_valid_with_and_without_its_options(self):
        for text in (Jira.example, Jira.example.replace("\n# ", "\n")):
            assert Jira.settings_type.model_validate(tomllib.loads(text)["connectors"]["jira"]).is_cloud

    @only_cloud
    @pytest.mark.parametrize(
        ("wrong", "said"),
        [
            ({"projects": ["DQ-1"]}, "not a project's key"),
            ({"project": "DQ"}, "project"),
            ({"email": None, "deployment": "cloud"}, "set email"),
        ],
    )
    def test_a_wrong_key_is_explained(self, company, jira, wrong, said):
        company.connect("jira", **wrong)
        with pytest.raises(UsageError, match=said):
            company.sync()

    def test_the_wrong_deployment_fails_and_says_what_to_check(self, company, jira):
        fill(jira, 1)
        company.connect("jira", email=None if jira.is_cloud else ANA)
        (problem,) = company.sync().failed
        assert ("token" if jira.is_cloud else "deployment") in problem.reason and not keys(company)

    @only_cloud
    def test_with_a_scoped_token_calls_go_to_the_api_and_citations_to_the_site(self, company, jira):
        fill(jira, 1)
        with FakeJira() as site:
            company.connect("jira", url=site.url, api_url=jira.url)
            jira.fault(refusal(401, "Unauthorized; scope does not match"), lambda r: "scheme" in r.path, times=math.inf)
            company.synced()
        assert company.get("DQ-1").uri == f"{site.url}/browse/DQ-1" and not site.requests
        assert keys(company, ANA) == []
