"""A gateway that takes a request and never finishes its reply."""

import asyncio
from typing import Annotated

import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer
from pydantic import Field

from citewell import CitewellError
from citewell.app.login import gateway_with
from citewell.core.sources import ORIGIN
from citewell.mcp_clients.gateway import Gateway
from citewell.mcp_clients.gateway_sources import search_through
from tests.support.hanging import hanging

pytestmark = pytest.mark.anyio


async def test_a_route_that_drips_is_given_up(monkeypatch):
    monkeypatch.setattr("citewell.mcp_clients.gateway._ROUTE_SECONDS", 0.2)
    with hanging("drips its body") as server, pytest.raises(CitewellError, match=f"{server.url} did not reply in 0.2"):
        await gateway_with(server.url, "token").route("GET", "/me")


async def test_a_search_is_given_up_though_the_tools_were_listed(monkeypatch):
    server = MCPServer("gateway")

    @server.tool(meta={ORIGIN: {"server": "search", "tool": "search_domain"}})
    async def search_domain(limit: Annotated[int, Field(le=50)]) -> str:
        await asyncio.Event().wait()

    async with Client(server) as client:
        monkeypatch.setattr(Gateway, "use", lambda _, work: work(client))
        with pytest.raises(CitewellError, match=r"did not reply in 0\.5 s"):
            await search_through(gateway_with("http://127.0.0.1/mcp", "token"), {"limit": 8}, 0.5)
