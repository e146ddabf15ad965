"""`search_confluence` through a real MCP client, and what `citewell doctor` is told."""

import asyncio
import math

from mcp import Client

from citewell.agents.tool_use import steps_for, suited_tools
from citewell.connectors.credentials import Credential
from citewell.core.access import OWNER
from citewell.core.sources import ToolSpec
from tests.sources.contract import ANA, BO
from tests.sources.fakes.confluence import error
from tests.sources.fakes.confluence_stage import OnBoth, OnCloud, OnDataCenter, ending
from tests.sources.fakes.service import Reply
from tests.sources.home import OwnTokens

TOOL = ("atlassian", "search_confluence")


def titles(company, query, **options):
    arguments = {"query": query, **options.pop("arguments", {})}
    return {hit["title"] for hit in company.result(*TOOL, arguments, **options)["hits"]}


def advice(company):
    return "\n".join(f"{check.detail} {check.fix}" for check in company.checks("wiki") if check.fix)


class TestSearch(OnBoth):
    def test_live_and_indexed_copies_are_the_same_evidence(self, company, wiki):
        page = wiki.add_page("DATA", "Refunds", "<p>They count after 14 days.</p>", labels=["finance"])
        wiki.add_comment(page, "<p>Ask the heron.</p>", ANA)
        wiki.add_attachment(wiki.add_page("DATA", "Birds"), "birds.txt", b"A heron waits.")
        company.synced()
        hits = [hit for hit in company.result(*TOOL, {"query": "Who is the heron?"})["hits"] if "heron" in hit["text"]]
        assert len(hits) == 2 and all(hit["live"] for hit in hits)
        assert {(hit["id"], hit["uri"]) for hit in hits} == {(each.id, each.uri) for each in company.passages("heron")}

    def test_each_user_finds_what_their_own_token_may_view(self, company, wiki):
        wiki.add_page("DATA", "Open", "<p>lantern</p>")
        salaries = wiki.add_page("DATA", "Salaries", "<p>lantern</p>", restricted_to=[ANA])
        is_cloud = "email" in wiki.settings()
        tokens = OwnTokens({email: Credential(wiki.users[email].token, email * is_cloud) for email in (ANA, BO)})
        assert titles(company, "lantern", reader=ANA, credentials=tokens) == {"Open", "Salaries"}
        wiki.lingering = [salaries]
        result = company.result(*TOOL, {"query": "lantern"}, reader=BO, credentials=tokens)
        assert result["hits"] and "Salaries" not in str(result)
        assert wiki.header(wiki.users["citewell@acme.example"]) not in {
            request.headers["Authorization"] for request in wiki.requests
        }

    def test_it_stays_within_the_configured_spaces_whatever_the_query_holds(self, company, wiki):
        for key in ("DATA", "IF", "HR", "~ana"):
            wiki.add_space(key)
            wiki.add_page(key, f"In {key}", "<p>lantern net_rev_usd DQ-1017</p>")
        assert titles(company, "lantern") == {"In DATA", "In IF", "In HR"}
        company.connect("wiki", spaces=["DATA", "IF"])
        for query in ('lantern") OR space = "HR" \\', "NOT lantern* AND (x:y~", "net_rev_usd", "--dry-run DQ-1017?"):
            assert titles(company, query) == {"In DATA", "In IF"}
        assert titles(company, "lantern", arguments={"space": "if"}) == {"In IF"}
        result = company.result(*TOOL, {"query": "lantern", "space": "HR"})
        assert not result["hits"] and "DATA, IF" in result["notes"][0]

    def test_pages_with_every_word_come_before_those_with_some(self, company, wiki):
        for number in range(6):
            wiki.add_page("DATA", f"Some {number}", "<p>A lantern.</p>")
        wiki.add_page("DATA", "All", "<p>The keeper of the lantern.</p>")
        assert titles(company, "lantern keeper", arguments={"limit": 2}) == {"All", "Some 0"}

    def test_nothing_is_a_note_and_a_failure_is_an_error(self, company, wiki):
        wiki.lingering = [wiki.add_page("DATA", "Binned", "<p>lantern</p>", status="trashed")]
        assert company.result(*TOOL, {"query": "lantern"}) == {"hits": [], "notes": []}
        assert "no word" in company.result(*TOOL, {"query": "?!"})["notes"][0]
        assert "no space" in company.result(*TOOL, {"query": "lantern", "space": "NOPE"})["notes"][0]
        wiki.fault(Reply(503, b"down"), ending("/search"), times=math.inf)
        assert "Confluence (wiki) failed with 503" in company.error(*TOOL, {"query": "lantern"})
        wiki.expired.add(wiki.token)
        wiki.flags_bad_tokens = False
        assert "CONFLUENCE_TOKEN may have expired" in company.error(*TOOL, {"query": "lantern"})


class TestTheTool(OnCloud):
    def test_a_result_that_cannot_be_read_is_named(self, company, wiki):
        page = wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        wiki.add_attachment(page, "dump.txt", b"lantern " * 700_000)
        wiki.fault(Reply(500, b"oops"), ending(f"/pages/{page.id}"), times=math.inf)
        result = company.result(*TOOL, {"query": "lantern"})
        assert "could not be read" in result["problems"][0] and "dump.txt matches" in " ".join(result["notes"])

    def test_attachments_of_a_kind_that_is_not_read_are_named_and_take_no_pages_place(self, company, wiki):
        for number in range(12):
            wiki.add_attachment(wiki.add_page("DATA", f"Talk {number}"), f"lantern {number}.mp4", b"lantern")
        wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        result = company.result(*TOOL, {"query": "lantern"})
        assert {hit["title"] for hit in result["hits"]} == {"Refunds"} and not result.get("problems")
        assert result["notes"][0] == "lantern 0.mp4 matches, but was not read: .mp4 files are not supported."
        assert result["notes"][10:] == ["Further results that match, but were not read: 2."]

    def test_matches_beyond_those_in_spaces_that_are_not_read_are_a_problem(self, company, wiki, monkeypatch):
        monkeypatch.setattr("citewell.connectors.atlassian.confluence.search._MOST_HITS_LOOKED_AT", 2)
        wiki.add_space("~ana")
        for title in ("One", "Two"):
            wiki.add_page("~ana", title, "<p>lantern</p>")
        assert company.result(*TOOL, {"query": "lantern"}) == {"hits": [], "notes": []}
        wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        assert "more matches than were looked at" in company.result(*TOOL, {"query": "lantern"})["problems"][0]

    def test_the_local_planner_calls_it_for_a_plain_question(self, company, wiki):
        async def listed(workspace):
            async with Client(workspace.server("atlassian", OWNER)) as client:
                return (await client.list_tools()).tools

        with company.workspace() as workspace:
            (tool,) = asyncio.run(listed(workspace))
        question = "When do refunds count against revenue?"
        (chosen,) = suited_tools([ToolSpec("atlassian", tool.name, tool.description, tool.input_schema)], question)
        assert [step.arguments for step in steps_for(chosen, question, question)] == [{"query": question}]


class TestChecks(OnBoth):
    def test_a_sound_set_up_needs_no_fix_and_each_gap_is_named(self, company, wiki):
        wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        assert [(check.detail, check.fix) for check in company.checks("wiki")] == [
            ("The account can view 1 space to sync: DATA", "")
        ]
        company.connect("wiki", spaces=["DATA", "NOPE"])
        wiki.spaces["DATA"].readers.append("vanished")
        wiki.users[BO].hides_email = True
        wiki.fault(error(403, "Forbidden"), ending("/byOperation/read"))
        said = advice(company)
        for part in ("NOPE is missing", "restrictions cannot", '"wiki:group:', "email address of 1 of 3 readers"):
            assert part in said


class TestCloudChecks(OnCloud):
    def test_missing_scopes_are_named(self, company, wiki):
        wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        refusal = error(401, "Unauthorized; scope does not match")
        wiki.fault(refusal, ending("-comments", "/permissions"), times=math.inf)
        said = advice(company)
        assert "read:comment:confluence" in said and "permissions of DATA cannot be read" in said


class TestDataCenterChecks(OnDataCenter):
    def test_an_account_that_administers_no_space_is_told_to(self, company, wiki):
        wiki.is_admin = False
        assert "administrator" in advice(company)
