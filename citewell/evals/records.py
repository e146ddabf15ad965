"""What a saved run holds: a header, what happened to each case, and the judge's rulings."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from citewell.core.answer import Answer, Citation, Judgement
from citewell.core.evidence import Evidence, Hit, Value
from citewell.evals.cases import Case, Kind

FORMAT = "citewell-eval"
VERSION = 1


class Header(Value):
    format: str = FORMAT
    version: int = VERSION
    citewell: str
    started: str
    kind: Kind
    source: str
    cases: int
    digest: str  # of the cases and settings, by which an interrupted run is known again
    settings: dict[str, Any]
    without_reviewer: bool = False


class Rejected(Value):
    """A claim that the reviewer removed, with what it cited."""

    text: str
    reason: str
    citations: tuple[Citation, ...] = ()
    evidence: tuple[Evidence, ...] = ()


class Record(Value):
    case: Case
    error: str | None = None
    answer: Answer | None = None
    rejected: tuple[Rejected, ...] = ()
    hits: tuple[Hit, ...] | None = None
    judgement: Judgement | None = None
    seconds: float | None = None  # of the search or the check; an answer has its own


class Ruling(Value):
    holds: bool | None  # None if the judge gave no readable reply
    reason: str


@dataclass
class Run:
    path: Path
    header: Header
    records: dict[str, Record] = field(default_factory=dict)
    rulings: dict[str, Ruling] = field(default_factory=dict)

    @property
    def missing(self) -> int:
        return self.header.cases - len(self.records)
