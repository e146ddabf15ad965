"""The graph, with the local agents and small real MCP servers whose replies the tests choose."""

import asyncio
from typing import Annotated

import pytest
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from citewell.core.evidence import Hit, SearchResult
from citewell.graph.research import research
from citewell.mcp_clients.sources import InProcessSource
from citewell.settings import AnswerSettings
from tests.support.values import passage, said

pytestmark = pytest.mark.anyio

QUESTION = "How long do refunds take?"
ANSWER = "Refunds take five working days."


def source(name, reply, description="Search documents.", argument=str):
    server = MCPServer(name, log_level=None)

    @server.tool(description=description)
    async def search(query: argument) -> SearchResult:
        return SearchResult(hits=[Hit(**dict(passage(text)), score=1) for text in await reply(query)])

    return InProcessSource(server, timeout_seconds=20)


def replying(*texts, log=None):
    async def reply(query):
        if log is not None:
            log.append(query)
        return texts

    return reply


@pytest.fixture
def run(citewell):
    async def answer(sources, question=QUESTION, **limits):
        return (await research(question, [], citewell._workspace.agents, sources, AnswerSettings(**limits)))[0]

    return answer


async def test_five_sources_that_each_wait_overlap(run):
    everyone_is_waiting = asyncio.Barrier(5)  # called one after another, they would all time out

    async def wait_for_the_others(_):
        await everyone_is_waiting.wait()
        return [ANSWER]

    answer = await run([source(f"s{n}", wait_for_the_others) for n in range(5)])
    assert [s.outcome for s in answer.sources] == ["ok"] * 5
    assert (answer.status, said(answer), len(answer.evidence)) == ("answered", ANSWER, 1)


async def test_round_two_recovers_with_the_reviewers_words(run):
    async def only_keywords(query):
        return [ANSWER] if query == "long refunds take" else ["Lunch is at noon."]

    answer = await run([source("wiki", only_keywords)])
    assert (answer.status, answer.rounds, said(answer), answer.gaps) == ("answered", 2, ANSWER, ())


async def test_a_source_described_as_unsuited_waits_for_round_two(run):
    asked = []
    unsuited = source("hr", replying(ANSWER, log=asked), "Search staff policies. Do not use it for refunds.")
    assert (await run([source("wiki", replying(ANSWER)), unsuited])).rounds == 1 and asked == []
    answer = await run([source("wiki", replying()), unsuited])
    assert (answer.status, answer.rounds) == ("answered", 2)


async def test_a_tool_gets_only_values_that_fit_its_schema(run):
    asked = []
    tracker = source("tracker", replying(log=asked), "Get one ticket.", Annotated[str, Field(pattern=r"^[A-Z]+-\d+$")])
    await run([tracker], "Did OPS-12 change fct_orders?")
    assert asked == ["OPS-12"]


async def test_it_ends_when_a_round_adds_nothing_and_never_repeats_a_search(run):
    asked = []
    answer = await run([source("wiki", replying("Lunch is at noon.", log=asked))], max_rounds=10)
    assert (answer.status, answer.rounds, answer.claims) == ("not_found", 2, ())
    assert len(asked) == len(set(asked)) == 2
    assert all(f'"{query}"' in answer.sources[0].detail for query in asked)


async def test_with_no_source_to_ask_it_still_ends_with_an_answer(run):
    assert (await run([])).status == "not_found"


async def test_an_open_part_makes_the_answer_partial_and_is_named(run):
    answer = await run([source("wiki", replying(ANSWER))], "How long do refunds take, and who repairs the roof?")
    assert (answer.status, said(answer)) == ("partial", ANSWER)
    assert answer.gaps == ("Nothing found answers: who repairs the roof?",)


@pytest.mark.parametrize("limit", [{"max_tool_calls": 1}, {"max_seconds": 1e-9}])
async def test_a_search_cut_short_by_a_limit_is_not_called_not_found(run, limit):
    answer = await run([source("wiki", replying())], **limit)
    assert (answer.status, answer.usage.tool_calls) == ("partial", 1)
    assert f"answer.{next(iter(limit))}" in answer.gaps[0]


def page_copy(name, version, *texts, live):
    """A source that gives these passages of one page."""
    server = MCPServer(name, log_level=None)

    @server.tool(description="Search documents.")
    async def search(query: str) -> SearchResult:
        passages = [passage(text, version=version, live=live) for text in texts]
        return SearchResult(hits=[Hit(**{**dict(each), "id": f"{version}{each.id}"}, score=1) for each in passages])

    return InProcessSource(server, timeout_seconds=20)


@pytest.mark.parametrize("indexed", [ANSWER, "Refunds take ten working days."])
@pytest.mark.parametrize("order", [1, -1])
async def test_of_an_indexed_and_a_newer_live_copy_only_the_live_one_is_cited(run, indexed, order):
    sources = [page_copy("index", "v1", indexed, live=False), page_copy("wiki", "v2", ANSWER, live=True)]
    answer = await run(sources[::order])
    assert (answer.status, said(answer), [each.version for each in answer.evidence]) == ("answered", ANSWER, ["v2"])
    assert len(answer.claims[0].citations) == 1


async def test_a_tool_that_fails_leaves_its_servers_other_tool_in_use(run):
    server = MCPServer("suite", log_level=None)

    @server.tool(description="Search tickets.")
    async def search_tickets(query: str) -> SearchResult:
        raise ToolError("The tracker is down.")

    @server.tool(description="Search pages.")
    async def search_pages(query: str) -> SearchResult:
        return SearchResult(hits=[Hit(**dict(passage(ANSWER)), score=1)] * (query == "long refunds take"))

    answer = await run([InProcessSource(server, timeout_seconds=20)])
    assert (answer.status, said(answer), answer.usage.tools["search_tickets"]) == ("partial", ANSWER, 1)
    assert answer.gaps == ("suite could not be searched (failed): The tracker is down.",)
