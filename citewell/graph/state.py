"""The graph's state, and the context that stays out of it."""

import operator
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from typing_extensions import TypedDict  # which pydantic needs before Python 3.12

from citewell.agents.roles import Agents, Call, Dispute, Draft, Finding, Gap, Part
from citewell.core.answer import RemovedClaim, Turn
from citewell.core.evidence import Evidence, SourceOutcome
from citewell.core.models import Ledger
from citewell.core.sources import Source, Step, ToolSpec
from citewell.settings import AnswerSettings


def union_by_id(held: dict[str, Evidence], found: dict[str, Evidence]) -> dict[str, Evidence]:
    """Additive, yet a passage that several rounds or sources return is held once."""
    return {**held, **{key: evidence for key, evidence in found.items() if key not in held}}


class State(TypedDict, total=False):
    """One question's. Each question starts from an empty one."""

    question: str
    history: Sequence[Turn]
    tools: Sequence[ToolSpec]
    unlisted: Sequence[SourceOutcome]  # the sources that failed before they could be asked
    round: int
    parts: Sequence[Part]
    steps: Sequence[Step]
    calls: Annotated[list[Call], operator.add]
    evidence: Annotated[dict[str, Evidence], union_by_id]  # screened: all that an agent ever sees
    real_texts: Annotated[dict[str, str], operator.or_]  # by evidence id, for the answer alone
    evidence_read: int  # how much the writer had to go on when it last wrote
    drafts: Sequence[Draft] | None  # None when a round found nothing new
    findings: Annotated[list[Finding], operator.add]
    removed: Annotated[list[RemovedClaim], operator.add]
    gaps: Sequence[Gap]
    disputes: Sequence[Dispute]
    stopped_by: str  # the limit that ended the search early
    spent: Ledger  # a copy of the context's, for a question that is resumed


class Dispatch(TypedDict):
    step: Step
    round: int


@dataclass(frozen=True)
class Context:
    agents: Agents
    sources: Mapping[str, Source]
    limits: AnswerSettings
    replies: Mapping[str, str] | None  # None if the asker cannot be asked back
    ledger: Ledger
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds_spent(self) -> float:
        return time.monotonic() - self.started
