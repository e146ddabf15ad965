"""What the MCP servers take at each limit, and say one past it."""

import pytest
from mcp import Client, MCPError

from citewell.core.access import OWNER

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
