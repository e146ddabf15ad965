"""An ingest run: documents first, so that keyword search works at once, then the graph and vectors."""

from collections.abc import Sequence
from pathlib import Path

from citewell.app.lineage_ingest import LineageIngest
from citewell.app.workspace import Workspace
from citewell.core.access import any_of
from citewell.core.errors import GraphUnavailableError, ModelError, UsageError
from citewell.ingest.embedding import embed_pending
from citewell.ingest.report import IngestReport, Problem, Progress
from citewell.ingest.sync import FileSync
from citewell.lineage.sql.dialects import checked_dialect
from citewell.stores.vectors import SqliteVectorQueue
from citewell.stores.writer import SqliteWriter


def ingest(
    workspace: Workspace,
    paths: Sequence[Path],
    readers: Sequence[str] | None,
    collection: str | None,
    dialect: str | None,
    wait: bool,
    reembed: bool,
    progress: Progress,
) -> IngestReport:
    if collection is not None and not collection.strip():
        raise UsageError("The collection's name is empty. Give a name, or leave the option out.")
    allowed = None if readers is None else any_of(readers)
    dialect = None if dialect is None else checked_dialect(dialect)
    queue = SqliteVectorQueue(workspace.database)
    embeddings = workspace.settings.embeddings
    if reembed:
        # Trying the model first also keeps the old one in use unless the new one works.
        queue.switch_model(embeddings.model, width=len(workspace.embedder.embed_query("test")))
    else:
        queue.adopt_model(embeddings.model)
    lineage = LineageIngest(workspace, progress)
    sync = FileSync(SqliteWriter(workspace.database), workspace.home, progress, lineage.intake)
    report = sync.run(paths, allowed, collection)
    lineage.finish(sync, dialect, report)
    workspace.database.flush()
    if not wait:
        return report
    if workspace.settings.retrieval.graph_hops and (
        report.added or report.updated or report.removed or report.lineage.new_commits
    ):
        progress("Linking", 0, 1)
        try:
            workspace.graph.refresh()
            if report.lineage.tables:
                workspace.lineage_graph.refresh()
        except GraphUnavailableError as error:
            report.notes.append(f"Searches will skip graph expansion: {error}.")
        progress("Linking", 1, 1)
    try:
        embed_pending(queue, workspace.embedder, embeddings.batch_size, progress)
    except ModelError as error:
        reason = f"{error} The documents are stored; run `citewell ingest` again for their vectors."
        report.failed.append(Problem(path=embeddings.model, reason=reason))
    workspace.database.flush()
    return report
