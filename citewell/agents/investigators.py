"""Wraps any planner, writer and reviewer, so that a question about a change is followed to its ticket and rule.

What a tool has worked out is quoted and checked by rule, whichever agents answer the rest.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from citewell.agents.dates import days_named
from citewell.agents.fit import Ask
from citewell.agents.inquiry import Inquiry, finds_changes, follow_up_plan, inquiries, measures, opening_steps, wants
from citewell.agents.inquiry_writer import as_context, inquiry_drafts
from citewell.agents.listings import listing_drafts, listing_steps, lists_lineage
from citewell.agents.local_reviewer import LocalReviewer
from citewell.agents.roles import Agents, Brief, Draft, Gap, Part, Plan, Review
from citewell.core.document import PROSE_LANGUAGES
from citewell.core.models import Ledger, Reranker


@dataclass(frozen=True)
class Investigators:
    inner: Agents
    rules: LocalReviewer
    reranker: Reranker

    async def plan(self, brief: Brief, ledger: Ledger) -> Plan:
        leads = [step for inquiry in inquiries(brief) for step in inquiry.leads()]
        gaps = [gap for gap in brief.gaps if not gap.is_lead]
        if brief.gaps and not gaps:
            return Plan(brief.parts, leads)
        if not brief.gaps and (follow_up := follow_up_plan(brief)):
            return follow_up
        tools = [tool for tool in brief.tools if not (finds_changes(tool) or measures(tool) or lists_lineage(tool))]
        plan = await self.inner.planner.plan(replace(brief, tools=tools, gaps=gaps), ledger)
        opening = [] if brief.gaps else list(opening_steps(brief, plan.parts))
        # "Which job changed it?" waits for the investigation, and is searched for only if that leaves it open.
        waiting = {part.text for part in plan.parts[1:] if opening and part.leans_on_earlier and wants(part)}
        listing = listing_steps(brief, [part for part in plan.parts if brief.gaps or part.text not in waiting])
        searches = [step for step in plan.steps if step.question not in waiting]
        return Plan(plan.parts, [*opening, *leads, *listing, *searches])

    async def write(self, brief: Brief, ledger: Ledger) -> Sequence[Draft]:
        found = inquiries(brief)
        drafts = []
        for inquiry in found:
            drafts += await asyncio.to_thread(self._drafts, inquiry)
        settled = {draft.part for draft in drafts}
        listings = [draft for part in _asked(brief) if part not in settled for draft in listing_drafts(brief, part)]
        drafts += listings
        settled |= {draft.part for draft in listings}
        for inquiry in found:
            if not inquiry.is_follow_up and all(finding.part != inquiry.part for finding in brief.findings):
                drafts += await self._context(inquiry, ledger)
        told = {(finding.part, finding.claim.text) for finding in brief.findings}
        drafts = [draft for draft in dict.fromkeys(drafts) if (draft.part, draft.text) not in told]
        if not settled:
            return await self.inner.writer.write(brief, ledger)
        if rest := [part for part in _asked(brief) if part not in settled]:
            drafts += await self.inner.writer.write(_only(brief, rest), ledger)
        return drafts

    async def review(self, brief: Brief, drafts: Sequence[Draft], ledger: Ledger) -> Review:
        quoted = [draft for draft in drafts if draft.is_finding]
        if not quoted and not inquiries(brief):
            return await self.inner.reviewer.review(brief, drafts, ledger)
        review = await self.rules.review(brief, quoted, ledger)
        findings, removed = list(review.findings), list(review.removed)
        settled = {finding.part for finding in (*brief.findings, *findings) if finding.place}
        rest = [part for part in _asked(brief) if part not in settled]
        gaps = []
        written = [draft for draft in drafts if not draft.is_finding]
        if parts := list(dict.fromkeys([*rest, *(draft.part for draft in written)])):
            other = await self.inner.reviewer.review(_only(brief, parts), written, ledger)
            findings += other.findings
            removed += other.removed
            gaps += [gap for gap in other.gaps if gap.part in rest]
        for inquiry in inquiries(brief):
            gaps += [Gap(inquiry.part, step.subject, is_open=False, is_lead=True) for step in inquiry.leads()[:1]]
        return Review(findings, removed, gaps)

    def _drafts(self, inquiry: Inquiry) -> list[Draft]:
        return list(inquiry_drafts(inquiry, self.reranker))

    async def _context(self, inquiry: Inquiry, ledger: Ledger) -> list[Draft]:
        """What people wrote about it at the time, which may be the whole story where no code changed."""
        brief, ask = inquiry.brief, Ask(inquiry.part.text)
        is_dated = bool(days_named(inquiry.part.text))
        keys = (*inquiry.tickets, *inquiry.pull_requests, *inquiry.rules)
        own = {passage.document_id for key in keys for passage in inquiry.record_of(key)}
        written = {
            key: evidence
            for key, evidence in brief.evidence.items()
            if evidence.language in PROSE_LANGUAGES
            and evidence.source != inquiry.report.hits[0].source
            and evidence.document_id not in own
            and (not is_dated or (days_named(evidence.in_context) and ask.is_about(evidence)))
        }
        if not written:
            return []
        calls = [replace(c, evidence_ids=tuple(key for key in c.evidence_ids if key in written)) for c in brief.calls]
        drafts = await self.inner.writer.write(
            replace(_only(brief, [inquiry.part]), evidence=written, calls=calls), ledger
        )
        if inquiry.report.changes:  # beside a commit, only an account of the cause adds anything
            drafts = [draft for draft in drafts if ask.gives_cause(draft.text)][:1]
        return [as_context(draft, written) for draft in drafts]


def _asked(brief: Brief) -> list[Part]:
    return list(dict.fromkeys(gap.part for gap in brief.gaps if not gap.is_lead)) if brief.gaps else list(brief.parts)


def _only(brief: Brief, parts: Sequence[Part]) -> Brief:
    gaps = [gap for gap in brief.gaps if gap.part in parts and not gap.is_lead]
    return replace(brief, parts=parts, gaps=gaps)
