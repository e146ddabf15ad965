"""Reviews by rule, then by entailment, then for whether the claims answer."""

import asyncio
from collections.abc import Mapping, Sequence

from citewell.agents.checking.verifier import Verifier
from citewell.agents.pertinence import BESIDE_THE_POINT, objections
from citewell.agents.roles import Brief, Draft, Finding, Gap, Part, Review
from citewell.agents.rules import Checked, check
from citewell.core.answer import Claim, RemovedClaim
from citewell.core.models import Ledger
from citewell.core.names import literals
from citewell.core.words import content_words

Judged = Sequence[tuple[Draft, Checked | RemovedClaim]]


class LocalReviewer:
    def __init__(self, verifier: Verifier) -> None:
        self._verifier = verifier

    async def review(self, brief: Brief, drafts: Sequence[Draft], ledger: Ledger) -> Review:
        return conclude(brief, await self.judge(brief, drafts), {})

    async def judge(self, brief: Brief, drafts: Sequence[Draft]) -> Judged:
        return await asyncio.to_thread(self._judge, brief, drafts)

    def _judge(self, brief: Brief, drafts: Sequence[Draft]) -> Judged:
        results = [check(draft, brief.evidence) for draft in drafts]
        results = [self._by_entailment(r) if isinstance(r, Checked) and not r.is_verbatim else r for r in results]
        # A claim with a place in an investigation is a step of its story, and need not answer alone.
        written = [result for result in results if isinstance(result, Checked) and not result.draft.place]
        for part in dict.fromkeys(claim.draft.part for claim in written):
            own = [claim for claim in written if claim.draft.part == part]
            for claim, reason in objections(brief, part, own, self._verifier.reranker).items():
                removed = RemovedClaim(text=claim.draft.text, verdict="unsupported", reason=reason)
                results = [removed if result == claim else result for result in results]
        return list(zip(drafts, results, strict=True))

    def _by_entailment(self, checked: Checked) -> Checked | RemovedClaim:
        """Whole passages lead the model astray, so it gets the quoted statements and then their paragraphs."""
        text, doubts = checked.draft.text, []
        for statements in checked.grounds:
            doubts.append(self._verifier.by_entailment(text, statements))
            if doubts[-1].verdict == "supported":
                return checked
        return RemovedClaim(text=text, verdict=doubts[0].verdict, reason=doubts[0].reason)


def conclude(brief: Brief, judged: Judged, missing: Mapping[Part, str]) -> Review:
    """Sorts the claims, and notes for the planner what each part still lacks."""
    findings = [
        Finding(draft.part, Claim(text=draft.text, verdict="supported", citations=result.citations), draft.place)
        for draft, result in judged
        if isinstance(result, Checked)
    ]
    rejected = [(draft.part, result) for draft, result in judged if isinstance(result, RemovedClaim)]
    answered = {finding.part for finding in (*brief.findings, *findings)}
    gaps = []
    for part in brief.parts_to_write:
        unproven = [claim.text for owner, claim in rejected if owner == part and _is_worth_a_search(claim)]
        is_open = part not in answered or part in missing
        if is_open or unproven:
            keywords = " ".join([*literals(part.text), *content_words(_without_literals(part.text))])
            gaps.append(Gap(part, missing.get(part) or " ".join(unproven[:2]) or keywords or part.text, is_open))
    return Review(findings, [claim for _, claim in rejected], gaps)


def _is_worth_a_search(claim: RemovedClaim) -> bool:
    return claim.verdict == "unsupported" and not claim.reason.startswith(BESIDE_THE_POINT)


def _without_literals(text: str) -> str:
    for literal in literals(text):
        text = text.replace(literal, " ")
    return text
