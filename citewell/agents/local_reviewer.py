"""Reviews by rule, then by entailment."""

import asyncio
import re
from collections.abc import Mapping, Sequence

from citewell.agents.roles import Brief, Draft, Finding, Gap, Part, Review
from citewell.agents.rules import Checked, check
from citewell.core.answer import Claim, RemovedClaim
from citewell.core.models import Entailer, Ledger
from citewell.core.names import literals
from citewell.core.words import content_words

Judged = Sequence[tuple[Draft, Checked | RemovedClaim]]

_ENTAILED = 0.5
_CONTRADICTED = 0.8
# The model reads `status <> 'x'` as if it said equal.
_NOT_EQUAL = re.compile(r"\s*(?:<>|!=)\s*('[^']*'|[\w.]+)")


class LocalReviewer:
    def __init__(self, entailer: Entailer) -> None:
        self._entailer = entailer

    async def review(self, brief: Brief, drafts: Sequence[Draft], ledger: Ledger) -> Review:
        return conclude(brief, await self.judge(brief, drafts), {})

    async def judge(self, brief: Brief, drafts: Sequence[Draft]) -> Judged:
        judged = []
        for draft in drafts:
            result = check(draft, brief.evidence)
            if isinstance(result, Checked) and not result.is_verbatim:
                result = await asyncio.to_thread(self._by_entailment, result)
            judged.append((draft, result))
        return judged

    def _by_entailment(self, checked: Checked) -> Checked | RemovedClaim:
        text = checked.draft.text
        inferences = []
        # Whole passages lead the model astray, so it gets the quoted statements and then their paragraphs.
        for premise in dict.fromkeys((checked.premise, checked.paragraphs)):
            inferences.append(self._entailer.infer(_NOT_EQUAL.sub(r" is not \1 (excludes \1)", premise), text))
            if inferences[-1].entailment >= _ENTAILED:
                return checked
        if inferences[0].contradiction >= _CONTRADICTED:
            return RemovedClaim(text=text, verdict="contradicted", reason="The cited passage says otherwise.")
        return RemovedClaim(text=text, verdict="unsupported", reason="It does not follow from the cited passage.")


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
        unproven = [claim.text for owner, claim in rejected if owner == part and claim.verdict == "unsupported"]
        is_open = part not in answered or part in missing
        if is_open or unproven:
            keywords = " ".join([*literals(part.text), *content_words(_without_literals(part.text))])
            gaps.append(Gap(part, missing.get(part) or " ".join(unproven[:2]) or keywords or part.text, is_open))
    return Review(findings, [claim for _, claim in rejected], gaps)


def _without_literals(text: str) -> str:
    for literal in literals(text):
        text = text.replace(literal, " ")
    return text
