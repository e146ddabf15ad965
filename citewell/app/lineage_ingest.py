"""The part of an ingest run that follows the files: history, then lineage itself."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from citewell.app.workspace import Workspace
from citewell.core.access import OWNER
from citewell.core.counts import counted
from citewell.core.names import is_remote
from citewell.ingest.report import IngestReport, LineageCounts, Problem, Progress
from citewell.ingest.secrets import is_private
from citewell.ingest.sync import FileSync
from citewell.lineage.assembly import assemble
from citewell.lineage.intake import Intake
from citewell.lineage.links import links_of
from citewell.lineage.memo import Memo
from citewell.lineage.model import Lineage
from citewell.lineage.timeline import Snapshot
from citewell.stores.lineage import DbLineage
from citewell.stores.lineage_writer import DbLineageWriter
from citewell.stores.writer import DbWriter

_FILES_NAMED = 5


class LineageIngest:
    def __init__(self, workspace: Workspace, progress: Progress) -> None:
        self._workspace = workspace
        self._progress = progress
        self._store = DbLineage(workspace.database)
        self._writer = DbLineageWriter(workspace.database)
        self.intake = Intake(self._store, self._writer, is_private)

    def finish(self, sync: FileSync, dialect: str | None, report: IngestReport) -> None:
        self.intake.forget_others(sync.named, sync.failed)
        for root in sync.named if dialect else ():
            self._writer.set_dialect(str(root), dialect or "")
        self._progress("History", 0, 1)
        report.notes += self.intake.read_history(sync.named, list(DbWriter(self._workspace.database).roots()))
        self._progress("History", 1, 1)
        self.settle(report, self.intake.new_commits, sync.named)

    def settle(self, report: IngestReport, new_commits: int, named: Collection[Path] | None = None) -> None:
        """Builds lineage, and tells of its problems in the `named` paths, or else in what was synced."""
        self.link()
        service = self._workspace.lineage
        lineage = service.vocabulary(OWNER).lineage
        if lineage.failure:
            report.failed.append(
                Problem(path=", ".join(map(str, sorted(named or ()))) or "lineage", reason=lineage.failure)
            )
        if not (lineage.tables or lineage.terms or lineage.unresolved):
            return
        report.lineage = LineageCounts(
            tables=len(lineage.tables),
            terms=len(lineage.terms),
            commits=sum(len(repository.commits) for repository in service.timeline(OWNER).repositories),
            new_commits=new_commits,
            unresolved=len(lineage.unresolved),
        )
        unread = [
            item
            for item in lineage.unresolved
            if not item.table
            and (is_remote(item.path) if named is None else any(map(Path(item.path).is_relative_to, named)))
        ]
        report.notes += [f"{item.path}: {item.reason}" for item in unread[:_FILES_NAMED]]
        if len(unread) > _FILES_NAMED:
            report.notes.append(
                f"`citewell lineage --all` lists {counted(len(unread) - _FILES_NAMED, 'more such problem')}."
            )

    def forget(self, files: Sequence[str]) -> None:
        """A checkout's history goes with the last of its files."""
        paths = list(map(Path, files))
        self._writer.remove_files(files)
        self.intake.forget_others((), ())
        list(self.intake.read_history(paths, list(DbWriter(self._workspace.database).roots())))
        self.link()

    def link(self) -> None:
        """With a memo of its own, which then knows exactly which stored results are still needed."""
        if self._writer.is_linked():
            return
        held, memo = self._store.holdings(OWNER), Memo(self._store)
        snapshot = Snapshot(held.files, held.dialects)
        key = memo.key(Lineage, snapshot)
        lineage = memo.stored(Lineage, key, lambda: assemble(snapshot, memo, partial(self._progress, "Lineage")))
        needed = {key, *memo.used} if memo.used or not held.files else None
        memo.save()
        self._writer.put_links(list(links_of(lineage, self._workspace.lineage.timeline(OWNER))), held.revision, needed)
