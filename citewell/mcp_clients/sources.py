"""Our own servers and third-party ones, behind the one Source protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcp import Client
from mcp.server.mcpserver import MCPServer
from mcp.types import Tool

from citewell.core.errors import CitewellError
from citewell.core.evidence import SourceOutcome
from citewell.core.report import Report, Series
from citewell.core.sources import FOR_BROWSING, Choice, Fetched, ToolSpec
from citewell.mcp_clients.choices import on_elicitation, or_choice
from citewell.mcp_clients.connection import Connection
from citewell.mcp_clients.results import Found, error_text, mapped_evidence, native_evidence
from citewell.settings import QUERY_PLACEHOLDER, SourceSettings

_QUERY_SCHEMA = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "What to look for, in plain words."}},
    "required": ["query"],
}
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
        if isinstance(result, Choice):
            return result
        if result.is_error:
            raise CitewellError(error_text(result))
        content = result.structured_content
        report, series = Report.model_validate(content), Series.model_validate(content) if "days" in content else None
        return replace(_fetched(self.name, native_evidence(report)), report=report, series=series)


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
        hints = tool.annotations
        if hints and not hints.read_only_hint and (hints.read_only_hint is False or hints.destructive_hint):
            raise CitewellError(f"'{tool.name}' says that it changes things. Name a read-only tool.")
        if self.settings.arguments is None and len(needed := tool.input_schema.get("required", ())) > 1:
            raise CitewellError(f"'{tool.name}' needs {', '.join(needed)}. Set arguments in [sources.{self.name}].")
        schema = tool.input_schema if self.settings.arguments is None else _QUERY_SCHEMA
        return [ToolSpec(self.name, tool.name, self.settings.description or tool.description or "", schema)]

    async def call(
        self, tool: str, arguments: Mapping[str, Any], replies: Mapping[str, str] | None = None
    ) -> Fetched | Choice:
        if tool != self.settings.tool:
            raise CitewellError(f"the tool '{tool}' is not allowed")
        template = self.settings.arguments
        sent = dict(arguments) if template is None else _filled(template, arguments["query"])
        result = await self._connection.use(lambda client: or_choice(self.name, replies, client.call_tool(tool, sent)))
        if isinstance(result, Choice):
            return result
        if result.is_error:
            raise CitewellError(error_text(result))
        return _fetched(self.name, mapped_evidence(result, self.name, self.settings.results))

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


def _filled(template: Any, query: str) -> Any:
    if isinstance(template, dict):
        return {key: _filled(value, query) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, query) for value in template]
    if not isinstance(template, str):
        return template
    if template != QUERY_PLACEHOLDER:
        # Within a larger string, such as `text ~ "{query}"`, the text must not end the quotation.
        query = query.translate(str.maketrans("\"'\\", "   "))
    return template.replace(QUERY_PLACEHOLDER, query)


def _fetched(source: str, found: Found) -> Fetched:
    evidence, notes = found
    return Fetched(SourceOutcome(name=source, outcome="ok" if evidence else "empty"), evidence, notes)
