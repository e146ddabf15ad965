"""An ingest run: documents first, so that keyword search works at once, then vectors and the graph."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from citewell.app.lineage_ingest import LineageIngest
from citewell.app.working import in_background, plan_jobs, work_off
from citewell.app.workspace import Workspace
from citewell.core.access import LOCAL_TENANT, OWNER, any_of
from citewell.core.counts import counted
from citewell.core.errors import GraphUnavailableError, UsageError
from citewell.core.filters import Names, checked_collection, names_in
from citewell.ingest.reading import FileReader
from citewell.ingest.report import IngestReport, Progress
from citewell.ingest.sync import FileSync
from citewell.lineage.sql.dialects import checked_dialect
from citewell.stores.vectors import DbVectors
from citewell.stores.writer import DbWriter

_ADDRESS = re.compile(r"(?:https?|ssh|git)://|git@[\w.-]+:")


@dataclass(frozen=True)
class Filing:
    """What is said about the paths of one run. What is not said stays as it was."""

    scope: Mapping[str, Any] = field(default_factory=dict)  # by the fields of Scope
    dialect: str | None = None
    requires_approval: bool = False


def filing_of(
    readers: Sequence[str] | None,
    collection: str | None,
    labels: Mapping[str, Names],
    dialect: str | None = None,
    requires_approval: bool = False,
) -> Filing:
    if requires_approval and collection is None:
        raise UsageError("Approval is required of a collection. Name one, as in: --collection policies")
    scope: dict[str, Any] = {kind: names_in(names) for kind, names in labels.items() if names is not None}
    if collection is not None:
        scope["collection"] = checked_collection(collection)
    if readers is not None:
        scope["readers"] = any_of(readers.split(",") if isinstance(readers, str) else readers)
    return Filing(scope, None if dialect is None else checked_dialect(dialect), requires_approval)


def checked_paths(paths: Sequence[str | os.PathLike[str]]) -> list[Path]:
    if not all(map(os.fspath, paths)):  # an unset shell variable must not mean the current folder
        raise UsageError("A path is empty. Name a file or a folder.")
    if address := next((path for path in paths if isinstance(path, str) and _ADDRESS.match(path)), None):
        raise UsageError(f"{address.rpartition('@')[2]} is an address. Clone or download it, and name the folder.")
    return list(map(Path, paths))


def has_work_left(workspace: Workspace) -> bool:
    return bool(workspace.catalog.counts(OWNER)["pending_vectors"] or any(workspace.jobs.counts().values()))


def new_reader(workspace: Workspace) -> FileReader:
    return FileReader(workspace.settings.ingest, workspace.settings.enrichment.pictures)


def ingest(
    workspace: Workspace, paths: Sequence[Path], filing: Filing, wait: bool, reembed: bool, progress: Progress
) -> IngestReport:
    if reembed:
        # Trying the model first also keeps the old one in use unless the new one works.
        width = len(workspace.embedder.embed_query("test"))
        DbVectors(workspace.database).switch_model(workspace.settings.embeddings.model, width)
    with new_reader(workspace) as reader:
        report = read_paths(workspace, reader, paths, filing, progress, in_a_hurry=not wait)
    if wait:
        report.failed += work_off(workspace, progress, uploads=False)
    link(workspace, report, progress, wait)
    return report


def read_paths(
    workspace: Workspace,
    reader: FileReader,
    paths: Sequence[Path],
    filing: Filing,
    progress: Progress,
    in_a_hurry: bool = False,
) -> IngestReport:
    """Leaves the documents searchable by keyword, and the rest of the work queued."""
    DbVectors(workspace.database).adopt_model(workspace.settings.embeddings.model)
    if filing.requires_approval:
        workspace.collections.save(LOCAL_TENANT, filing.scope["collection"], None, True)
    lineage = LineageIngest(workspace, progress)
    sync = FileSync(
        DbWriter(workspace.database), reader, workspace.home, workspace.uploads_folder, progress, lineage.intake
    )
    report = sync.run(paths, filing.scope)
    lineage.finish(sync, filing.dialect, report)
    plan_jobs(workspace, progress, in_a_hurry)
    DbWriter(workspace.database).mark_synced(map(str, sync.named))
    report.notes += notes_on_approval(workspace, report)
    workspace.database.flush()
    return report


def notes_on_approval(workspace: Workspace, report: IngestReport) -> list[str]:
    return [
        f"In '{collection.name}', {counted(held, 'passage')} cannot be found until approved. See `citewell approve`."
        for collection in (workspace.collections.listed(OWNER) if report.added or report.updated else ())
        if (held := collection.pending + collection.withdrawn)
    ]


def watch(
    workspace: Workspace,
    paths: Sequence[Path],
    filing: Filing,
    embeds: bool,
    on_report: Callable[[IngestReport], None],
    stop: Event,
) -> None:
    """Reads the paths, and again whenever they change. Vectors follow in the background, so no change waits."""
    from citewell.ingest.watching import changes

    paths = [path.expanduser().resolve() for path in paths]
    if missing := [path for path in paths if not path.exists()]:
        raise UsageError(f"Cannot watch {missing[0]}: there is no such file or folder.")
    with in_background(workspace, is_wanted=embeds):
        for _ in changes(paths, workspace.home, stop):
            with new_reader(workspace) as reader:
                on_report(read_paths(workspace, reader, paths, filing, lambda *_: None))
            filing = Filing()  # said once: readers that are changed meanwhile must stay changed


def link(workspace: Workspace, report: IngestReport, progress: Progress, wait: bool) -> None:
    """An embedded graph would catch up at the next search. One on a server would not."""
    is_changed = report.added or report.updated or report.removed or report.lineage.new_commits
    if not (workspace.settings.retrieval.graph_hops and (workspace.graphs.server or (wait and is_changed))):
        return
    progress("Linking", 0, 1)
    try:
        workspace.graphs.refresh(bool(report.lineage.tables))
    except GraphUnavailableError as error:
        outcome = "The graph was not refreshed" if workspace.graphs.server else "Searches will skip graph expansion"
        report.notes.append(f"{outcome}: {error}.")
    progress("Linking", 1, 1)
