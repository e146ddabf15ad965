"""Sources as the planner and the graph see them: described tools that return evidence."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import AwareDatetime

from citewell.core.evidence import Evidence, SourceOutcome, Value
from citewell.core.report import Report, Series

# In the `_meta` of a tool that pages through the index and returns no evidence, so that no planner is offered it.
FOR_BROWSING = "citewell/browsing"
# In the `_meta` of each tool that the gateway lists: {server, tool, source?}.
ORIGIN = "citewell/origin"
# In the `_meta` of the gateway's lists: the servers that are missing from one, each as a SourceOutcome.
UNAVAILABLE = "citewell/unavailable"
# In the `_meta` of a call: the asker's clock and filters, as an `Asked`.
ASKED = "citewell/asked"


class Asked(Value):
    """What holds for every call of one question, whatever a planner puts in the arguments."""

    now: AwareDatetime | None = None
    time_zone: str | None = None
    collections: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class ToolSpec:
    source: str
    name: str
    description: str
    schema: Mapping[str, Any]

    @property
    def key(self) -> str:
        return f"{self.source}/{self.name}"

    @property
    def properties(self) -> Mapping[str, Mapping[str, Any]]:
        found: Mapping[str, Mapping[str, Any]] = self.schema.get("properties", {})
        return found

    @property
    def required(self) -> Sequence[str]:
        return list(self.schema.get("required", ()))


@dataclass(frozen=True)
class Step:
    """One call of one tool."""

    source: str
    tool: str
    arguments: Mapping[str, Any]
    subject: str  # what it looks for, in words for people
    question: str  # the part of the question that it serves

    @property
    def signature(self) -> str:
        """Equal for two steps that make the same search, however it is spaced, cased or punctuated."""
        arguments = {
            name: " ".join(value.casefold().split()).rstrip("?.! ") if isinstance(value, str) else value
            for name, value in self.arguments.items()
        }
        return json.dumps([self.source, self.tool, arguments], sort_keys=True)


class Choice(Value):
    """A source's question back to the asker."""

    source: str
    message: str
    options: tuple[str, ...]

    @property
    def key(self) -> str:
        return json.dumps([self.source, self.message, self.options])


@dataclass(frozen=True)
class Fetched:
    outcome: SourceOutcome
    evidence: Sequence[Evidence] = ()
    notes: Sequence[str] = ()
    report: Report | None = None
    series: Series | None = None


class Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def timeout_seconds(self) -> float: ...

    async def tools(self) -> Sequence[ToolSpec]: ...

    async def call(
        self, tool: str, arguments: Mapping[str, Any], replies: Mapping[str, str] | None = None
    ) -> Fetched | Choice:
        """With `replies`, by each choice's key, the source may ask back."""
