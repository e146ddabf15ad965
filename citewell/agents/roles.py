"""The roles, and the values that pass between them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Protocol

import pydantic

from citewell.core.answer import Citation, Claim, RemovedClaim, Turn
from citewell.core.evidence import Evidence, SourceOutcome
from citewell.core.models import Ledger
from citewell.core.report import Report, Series
from citewell.core.sources import Step, ToolSpec


@dataclass(frozen=True)
class Part:
    """One of the things a question asks, worded to stand alone."""

    text: str
    leans_on_earlier: bool = False  # as "who owns it?" leans on the answer before it


@dataclass(frozen=True)
class Gap:
    """The reviewer's note to the planner."""

    part: Part
    missing: str  # what to look for next
    is_open: bool = True  # False when the part is answered and only a further claim lacked support
    is_lead: bool = False  # nothing is lacking, but what was found leads somewhere


# A checkpoint gives tuples back as lists, which pydantic puts right.
@pydantic.dataclasses.dataclass(frozen=True)
class Call:
    step: Step
    round: int
    outcome: SourceOutcome
    evidence_ids: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    report: Report | None = None
    series: Series | None = None


def best_first(calls: Iterable[Call]) -> list[str]:
    """Evidence ids: every call's best, then every call's second, and so on."""
    rows = zip_longest(*(call.evidence_ids for call in calls))
    return list(dict.fromkeys(key for row in rows for key in row if key))


@pydantic.dataclasses.dataclass(frozen=True)
class Draft:
    part: Part
    text: str
    citations: tuple[Citation, ...]
    place: int = 0  # lower comes earlier in the answer; equals go by their parts
    is_finding: bool = False  # quoted from what a tool worked out or pointed to, so no model need judge it


@dataclass(frozen=True)
class Finding:
    part: Part
    claim: Claim
    place: int = 0


@dataclass(frozen=True)
class Brief:
    """All that is known so far about one question."""

    question: str
    history: Sequence[Turn] = ()
    tools: Sequence[ToolSpec] = ()
    parts: Sequence[Part] = ()
    calls: Sequence[Call] = ()
    evidence: Mapping[str, Evidence] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    removed: Sequence[RemovedClaim] = ()
    gaps: Sequence[Gap] = ()

    @property
    def parts_to_write(self) -> list[Part]:
        return list(dict.fromkeys(gap.part for gap in self.gaps)) or list(self.parts)


@dataclass(frozen=True)
class Plan:
    parts: Sequence[Part]
    steps: Sequence[Step]


@dataclass(frozen=True)
class Review:
    findings: Sequence[Finding]
    removed: Sequence[RemovedClaim]
    gaps: Sequence[Gap]


@dataclass(frozen=True)
class Side:
    finding: Finding  # which cites one passage
    value: str


@dataclass(frozen=True)
class Dispute:
    """Different values for the thing that a part asks about."""

    part: Part
    sides: Sequence[Side]


class Planner(Protocol):
    async def plan(self, brief: Brief, ledger: Ledger) -> Plan: ...


class Writer(Protocol):
    async def write(self, brief: Brief, ledger: Ledger) -> Sequence[Draft]: ...


class Reviewer(Protocol):
    async def review(self, brief: Brief, drafts: Sequence[Draft], ledger: Ledger) -> Review: ...


class Comparer(Protocol):
    async def compare(self, brief: Brief) -> Sequence[Dispute]: ...


@dataclass(frozen=True)
class Agents:
    planner: Planner
    writer: Writer
    reviewer: Reviewer
    comparer: Comparer | None = None
