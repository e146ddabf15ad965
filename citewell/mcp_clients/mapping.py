"""Between a tool and a source: what the planner is offered, what is sent, and what is made of the result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mcp.types import CallToolResult, Tool

from citewell.core.errors import CitewellError
from citewell.core.evidence import SourceOutcome
from citewell.core.report import Report, Series
from citewell.core.sources import Fetched, ToolSpec
from citewell.mcp_clients.results import Found, error_of, mapped_evidence, native_evidence
from citewell.settings import QUERY_PLACEHOLDER, ToolMapping

_QUERY_SCHEMA = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "What to look for, in plain words."}},
    "required": ["query"],
}


def native_fetch(source: str, result: CallToolResult) -> Fetched:
    if result.is_error:
        raise error_of(result)
    content = result.structured_content
    report, series = Report.model_validate(content), Series.model_validate(content) if "days" in content else None
    return replace(_fetched(source, native_evidence(report)), report=report, series=series)


def mapped_spec(source: str, tool: Tool, mapping: ToolMapping) -> ToolSpec:
    hints = tool.annotations
    if hints and not hints.read_only_hint and (hints.read_only_hint is False or hints.destructive_hint):
        raise CitewellError(f"'{tool.name}' says that it changes things. Name a read-only tool.")
    if mapping.arguments is None and len(needed := tool.input_schema.get("required", ())) > 1:
        raise CitewellError(f"'{tool.name}' needs {', '.join(needed)}. Set arguments in [sources.{source}].")
    schema = tool.input_schema if mapping.arguments is None else _QUERY_SCHEMA
    return ToolSpec(source, tool.name, mapping.description or tool.description or "", schema)


def mapped_arguments(mapping: ToolMapping, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return dict(arguments if mapping.arguments is None else _filled(mapping.arguments, arguments["query"]))


def mapped_fetch(source: str, result: CallToolResult, mapping: ToolMapping) -> Fetched:
    if result.is_error:
        raise error_of(result)
    return _fetched(source, mapped_evidence(result, source, mapping.results))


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
