"""What the asker is told while a question is worked on."""

from collections.abc import Sequence

from citewell.agents.roles import Call, Review
from citewell.core.conversation import Event
from citewell.core.counts import counted
from citewell.core.errors import one_line
from citewell.core.evidence import SourceOutcome
from citewell.core.sources import Step


def working(text: str) -> Event:
    return Event(kind="working", text=text)


def planned(round_number: int, steps: Sequence[Step]) -> Event:
    details = tuple(f"{step.source}: {one_line(step.subject, 120)}" for step in steps)
    return Event(kind="plan", text=f"Round {round_number}: planned {counted(len(steps), 'call')}", details=details)


def returned(call: Call) -> Event:
    if call.outcome.is_failure:
        return failed(call.outcome)
    found = counted(len(call.evidence_ids), "passage") if call.evidence_ids else "nothing"
    return Event(kind="source", text=f"{call.outcome.name} returned {found}")


def failed(outcome: SourceOutcome) -> Event:
    told = {"denied": "refused access", "timeout": "timed out"}.get(outcome.outcome, "failed")
    return Event(kind="source", text=f"{outcome.name} {told}", details=(outcome.detail,), is_failure=True)


def reviewed(round_number: int, review: Review) -> Event:
    kept = counted(len({finding.claim.text for finding in review.findings}), "claim")
    open_parts = dict.fromkeys(f"Still open: {gap.part.text}" for gap in review.gaps if gap.is_open)
    text = f"Round {round_number} reviewed: {kept} kept, {len(review.removed)} removed"
    return Event(kind="review", text=text, details=tuple(open_parts))
