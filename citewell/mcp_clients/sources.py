"""Our own servers and third-party ones, behind the one Source protocol."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mcp import Client
from mcp.server.mcpserver import MCPServer
from mcp.types import Tool

from citewell.core.errors import CitewellError
from citewell.core.sources import FOR_BROWSING, Choice, Fetched, ToolSpec
from citewell.mcp_clients.choices import on_elicitation, or_choice
from citewell.mcp_clients.connection import Connection
from citewell.mcp_clients.mapping import mapped_arguments, mapped_fetch, mapped_spec, native_fetch
from citewell.settings import SourceSettings

_MOST_TOOL_PAGES = 50


class InProcessSource:
    """One of our servers, called through the real MCP client."""

    def __init__(self, server: MCPServer, timeout_seconds: float) -> None:
        self.name = server.name
        self.timeout_seconds = timeout_seconds
        self._server = server

    async def tools(self) -> Sequence[ToolSpec]:
        async with Client(self._server) as client:
            listed = await _all_tools(client)
        return [
            ToolSpec(self.name, tool.name, tool.description or "", tool.input_schema)
            for tool in listed
            if not (tool.meta or {}).get(FOR_BROWSING)
        ]

    async def call(
        self, tool: str, arguments: Mapping[str, Any], replies: Mapping[str, str] | None = None
    ) -> Fetched | Choice:
        async with Client(self._server, elicitation_callback=None if replies is None else on_elicitation) as client:
            result = await or_choice(self.name, replies, client.call_tool(tool, dict(arguments)))
        return result if isinstance(result, Choice) else native_fetch(self.name, result)


class ConfiguredSource:
    """A server named in citewell.toml. Only its one allowed tool is ever offered or called."""

    def __init__(
        self, name: str, settings: SourceSettings, home: Path, timeout_seconds: float, may_ask_back: bool = False
    ) -> None:
        self.name = name
        self.timeout_seconds = settings.timeout_seconds or timeout_seconds
        self.settings = settings
        self._connection = Connection(settings, home, on_elicitation if may_ask_back else None)

    async def tools(self) -> Sequence[ToolSpec]:
        listed = {tool.name: tool for tool in await self._connection.use(_all_tools)}
        tool = listed.get(self.settings.tool)
        if tool is None:
            raise CitewellError(f"it has no tool '{self.settings.tool}'. It offers: {', '.join(listed)}.")
        return [mapped_spec(self.name, tool, self.settings)]

    async def call(
        self, tool: str, arguments: Mapping[str, Any], replies: Mapping[str, str] | None = None
    ) -> Fetched | Choice:
        if tool != self.settings.tool:
            raise CitewellError(f"the tool '{tool}' is not allowed")
        sent = mapped_arguments(self.settings, arguments)
        result = await self._connection.use(lambda client: or_choice(self.name, replies, client.call_tool(tool, sent)))
        return result if isinstance(result, Choice) else mapped_fetch(self.name, result, self.settings)

    async def close(self) -> None:
        await self._connection.close()


async def _all_tools(client: Client) -> list[Tool]:
    tools: list[Tool] = []
    cursor = None
    for _ in range(_MOST_TOOL_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools
