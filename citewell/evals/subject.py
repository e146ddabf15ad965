"""The Citewell under test: the usual one, with a run's settings and a note of what its writer drafted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from citewell.agents.roles import Agents, Brief, Draft, Review, Reviewer
from citewell.app.facade import Citewell
from citewell.app.workspace import Workspace
from citewell.core.access import OWNER
from citewell.core.answer import Answer
from citewell.core.models import Ledger
from citewell.evals.records import Rejected
from citewell.lineage.search_aid import LineageAid
from citewell.lineage.service import LineageService
from citewell.models.local import LocalReranker
from citewell.settings import Settings
from citewell.stores.lineage import DbLineage


@dataclass
class _Notes:
    removed: dict[str, Rejected] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)


class Subject(Citewell):
    """For one question at a time."""

    def __init__(self, home: Path, settings: Settings) -> None:
        self._notes = _Notes()
        self._workspace = _RunWorkspace(home, settings, self._notes)
        self.settings = settings

    def warm_up(self) -> None:
        """So that loading is no part of the first case's time, and a missing key or model ends the run at once."""
        self._workspace.check()
        _ = self._workspace.agents
        self._workspace.warm_up(OWNER)

    def ask_watched(self, question: str, **options: Any) -> tuple[Answer, tuple[Rejected, ...]]:
        """An answer does not say what its removed claims cited, without which they cannot be judged."""
        self._notes.removed.clear()
        self._notes.kept.clear()
        answer = self.ask(question, **options)
        return answer, tuple(draft for text, draft in self._notes.removed.items() if text not in self._notes.kept)


class _RunWorkspace(Workspace):
    def __init__(self, home: Path, settings: Settings, notes: _Notes) -> None:
        super().__init__(home, None, None)
        self._notes = notes
        self.settings = settings
        # The parts that a workspace builds at once; the others read the settings on first use.
        self.reranker = LocalReranker(settings.retrieval.reranker)
        self.lineage = LineageService(DbLineage(self.database), settings.lineage.lookback_days)
        self.aid = LineageAid(self.lineage, self.graphs.lineage)

    @cached_property
    def agents(self) -> Agents:
        agents = super().agents
        return replace(agents, reviewer=_Witness(agents.reviewer, self._notes))


@dataclass(frozen=True)
class _Witness:
    reviewer: Reviewer
    notes: _Notes

    async def review(self, brief: Brief, drafts: Sequence[Draft], ledger: Ledger) -> Review:
        review = await self.reviewer.review(brief, drafts, ledger)
        self.notes.kept.update(finding.claim.text for finding in review.findings)
        for claim in review.removed:
            citations = next((draft.citations for draft in drafts if draft.text == claim.text), ())
            cited = dict.fromkeys(citation.evidence_id for citation in citations)
            evidence = tuple(brief.evidence[key] for key in cited if key in brief.evidence)
            rejected = Rejected(text=claim.text, reason=claim.reason, citations=citations, evidence=evidence)
            self.notes.removed[claim.text] = rejected
        return review
