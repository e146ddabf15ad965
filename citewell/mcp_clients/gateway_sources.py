"""The servers behind the gateway, each as a source. Which there are is the registry's to say."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from mcp import Client
from mcp.types import RequestParamsMeta, Tool

from citewell.core.errors import AccessDeniedError, CitewellError, UsageError
from citewell.core.evidence import SearchResult, SourceOutcome
from citewell.core.json_values import object_at
from citewell.core.sources import ASKED, FOR_BROWSING, ORIGIN, UNAVAILABLE, Asked, Choice, Fetched, Source, ToolSpec
from citewell.mcp_clients.choices import on_elicitation, or_choice
from citewell.mcp_clients.gateway import Gateway
from citewell.mcp_clients.mapping import mapped_arguments, mapped_fetch, mapped_spec, native_fetch
from citewell.mcp_clients.results import error_of
from citewell.settings import ToolMapping
from citewell.telemetry.traceparent import current_traceparent


@dataclass(frozen=True)
class GatewaySource:
    name: str
    timeout_seconds: float
    gateway: Gateway
    asked: Asked
    listed: Mapping[str, Tool]  # by the names that the server gives them
    failure: SourceOutcome | None = None

    async def tools(self) -> Sequence[ToolSpec]:
        if self.failure:
            raise (AccessDeniedError if self.failure.outcome == "denied" else CitewellError)(self.failure.detail)
        return [
            mapped_spec(self.name, own, mapping)
            if (mapping := _mapping(tool))
            else ToolSpec(self.name, name, tool.description or "", tool.input_schema)
            for name, tool in self.listed.items()
            for own in [tool.model_copy(update={"name": name})]
        ]

    async def call(
        self, tool: str, arguments: Mapping[str, Any], replies: Mapping[str, str] | None = None
    ) -> Fetched | Choice:
        if not (listed := self.listed.get(tool)):
            raise CitewellError(self.failure.detail if self.failure else f"it no longer offers {tool}")
        mapping = _mapping(listed)
        sent = mapped_arguments(mapping, arguments) if mapping else dict(arguments)
        meta = _meta({ASKED: self.asked.model_dump(mode="json", exclude_defaults=True)})
        result = await self.gateway.use(
            lambda client: or_choice(self.name, replies, client.call_tool(listed.name, sent, meta=meta)),
            None if replies is None else on_elicitation,
        )
        if isinstance(result, Choice):
            return result
        if not mapping:
            return native_fetch(self.name, result)
        fetched = mapped_fetch(self.name, result, mapping)
        return replace(fetched, evidence=[each.model_copy(update={"live": True}) for each in fetched.evidence])


async def gateway_sources(gateway: Gateway, asked: Asked, timeout_seconds: float) -> list[Source]:
    """A server that could not be listed is among them, and fails when it is asked for its tools."""
    tools, failures = await _listed(gateway, timeout_seconds)
    by_server: dict[str, dict[str, Tool]] = defaultdict(dict)
    for tool in filter(_gives_evidence, tools):
        by_server[_origin(tool)["server"]][_origin(tool)["tool"]] = tool
    return [
        *(GatewaySource(name, timeout_seconds, gateway, asked, own) for name, own in by_server.items()),
        *(GatewaySource(failure.name, timeout_seconds, gateway, asked, {}, failure) for failure in failures),
    ]


async def search_through(gateway: Gateway, arguments: dict[str, Any], timeout_seconds: float) -> SearchResult:
    tools, failures = await _listed(gateway, timeout_seconds)
    if not (tool := next((each for each in tools if _origin(each).get("tool") == "search_domain"), None)):
        raise CitewellError(" ".join(["The gateway offers you no search_domain.", *(each.detail for each in failures)]))
    if arguments["limit"] > (most := tool.input_schema["properties"]["limit"]["maximum"]):
        raise UsageError(f"Through the gateway, k is at most {most}.")
    async with gateway.deadline(timeout_seconds):
        result = await gateway.use(lambda client: client.call_tool(tool.name, arguments))
    if result.is_error:
        raise error_of(result)
    return SearchResult.model_validate(result.structured_content)


async def _listed(gateway: Gateway, seconds: float) -> tuple[list[Tool], list[SourceOutcome]]:
    async def list_tools(client: Client) -> tuple[list[Tool], list[SourceOutcome]]:
        page = await client.list_tools(meta=_meta({}))
        return page.tools, [SourceOutcome(**each) for each in (page.meta or {}).get(UNAVAILABLE, ())]

    async with gateway.deadline(seconds):
        return await gateway.use(list_tools)


def _gives_evidence(tool: Tool) -> bool:
    """One that the registry maps, or one that says it only reads and returns hits as ours do."""
    returns_hits = "hits" in object_at(tool.output_schema, "properties") and not (tool.meta or {}).get(FOR_BROWSING)
    is_native = returns_hits and tool.annotations is not None and tool.annotations.read_only_hint is True
    return bool(_origin(tool)) and (is_native or _mapping(tool) is not None)


def _origin(tool: Tool) -> dict[str, Any]:
    return object_at(tool.meta, ORIGIN)


def _mapping(tool: Tool) -> ToolMapping | None:
    return ToolMapping.model_validate(given) if (given := _origin(tool).get("source")) else None


def _meta(entries: dict[str, Any]) -> RequestParamsMeta:
    return cast(RequestParamsMeta, {**entries, **current_traceparent()})
