"""What the index holds of an issue and its files."""

import math

from tests.sources.contract import ANA, BO, PEOPLE
from tests.sources.fakes.jira_stage import JiraFixtures, is_fetch, only_cloud, only_data_center
from tests.sources.fakes.service import FakeService, Reply, route

SQL = "select net_rev_usd from orders"


def rich(*nodes):
    return {"type": "doc", "version": 1, "content": list(nodes)}


class TestIssues(JiraFixtures):
    def test_an_issue_is_a_ticket_with_all_its_comments_and_dated_history(self, company, jira):
        code = {"type": "codeBlock", "attrs": {"language": "sql"}, "content": [{"type": "text", "text": SQL}]}
        description = rich(code) if jira.is_cloud else f"{{code:sql}}{SQL}{{code}}"
        issue = jira.add_issue("DQ-1017", "Refunds counted twice", description, labels=["finance"], assignee="bo")
        states = ["To Do", "In Progress", "In Review", "Blocked", "Testing", "Done"]
        for day, status in enumerate(states[1:], 3):
            jira.edit(issue, status=status, by="ana", when=f"2026-03-0{day}T23:30:00+00:00")
        for number in range(9):
            jira.comment(issue, f"Remark number{number}.", by="bo", when="2026-03-09T10:00:00")
        company.synced()
        document = company.get("DQ-1017", ANA)
        assert (document.id, document.uri) == ("DQ-1017", f"{jira.url}/browse/DQ-1017")
        assert document.text.startswith("# DQ-1017: Refunds counted twice")
        for expected in ("- Status: Done", "- Assignee: Bo", f"```sql\n{SQL}\n```", *(f"number{n}." for n in range(9))):
            assert expected in document.text
        assert document.text.split("## Changelog\n\n")[1].splitlines() == [
            f'- Ana Ruiz changed status from "{states[n]}" to "{states[n + 1]}" on 2026-03-0{n + 3}.' for n in range(5)
        ]
        (passage,) = company.passages("number8")
        assert passage.locator == "DQ-1017, comment by Bo on 2026-03-09"
        assert passage.tags == ("finance",) and "DQ" in passage.projects and passage.updated == "2026-03-09"

    def test_restricted_and_internal_comments_are_left_out(self, company, jira):
        issue = jira.add_issue("DQ", "Pay review")
        opened = jira.comment(issue, "A lantern.")
        jira.comment(issue, "A salary.", group="analysts")
        jira.comment(issue, "A salary.", is_internal=True)
        company.synced()
        assert company.finds("lantern", ANA) and not company.finds("salary")
        opened["group"] = "analysts"
        jira.touch(issue)
        company.synced()
        assert not company.finds("lantern")

    @only_data_center
    def test_the_history_does_not_bring_back_deleted_text(self, company, jira):
        issue = jira.add_issue("DQ", "A salary", "A salary.")
        jira.delete_comment(issue, jira.comment(issue, "A salary.", group="analysts"))
        jira.edit(issue, summary="A lantern", description="Nothing.")
        company.synced()
        assert company.finds("lantern") and not company.finds("salary")

    def test_other_issues_and_pages_are_named_but_not_described(self, company, jira):
        secret = jira.add_issue("HR", "Layoffs", status="Shortlisted")
        issue = jira.add_issue("DQ", "Headcount table", parent=secret)
        jira.add_issue("HR", "Layoffs in May", parent=issue)
        jira.link(issue, secret)
        wiki = {"application": {"type": "com.atlassian.confluence"}, "relationship": "mentioned in"}
        issue.web_links += [
            {**wiki, "object": {"title": "Layoffs plan", "url": "https://wiki.example/pages/7"}},
            {"object": {"title": "Runbook", "url": "https://docs.example/runbook"}},
            {"object": {"title": "Odd", "url": "javascript:alert(1)"}},
        ]
        company.synced()
        text = company.get("DQ-1").text
        assert {"- Parent: HR-1", "- Subtasks: HR-2", "- Blocks: HR-1"} <= set(text.splitlines())
        assert text.endswith("- mentioned in: https://wiki.example/pages/7\n- Runbook: https://docs.example/runbook")
        assert "Layoffs" not in text and "Shortlisted" not in text


class FileStore(FakeService):
    @route("GET", "/{id}")
    def file(self, request, _):
        return b"A beacon."


class TestAttachments(JiraFixtures):
    def test_a_file_is_read_once_and_goes_when_it_is_removed(self, company, jira):
        issue = jira.add_issue("DQ", "Prices")
        file = jira.attach(issue, "price list #2.csv", b"sku,price\nbeacon,3.50\n")
        jira.add_issue("DQ", "Later")
        company.synced()
        (passage,) = company.passages("beacon", BO)
        assert passage.title == "price list #2.csv (attached to DQ-1)"
        assert passage.uri == f"{jira.url}/secure/attachment/{file['id']}/price%20list%20%232.csv"
        jira.requests.clear()
        company.synced()
        jira.comment(issue, "Thanks.")
        company.synced()
        assert company.readers_of("beacon", *PEOPLE) == [ANA, BO]
        assert [r.path.rpartition("/")[2] for r in jira.requests if is_fetch(r)] == [issue.id]
        issue.attachments.clear()
        company.synced()
        assert not company.finds("beacon")

    def test_a_file_in_a_restricted_comment_is_as_private_as_the_comment(self, company, jira):
        issue = jira.add_issue("DQ", "Pay review")
        jira.attach(issue, "agenda.txt", b"A beacon.", by="ana")
        jira.attach(issue, "bonuses.txt", b"A salary.", by="bo")
        media = {"type": "mediaGroup", "content": [{"type": "media", "attrs": {"id": "6e7c", "type": "file"}}]}
        comment = jira.comment(issue, rich(media) if jira.is_cloud else "[^bonuses.txt]", by="bo")
        company.synced()
        assert company.finds("salary", ANA)
        comment["group"] = "analysts"
        jira.touch(issue)
        company.synced()
        assert company.finds("beacon", ANA) and not company.finds("salary", ANA) and not company.finds("bonuses", ANA)

    @only_cloud
    def test_what_would_not_be_read_is_not_downloaded(self, company, jira):
        issue = jira.add_issue("DQ", "Files")
        jira.attach(issue, "demo.mp4", b"film")
        jira.attach(issue, "dump.txt", b"x" * (2**20 + 1))
        company.connect("jira", max_file_mb=1)
        assert [problem.path for problem in company.synced().skipped] == [
            "jira: DQ-1: demo.mp4",
            "jira: DQ-1: dump.txt",
        ]
        assert not any("/attachment/content" in request.path for request in jira.requests)

    @only_cloud
    def test_the_file_store_gets_no_token(self, company, jira):
        jira.attach(jira.add_issue("DQ", "Files"), "notes.txt", b"A beacon.")
        with FileStore() as store:
            jira.file_store = store.url
            company.synced()
        assert company.finds("beacon") and [r.headers["Authorization"] for r in store.requests] == [None]

    @only_cloud
    def test_an_attached_export_does_not_stand_in_for_the_issues_that_it_names(self, company, jira):
        jira.add_issue("DQ", "A lantern")
        export = b"Issue key,Summary,Status\nDQ-1,A beacon,Open\nDQ-9,A beacon,Open\n"
        jira.attach(jira.add_issue("DQ", "Export"), "Jira.csv", export)
        company.synced()
        assert company.finds("beacon") and "DQ-1" not in {passage.document_id for passage in company.passages("beacon")}
        assert company.get("DQ-1").uri.endswith("/browse/DQ-1")

    @only_data_center
    def test_a_sign_in_page_is_not_taken_for_the_file(self, company, jira):
        jira.attach(jira.add_issue("DQ", "Files"), "notes.txt", b"A beacon.")
        jira.fault(Reply(200, b"Enter your password"), lambda r: "/secure/" in r.path, times=math.inf)
        assert "sign-in page" in company.sync().failed[0].reason and not company.finds("password")

    @only_data_center
    def test_files_can_be_turned_off_here_or_in_jira(self, company, jira):
        jira.attach(jira.add_issue("DQ", "A lantern"), "notes.txt", b"A beacon.")
        company.synced()
        company.connect("jira", attachments=False)
        assert company.synced().removed == 1
        company.connect("jira", attachments=True)
        jira.takes_attachments = False
        company.synced()
        company.synced()
        assert company.finds("lantern") and not company.finds("beacon")
