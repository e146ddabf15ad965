"""The last step of every answer: its quotes are the source's own, and none of its words can act as a link."""

from collections.abc import Mapping
from typing import Any

from citewell.agents.inert import inert, inert_claim, link_targets, without_addresses, without_images
from citewell.agents.screening import exact_pieces, without_instructions
from citewell.core.answer import Answer, Citation, Claim, Conflict, RemovedClaim
from citewell.core.evidence import Evidence


def for_display(answer: Answer, real_texts: Mapping[str, str]) -> Answer:
    """`answer` cites screened passages; `real_texts` has each as its source gave it."""
    shown = {evidence.id: evidence.text for evidence in answer.evidence}

    def claim(claim: Claim) -> Claim:
        citations = [
            Citation(evidence_id=cited.evidence_id, quote=quote)
            for cited in claim.citations
            for piece in exact_pieces(cited.quote, shown[cited.evidence_id], real_texts[cited.evidence_id])
            for quote in without_images(piece) or [piece]
        ]
        targets = [
            target for cited in claim.citations for target in link_targets(cited.quote, shown[cited.evidence_id])
        ]
        text = inert_claim(claim.text, targets, answer.question)
        return Claim(text=text, verdict=claim.verdict, citations=tuple(citations))

    def passage(evidence: Evidence) -> Evidence:
        labels = {name: inert(getattr(evidence, name)) for name in ("title", "heading", "locator")}
        return evidence.model_copy(update={**labels, "text": real_texts[evidence.id]})

    claims = {written.text: claim(written) for written in answer.claims}

    def conflict(conflict: Conflict) -> Conflict:
        sides = [
            side.model_copy(update={"value": inert(side.value), "claim": claims[side.claim].text})
            for side in conflict.sides
        ]
        return Conflict(question=inert(conflict.question), sides=tuple(sides))

    return answer.model_copy(
        update={
            "claims": tuple(claims.values()),
            "conflicts": tuple(map(conflict, answer.conflicts)),
            "removed": tuple(map(_removed, answer.removed)),
            "evidence": tuple(map(passage, answer.evidence)),
            "nearest": tuple(map(passage, answer.nearest)),
            "sources": tuple(source.model_copy(update={"detail": inert(source.detail)}) for source in answer.sources),
            "changes": tuple(_with_inert(change, "summary", "job", "author") for change in answer.changes),
            "impact": tuple(_with_inert(table, "owner") for table in answer.impact),
            "gaps": tuple(map(inert, answer.gaps)),
        }
    )


def _removed(claim: RemovedClaim) -> RemovedClaim:
    """Nothing vouches for an address in it, so none is shown."""
    text = without_instructions(claim.text) or "(an instruction, left out)"
    return RemovedClaim(
        text=inert(without_addresses(text)), verdict=claim.verdict, reason=inert(without_addresses(claim.reason))
    )


def _with_inert(record: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: inert(value) if name in names else value for name, value in record.items()}
