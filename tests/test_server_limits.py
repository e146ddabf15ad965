"""Our MCP servers and clients at each limit, and one past it."""

import pytest
from mcp import Client, MCPError
from mcp.types import CallToolResult, ElicitRequestFormParams

from citewell.core.access import OWNER
from citewell.mcp_clients.choices import on_elicitation, or_choice
from citewell.mcp_clients.results import mapped_evidence
from citewell.settings import ResultMapping

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("server", "tool", "arguments", "limit", "said"),
    [
        ("domain-search", "search_domain", lambda n: {"query": "a" * n}, 4000, "4,000"),
        ("domain-search", "search_domain", lambda n: {"query": "a", "question": "a" * n}, 4000, "4,000"),
        ("domain-search", "search_domain", lambda n: {"query": "a", "limit": n}, 50, "50"),
        ("code", "search_code", lambda n: {"pattern": "a", "limit": n}, 50, "50"),
        ("lineage-graph", "find_changes", lambda n: {"metric": "a" * n}, 5000, "5000"),
    ],
)
async def test_each_limit_admits_its_value_and_names_itself_one_past_it(citewell, server, tool, arguments, limit, said):
    async with Client(citewell._workspace.server(server, OWNER)) as client:
        at, past = [await client.call_tool(tool, arguments(n)) for n in (limit, limit + 1)]
    assert not at.is_error and past.is_error and said in past.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_arguments_with_no_limit_of_their_own_are_bounded_together(citewell, mode):
    room = 200_000 - len('{"path": ""}')
    async with Client(citewell._workspace.server("code", OWNER), mode=mode) as client:
        assert not (await client.call_tool("read_lines", {"path": "é" * room})).is_error
        with pytest.raises(
            MCPError, match=r"^The arguments have 200,001 characters; the limit is 200,000\. Send less\.$"
        ):
            await client.call_tool("read_lines", {"path": "é" * (room + 1)})


@pytest.mark.parametrize(
    ("count", "length", "notes"),
    [
        (20, 20_000, []),
        (21, 20_000, ["Using 20 of 21 results."]),
        (20, 20_001, ["Long results were cut at 20,000 characters."]),
    ],
)
def test_results_of_another_server_are_said_to_be_cut_only_past_the_limits(count, length, notes):
    items = [{"text": "a" * length, "uri": f"https://wiki.example/{number}"} for number in range(count)]
    result = CallToolResult(content=[], structured_content={"result": items})
    evidence, told = mapped_evidence(result, "wiki", ResultMapping())
    assert ([len(each.text) for each in evidence], told) == ([20_000] * 20, notes)


@pytest.mark.parametrize(("count", "is_declined"), [(50, False), (51, True)])
async def test_a_choice_of_too_many_options_is_declined(count, is_declined):
    schema = {"type": "object", "properties": {"table": {"type": "string", "enum": list(map(str, range(count)))}}}
    reply = await or_choice(
        "wiki", {}, on_elicitation(None, ElicitRequestFormParams(message="?", requested_schema=schema))
    )
    assert (getattr(reply, "action", "") == "decline") == is_declined
