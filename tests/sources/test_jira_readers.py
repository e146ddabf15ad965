"""Who may read an issue, and what `doctor` says when Jira will not tell."""

import math

from tests.sources.contract import ANA, BO, CY, PEOPLE
from tests.sources.fakes.jira import refusal
from tests.sources.fakes.jira_stage import JiraFixtures, is_fetch, only_cloud, only_data_center
from tests.sources.fakes.jira_state import ADMIN, REVIEWERS, TEAM
from tests.sources.fakes.service import Reply


def readers(company, word="lantern"):
    return company.readers_of(word, *PEOPLE)


class TestReaders(JiraFixtures):
    def test_each_kind_of_holder_admits_whom_jira_admits(self, company, jira):
        jira.groups["desk"] = ["cy"]
        jira.applications = {"jira-software": ["analysts"], "jira-servicedesk": ["desk"]}
        admitted = {
            ("anyone",): [ANA, BO, CY],
            ("applicationRole",): [BO, CY],
            ("applicationRole", "jira-servicedesk"): [CY],
            ("group", "analysts"): [BO],
            ("group", "vanished"): [],
            ("user", "cy"): [CY],
            ("projectRole", "10002"): [ANA, BO],
            ("projectLead",): [CY],
            ("reporter",): [ANA],
            ("assignee",): [BO],
            ("userCustomField", REVIEWERS): [ANA, CY],
            ("groupCustomField", TEAM): [CY],
            ("sd.customer.portal.only",): [],
            ("somethingNew", "analysts"): [],
        }
        people = {"reporter": "ana", "assignee": "bo", "reviewers": ("ana", "cy"), "team": "desk"}
        for number, holder in enumerate(admitted):
            jira.add_project(
                f"P{number}", [holder], lead="cy", roles={"10002": [("user", "ana"), ("group", "analysts")]}
            )
            jira.add_issue(f"P{number}", "A lantern", **people)
        company.connect("jira", projects=None)
        company.synced()
        found = {reader: {p.document_id for p in company.passages("lantern", reader)} for reader in PEOPLE}
        assert {h: [r for r in PEOPLE if f"P{n}-1" in found[r]] for n, h in enumerate(admitted)} == admitted

    def test_a_long_group_is_read_to_its_end_and_inactive_people_are_nobody(self, company, jira):
        for number in range(9):
            jira.add_user(f"user{number}", groups=["analysts"])
        jira.groups["analysts"].append("cy")
        jira.users["ana"].is_active = False
        jira.add_issue("DQ", "A lantern")
        company.synced()
        assert readers(company) == [BO, CY]

    @only_cloud
    def test_a_security_level_narrows_the_project_and_never_widens_it(self, company, jira):
        level = jira.add_level("Finance", [("user", "cy"), ("assignee",)])
        issue = jira.add_issue("DQ", "A lantern", level=level, assignee="ana")
        jira.attach(issue, "notes.txt", b"A beacon.")
        company.synced()
        assert readers(company) == readers(company, "beacon") == [ANA]
        jira.edit(issue, assignee="bo")
        company.synced()
        assert readers(company) == readers(company, "beacon") == [BO]

    def test_unknown_readers_are_the_operators_to_name_but_a_level_stays_closed(self, company, jira):
        jira.users[ADMIN].is_admin = False
        level = jira.add_level("Finance", [("user", "ana")])
        jira.add_issue("DQ", "A lantern")
        jira.add_issue("DQ", "A salary", level=level)
        assert "readers_if_unknown" in " ".join(company.synced().connectors[0].notes)
        assert company.finds("lantern") and readers(company) == []
        company.connect("jira", readers_if_unknown=[ANA, BO])
        company.synced()
        assert readers(company) == [ANA, BO] and readers(company, "salary") == []
        company.identify({ANA: [f"jira:group:level/{level}"], CY: [f"jira:group:level/{level}"]})
        company.synced()
        assert readers(company, "salary") == [ANA]

    @only_cloud
    def test_a_restricted_issue_of_a_team_managed_project_and_a_portal_customer_get_nothing(self, company, jira):
        jira.users["cy"].kind = "customer"
        jira.projects["DQ"].browse.append(("reporter",))
        jira.add_issue("DQ", "A lantern", reporter="cy")
        jira.add_issue("DQ", "A salary", is_restricted=True)
        company.synced()
        assert readers(company) == [ANA, BO] and readers(company, "salary") == []

    def test_an_account_that_hides_its_address_is_matched_by_identities(self, company, jira):
        jira.users["bo"].shows_email = False
        jira.add_issue("DQ", "A lantern")
        company.synced()
        assert readers(company) == [ANA]
        company.identify({BO: [f"jira:{jira.users['bo'].id if jira.is_cloud else 'bo'}"]})
        company.synced()
        assert readers(company) == [ANA, BO]

    @only_cloud
    def test_an_outage_of_the_permissions_is_not_taken_for_a_refusal(self, company, jira):
        company.connect("jira", readers_if_unknown=[CY])
        jira.add_issue("DQ", "A lantern")
        company.synced()
        jira.fault(Reply(503, b"down"), lambda request: "permissionscheme" in request.path, times=math.inf)
        assert company.sync(refresh_readers=True).failed and readers(company) == [ANA, BO]

    @only_cloud
    def test_an_issue_secured_after_it_was_listed_is_not_stored_with_the_old_readers(self, company, jira):
        issue, level = jira.add_issue("DQ", "Pay"), jira.add_level("Finance", [("user", "ana")])
        jira.fault(lambda _: jira.edit(issue, level=level, description="A salary."), is_fetch)
        assert company.sync().failed and not company.finds("salary")
        company.synced()
        assert readers(company, "salary") == [ANA]


class TestChecks(JiraFixtures):
    def test_a_sound_connector_has_nothing_to_fix_and_each_fault_has_its_fix(self, company, jira):
        jira.add_issue("DQ", "A lantern")
        company.connect("jira", projects=["DQ"], allow_writes=True)
        assert company.fixes("jira") == []
        jira.users["bo"].shows_email = False
        (fix,) = company.fixes("jira")
        assert "no email address for 1 reader of DQ" in fix
        jira.users[ADMIN].is_admin = False
        company.connect("jira", projects=["DQ", "NOPE"])
        missing, unread = company.fixes("jira")
        assert "no project NOPE" in missing and "Administer Projects" in unread
        company.connect("jira", projects=["DQ"], jql="colour = red")
        assert company.fixes("jira")[0].endswith("Correct jql.")

    @only_data_center
    def test_a_security_level_that_cannot_be_read_is_named_as_identities_takes_it(self, company, jira):
        jira.add_issue("DQ", "A salary", level=(level := jira.add_level("Finance")))
        assert any('"Finance"' in fix and f'"jira:group:level/{level}"' in fix for fix in company.fixes("jira"))

    @only_cloud
    def test_a_missing_scope_is_told_from_an_expired_token(self, company, jira):
        jira.fault(refusal(401, "scope does not match"), lambda r: not r.path.endswith("myself"), times=math.inf)
        assert "read:jira-work" in company.fixes("jira")[0]
