"""The Citewell under test: the usual one, with a run's settings and a note of what its writer drafted."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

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
from citewell.stores.lineage import SqliteLineage


class Subject(Citewell):
    def __init__(self, home: Path, settings: Settings) -> None:
        self._drafts: dict[str, Rejected] = {}
        self._workspace = _RunWorkspace(home, settings, self._drafts)
        self.settings = settings

    def warm_up(self) -> None:
        """So that loading is no part of the first case's time, and a missing key or model ends the run at once."""
        self._workspace.check()
        _ = self._workspace.agents
        self._workspace.warm_up(OWNER)

    def rejected_from(self, answer: Answer) -> tuple[Rejected, ...]:
        """An answer does not say what its removed claims cited, without which they cannot be judged."""
        rejected = tuple(self._drafts.get(claim.text, Rejected(text=claim.text)) for claim in answer.removed)
        self._drafts.clear()
        return rejected


class _RunWorkspace(Workspace):
    def __init__(self, home: Path, settings: Settings, drafts: dict[str, Rejected]) -> None:
        super().__init__(home, None, None)
        self._drafts = drafts
        self.settings = settings
        # The parts that a workspace builds at once; the others read the settings on first use.
        self.reranker = LocalReranker(settings.retrieval.reranker)
        self.lineage = LineageService(SqliteLineage(self.database), settings.lineage.lookback_days)
        self.aid = LineageAid(self.lineage, self.lineage_graph)

    @cached_property
    def agents(self) -> Agents:
        agents = super().agents
        return replace(agents, reviewer=_Witness(agents.reviewer, self._drafts))


class _Witness:
    def __init__(self, reviewer: Reviewer, drafts: dict[str, Rejected]) -> None:
        self._reviewer = reviewer
        self._drafts = drafts

    async def review(self, brief: Brief, drafts: Sequence[Draft], ledger: Ledger) -> Review:
        for draft in drafts:
            cited = dict.fromkeys(citation.evidence_id for citation in draft.citations)
            evidence = tuple(brief.evidence[key] for key in cited if key in brief.evidence)
            self._drafts[draft.text] = Rejected(text=draft.text, citations=draft.citations, evidence=evidence)
        return await self._reviewer.review(brief, drafts, ledger)
