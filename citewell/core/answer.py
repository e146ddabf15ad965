"""A question's conversation, and its answer."""

from typing import Any, Literal

from pydantic import Field

from citewell.core.evidence import Evidence, SourceOutcome, Value

Verdict = Literal["supported", "unsupported", "contradicted"]
Status = Literal["answered", "partial", "conflicting", "not_found"]


class Turn(Value):
    role: Literal["user", "assistant"]
    content: str


class Citation(Value):
    evidence_id: str
    quote: str


class Claim(Value):
    text: str
    verdict: Verdict
    citations: tuple[Citation, ...]


class RemovedClaim(Value):
    text: str
    verdict: Verdict
    reason: str


class ConflictSide(Value):
    value: str
    claim: str  # the text of one of the answer's claims
    evidence_id: str
    updated: str | None  # its source's date


class Conflict(Value):
    """Sources that give different values for the same thing, the newest first."""

    question: str  # the part that they answer
    sides: tuple[ConflictSide, ...]


class Judgement(Value):
    verdict: Verdict
    score: float  # from 0 to 1; a supported claim has at least 0.5
    reason: str


class Usage(Value):
    tool_calls: int = 0
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    tools: dict[str, int] = Field(default_factory=dict)  # how often each was called


class Answer(Value):
    """Supported claims only. `evidence` is in order of first citation, so citation [n] is its nth item."""

    question: str
    status: Status
    claims: tuple[Claim, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    removed: tuple[RemovedClaim, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    nearest: tuple[Evidence, ...] = ()  # with no claims: the best matches, which did not answer
    sources: tuple[SourceOutcome, ...] = ()
    changes: tuple[dict[str, Any], ...] = ()
    impact: tuple[dict[str, Any], ...] = ()
    gaps: tuple[str, ...] = ()
    rounds: int = 0
    usage: Usage = Usage()
    trace_id: str

    @property
    def failed(self) -> bool:
        """Nothing was established because something went wrong, as opposed to nothing being there."""
        return self.status == "partial" and not self.claims
