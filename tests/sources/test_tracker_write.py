"""The `tracker-write` server: nothing changes unless the user says so, and nothing is sent twice."""

import asyncio
from datetime import UTC, datetime

import pytest
from mcp import Client
from mcp.types import ElicitResult, InputRequiredResult

from citewell.core.access import OWNER
from citewell.core.errors import DENIED, UsageError
from tests.sources.fakes.jira import refusal
from tests.sources.fakes.jira_stage import JiraFixtures, as_user, is_listing, only_cloud
from tests.sources.fakes.jira_state import ADMIN
from tests.sources.fakes.service import Reply

SERVER = "tracker-write"
YES = ElicitResult(action="accept", content={"confirm": True})
MOVE = ("move_to_sprint", {"key": "DQ-1", "sprint": "data 8"})
LOG = ("log_work", {"key": "DQ-1", "minutes": 90, "day": "2026-03-04"})


class Person:
    """Gives one answer to every question."""

    def __init__(self, answer=YES):
        self.answer = answer
        self.asked = []

    async def __call__(self, context, params):
        self.asked.append(params.message)
        return self.answer


def is_write(request):
    return request.method != "GET" and not is_listing(request)


def writes(jira):
    return list(filter(is_write, jira.requests))


class WithAnIssue(JiraFixtures):
    @pytest.fixture
    def issue(self, company, jira):
        company.connect("jira", allow_writes=True)
        issue = jira.add_issue("DQ", "Refunds counted twice")
        jira.add_sprint("DQ", "Data 6", "closed")
        jira.put_in_sprint(issue, jira.add_sprint("DQ", "Data 7"))
        jira.add_sprint("DQ", "Data 8", "future")
        return issue


class TestOffer(WithAnIssue):
    @only_cloud
    def test_it_is_off_by_default(self, company, jira):
        with pytest.raises(UsageError, match="allow_writes = true"):
            company.call(SERVER, *MOVE)

    @only_cloud
    def test_it_speaks_for_nobody_with_the_owners_token(self, company, issue, jira):
        with pytest.raises(UsageError, match="token of the user's own"):
            company.call(SERVER, *MOVE, reader="bo@acme.example")

    @only_cloud
    def test_research_is_never_offered_it(self, company, issue, jira):
        with company.workspace() as workspace:
            names = workspace.source_names(OWNER)
            sources = workspace.built_in_sources(OWNER, datetime.now(UTC))
            tools = {tool.name for source in sources for tool in asyncio.run(source.tools())}
        assert "atlassian" in names and SERVER not in names
        assert "get_issue" in tools and not tools & {"move_to_sprint", "log_work"}


class TestChanges(WithAnIssue):
    @pytest.mark.parametrize("mode", ["auto", "legacy"])
    def test_a_confirmed_move_is_sent_once(self, company, issue, jira, mode):
        person = Person()
        outcome = company.result(SERVER, *MOVE, elicitation_callback=person, mode=mode)
        assert outcome == {
            "changed": True,
            "detail": 'Moved DQ-1 to the sprint "Data 8".',
            "uri": f"{jira.url}/browse/DQ-1",
        }
        assert [sprint["name"] for sprint in issue.sprints] == ["Data 8"]
        again = company.result(SERVER, *MOVE, elicitation_callback=person, mode=mode)
        assert not again["changed"] and "already" in again["detail"] and len(writes(jira)) == 1
        (question,) = person.asked
        assert 'DQ-1 ("Refunds counted twice")' in question and '"Data 7" to the future sprint "Data 8"' in question

    def test_work_is_logged_as_the_user_on_their_own_day_with_the_comment_as_text(self, company, issue, jira):
        person, arguments = Person(), {**LOG[1], "comment": "Asked [~bo] about {code}"}
        company.result(SERVER, "log_work", arguments, elicitation_callback=person, **as_user(jira, "ana"))
        (log,) = issue.worklogs
        assert (log["by"], log["seconds"], log["at"].isoformat()) == ("ana", 5400, "2026-03-04T12:00:00-08:00")
        if jira.is_cloud:
            assert log["comment"]["content"][0]["content"] == [{"type": "text", "text": arguments["comment"]}]
        else:
            assert log["comment"] == r"Asked \[~bo] about \{code}"
        assert all(told in person.asked[0] for told in ("1h 30m", "2026-03-04", "Ana Ruiz", arguments["comment"]))

    @only_cloud
    @pytest.mark.parametrize("call", [MOVE, LOG])
    def test_without_a_yes_nothing_is_sent(self, company, issue, jira, call):
        for answer in (
            {"action": "decline"},
            {"action": "cancel"},
            {"action": "accept", "content": {"confirm": False}},
        ):
            assert not company.result(SERVER, *call, elicitation_callback=Person(ElicitResult(**answer)))["changed"]
        assert company.error(SERVER, *call, elicitation_callback=Person(ElicitResult(action="accept", content={})))
        assert "elicitation" in company.error(SERVER, call[0], {**call[1], "answer": {"confirm": True}})
        assert not writes(jira)

    @only_cloud
    def test_what_cannot_be_done_is_said_before_asking(self, company, issue, jira):
        person, twin = Person(), jira.add_sprint("DQ", "Data 8", "future")
        jira.add_issue("HR", "Elsewhere")
        for (tool, arguments), wrong, said in (
            (MOVE, {}, "2 sprints have that name"),
            (MOVE, {"sprint": "Data 6"}, 'no open sprint "Data 6". They have: "Data 7"'),
            (MOVE, {"key": "HR-1"}, "no issue HR-1"),
            (MOVE, {"connector": "other"}, "There are: jira"),
            (LOG, {"day": "2999-01-01"}, "in the future"),
            (LOG, {"minutes": 0}, "minutes"),
        ):
            assert said in company.error(SERVER, tool, {**arguments, **wrong}, elicitation_callback=person)
        jira.expired.add(ADMIN)
        assert DENIED in company.error(SERVER, *LOG, elicitation_callback=person)
        assert not person.asked and not writes(jira)
        jira.expired.clear()
        company.result(SERVER, MOVE[0], {"key": "DQ-1", "sprint": str(twin["id"])}, elicitation_callback=person)
        assert issue.sprints == [twin]

    @only_cloud
    @pytest.mark.parametrize(
        ("reply", "said"),
        [
            ("drop", "not known whether"),
            (Reply(503, b"down", {"Retry-After": 1}), "check the work log of DQ-1 at http"),
            (Reply(429, {}, {"Retry-After": 1}), "Nothing was changed"),
            (refusal(403, "You may not work on this issue."), "Nothing was changed. Jira (jira) answered 403 (You may"),
        ],
    )
    def test_a_failed_write_is_not_repeated(self, company, issue, jira, reply, said):
        jira.fault(reply, is_write)
        assert said in company.error(SERVER, *LOG, elicitation_callback=Person())
        assert len(writes(jira)) == 1

    @only_cloud
    @pytest.mark.parametrize("is_lost", [False, True])
    def test_a_replayed_confirmation_writes_nothing_more(self, company, issue, jira, is_lost):
        jira.fault("drop", is_write, times=is_lost)

        async def replay(server):
            async with Client(server, elicitation_callback=Person()) as client:
                asked = await client.session.call_tool(*LOG, allow_input_required=True)
                answered = {
                    "input_responses": dict.fromkeys(asked.input_requests, YES),
                    "request_state": asked.request_state,
                }

                def confirm():
                    return client.session.call_tool(*LOG, allow_input_required=True, **answered)

                await asyncio.gather(confirm(), confirm())
                return await confirm()

        with company.workspace() as workspace:
            last = asyncio.run(replay(workspace.server(SERVER, OWNER)))
        assert len(writes(jira)) == 1 and isinstance(last, InputRequiredResult)
        (question,) = last.input_requests.values()
        assert ("sent 1 time before" if is_lost else "You have logged 1h 30m") in question.params.message
