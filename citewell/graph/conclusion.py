"""Builds the answer from the final state. Code decides its status and the order of its citations."""

from collections import Counter
from collections.abc import Mapping, Sequence

from citewell.agents.roles import Call, Dispute, best_first
from citewell.core.answer import Answer, Claim, Conflict, ConflictSide, Status, Usage
from citewell.core.errors import one_line
from citewell.core.evidence import Evidence, SourceOutcome
from citewell.core.report import Report
from citewell.graph.copies import without_copies
from citewell.graph.state import Context, State

_NEAREST = 3


def conclude(state: State, context: Context) -> Answer:
    findings = sorted(state["findings"], key=lambda finding: (finding.place, state["parts"].index(finding.part)))
    sides = [side.finding.claim for dispute in state["disputes"] for side in dispute.sides]
    claims = _distinct([finding.claim for finding in findings], sides)
    cited = dict.fromkeys(citation.evidence_id for claim in claims for citation in claim.citations)
    quotes = {citation.quote for claim in claims for citation in claim.citations}
    reports = [call.report for call in state["calls"] if call.report and _is_relied_on(call.report, quotes)]
    explained = next((report for report in reports if report.changes), Report())
    sources = [*_by_source(state["calls"]), *state["unlisted"]]
    answered = {finding.part for finding in state["findings"]}
    problems = [f"{s.name} could not be searched ({s.outcome}): {s.detail}" for s in sources if s.is_failure]
    problems += dict.fromkeys(
        [*(problem for report in reports for problem in report.problems), *context.ledger.problems]
    )
    open_parts = [gap.part for gap in state["gaps"] if gap.is_open]
    if open_parts and state["stopped_by"]:
        problems.append(f"The search stopped early, at the limit answer.{state['stopped_by']}.")
    verdict = "Not answered" if problems else "Nothing found answers"
    unanswered = [f"{'Not fully answered' if part in answered else verdict}: {part.text}" for part in open_parts]
    status: Status = "not_found" if not (claims or problems) else "partial" if problems or unanswered else "answered"
    kept = {claim.text for claim in claims}
    ledger, nearest = context.ledger, () if claims else best_first(without_copies(state)[1])[:_NEAREST]
    return Answer(
        question=state["question"],
        status="conflicting" if state["disputes"] else status,
        claims=tuple(claims),
        conflicts=tuple(_conflict(dispute, state["evidence"]) for dispute in state["disputes"]),
        removed=tuple({claim.text: claim for claim in state["removed"] if claim.text not in kept}.values()),
        evidence=tuple(state["evidence"][key] for key in cited),
        nearest=tuple(state["evidence"][key] for key in nearest),
        sources=tuple(sources),
        changes=tuple(change.model_dump(mode="json") for change in explained.changes),
        impact=tuple(table.model_dump(mode="json") for table in explained.impact),
        gaps=(*problems, *unanswered),
        rounds=state["round"],
        usage=Usage(
            tool_calls=len(state["calls"]),
            tools=Counter(call.step.tool for call in state["calls"]),
            model_calls=ledger.calls,
            input_tokens=ledger.input_tokens,
            output_tokens=ledger.output_tokens,
            seconds=round(context.seconds_spent, 2),
        ),
        trace_id="",  # the caller's to give
    )


def _is_relied_on(report: Report, quotes: set[str]) -> bool:
    """Its doubts matter if it is a plain search, if the answer quotes what it traced, or if it is empty for them."""
    return not (report.hits and report.points) or any(
        p.quote in quotes and p.aspect not in ("job", "owner") for p in report.points
    )


def _conflict(dispute: Dispute, evidence: Mapping[str, Evidence]) -> Conflict:
    sides = [
        ConflictSide(value=side.value, claim=side.finding.claim.text, evidence_id=key, updated=evidence[key].updated)
        for side in dispute.sides
        for key in [side.finding.claim.citations[0].evidence_id]
    ]
    sides.sort(key=lambda side: side.updated or "", reverse=True)
    return Conflict(question=dispute.part.text, sides=tuple(sides))


def _distinct(claims: Sequence[Claim], sides: Sequence[Claim]) -> list[Claim]:
    """One excerpt may answer two parts, or lie within another; it is said once. A conflict's sides always stand."""
    unique = {claim.text: claim for claim in (*reversed(claims), *sides)}
    texts = list(dict.fromkeys(claim.text for claim in claims))
    return [
        unique[text]
        for text in texts
        if unique[text] in sides or not any(text != other and text in other for other in texts)
    ]


def _by_source(calls: Sequence[Call]) -> list[SourceOutcome]:
    """One outcome for each source: a failure if any call failed, else what was searched for."""
    outcomes = []
    for name in dict.fromkeys(call.outcome.name for call in calls):
        own = [call for call in calls if call.outcome.name == name]
        if failures := [call.outcome for call in own if call.outcome.is_failure]:
            by_tool = {call.step.tool: call.outcome.detail for call in reversed(own) if call.outcome.is_failure}
            detail = " ".join(dict.fromkeys(reversed(by_tool.values())))  # two tools may front two services
            outcomes.append(failures[0].model_copy(update={"detail": detail}))
            continue
        searched = "; ".join(dict.fromkeys(f'"{one_line(call.step.subject, 200)}"' for call in own))
        notes = dict.fromkeys(note for call in own for note in call.notes)
        found = any(call.evidence_ids for call in own)
        outcomes.append(
            SourceOutcome(
                name=name,
                outcome="ok" if found else "empty",
                detail=" ".join([f"Searched {searched}.", *notes]),
            )
        )
    return outcomes
