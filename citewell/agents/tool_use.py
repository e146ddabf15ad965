"""Chooses and fills tools from their descriptions and argument schemas alone."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from citewell.agents.fit import Ask
from citewell.core.names import is_file_name, literals, quoted_phrases
from citewell.core.sources import Step, ToolSpec
from citewell.core.words import stems

Takes = Literal["words", "literal", "path", "sql"]

_MOST_LITERALS = 3
_ALL_USES = 25
_MOST_TOOLS_AT_ONCE = 8
_PATH = re.compile(r"\b(?:path|file ?name)\b")
_LITERAL = re.compile(r"\b(?:exact|literal|identifier|pattern|regex|id|key|table|column|symbol)\b")
_WORDS = re.compile(r"\b(?:q|query|question|search|keywords?|text|plain words)\b")
_WARNING = re.compile(r"\b(?:do not|don't|not for|never)\b", re.IGNORECASE)
_LINE_RANGE = re.compile(r"\blines? (\d{1,7})(?:\s*(?:-|–|to|and)\s*(\d{1,7}))?", re.IGNORECASE)


def main_argument(tool: ToolSpec) -> tuple[str, Takes] | None:
    """The one string a tool needs, and what kind it wants. None if it needs more than one thing."""
    names = tool.required or [name for name in tool.properties if _WORDS.search(name.replace("_", " "))][:1]
    if len(names) != 1 or "string" not in str(_types(schema := tool.properties.get(names[0], {}))):
        return None
    if names[0] == "sql":
        return names[0], "sql"
    if "pattern" in schema or "enum" in schema:
        return names[0], "literal"
    for text in (names[0].replace("_", " "), str(schema.get("description", ""))):
        kinds: tuple[tuple[Takes, re.Pattern[str]], ...] = (
            ("words", _WORDS),
            ("path", _PATH),
            ("literal", _LITERAL),
        )
        for takes, sign in kinds:
            if sign.search(text.lower()):
                return names[0], takes
    return names[0], "words"


def takes_words(tool: ToolSpec) -> bool:
    main = main_argument(tool)
    return main is not None and main[1] == "words"


def suited_tools(tools: Sequence[ToolSpec], question: str) -> list[ToolSpec]:
    """For a first look: those not warned off this question, and the best described if there are many."""
    asked = stems(question)

    def fit(tool: ToolSpec) -> int:
        sentences = re.split(r"(?<=[.;])\s+", tool.description)
        warned = stems(" ".join(filter(_WARNING.search, sentences)))
        offered = stems(f"{tool.name} {' '.join(s for s in sentences if not _WARNING.search(s))}")
        return len(asked & offered) - len(asked & (warned - offered - stems("use list questions")))

    ranked = sorted(tools, key=lambda tool: -fit(tool))
    searches = list(filter(takes_words, ranked))
    chosen = [tool for tool in searches if fit(tool) >= 0][:_MOST_TOOLS_AT_ONCE] or searches[:1]
    return [tool for tool in tools if tool in chosen or tool not in searches]


def steps_for(tool: ToolSpec, query: str, question: str, hits: int = 0) -> list[Step]:
    """The calls of this tool that could find `query`, in service of `question`."""
    if not (main := main_argument(tool)) or main[1] == "sql":  # only a model writes SQL
        return []
    name, takes = main
    if takes == "words":
        return [step_with(tool, query, question, hits)]
    named = [*literals(query), *quoted_phrases(query)]
    if takes == "path":
        return [step_with(tool, value, question) for value in named if is_file_name(value)][:_MOST_LITERALS]
    schema = tool.properties[name]
    named += [value for value in schema.get("enum", ()) if isinstance(value, str) and stems(value) <= stems(query)]
    return [step_with(tool, value, question) for value in named if _allows(schema, value)][:_MOST_LITERALS]


def step_with(tool: ToolSpec, value: str, question: str, hits: int = 0) -> Step:
    """Calls a tool that has a main argument, adding what else the question can fill.

    A tool that ranks by the question is asked for that many `hits`, which cost it no more than its default.
    """
    name, takes = main_argument(tool) or ("query", "words")
    arguments: dict[str, Any] = {name: value}
    if name != "question" and "question" in tool.properties:
        arguments["question"] = question
        if 0 < hits <= tool.properties.get("limit", {}).get("maximum", 0):
            arguments["limit"] = hits
    ask = Ask(question)
    wants_all = takes == "literal" and (ask.wants_uses_of or ask.wants_inputs_of)
    if wants_all and tool.properties.get("limit", {}).get("maximum", 0) >= _ALL_USES:
        arguments["limit"] = _ALL_USES
    if takes == "path" and (lines := _LINE_RANGE.search(question)):
        bounds = sorted((max(1, int(lines[1])), max(1, int(lines[2] or lines[1]))))
        for argument in tool.properties:
            if match := re.fullmatch(r"(?:(first|start)|last|end)_line", argument):
                arguments[argument] = bounds[0] if match[1] else bounds[1]
    return Step(tool.source, tool.name, arguments, value, question)


def _types(schema: Mapping[str, Any]) -> list[Any]:
    return [option.get("type", "string") for option in schema.get("anyOf", [schema])]


def _allows(schema: Mapping[str, Any], value: str) -> bool:
    try:
        return value in schema.get("enum", [value]) and bool(re.search(schema.get("pattern", ""), value))
    except re.error:  # JSON Schema's dialect is not quite Python's; the server will judge
        return True
