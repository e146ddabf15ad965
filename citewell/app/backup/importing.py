"""Reads a backup into a home whose store is empty."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO

from citewell.app.backup.archive import unpack, unpacked_store
from citewell.app.backup.home_files import HomeFiles
from citewell.app.backup.scratch import scratch_folder
from citewell.app.backup.summary import Summary, summary_of
from citewell.app.lineage_ingest import LineageIngest
from citewell.app.uploads import Uploads
from citewell.app.workspace import Workspace
from citewell.core.errors import CitewellError, StoreError, UsageError
from citewell.ingest.report import Progress
from citewell.settings import CONFIG_NAME
from citewell.stores.copying import copy_store, require_empty
from citewell.stores.database import meta
from citewell.stores.engine import Connection, Database
from citewell.stores.relocating import forget_uploads_home, relocate_uploads
from citewell.stores.vectors import DbVectors


def import_home(workspace: Workspace, backup: IO[bytes], name: str, progress: Progress) -> Summary:
    """The store is filled in one transaction, so an import that was cut short is simply run again."""
    database = workspace.database
    _require_unused(database)
    try:
        with scratch_folder() as folder:
            manifest = unpack(backup, name, folder)
            with unpacked_store(folder, name) as copy, copy.write() as source, Uploads(workspace).lock():
                _require_unused(database)  # another import may have had the lock
                model, summary = _model_in(source, workspace), summary_of(source)
                forget_uploads_home(database)
                relocate_uploads(source, manifest.uploads_folder, manifest.uploads_uri, workspace.uploads_folder)
                with _undone_on_failure(files := HomeFiles(workspace, folder), database):
                    summary.notes += files.restore(source)
                    with database.filling(with_indexes=True) as target:
                        require_empty(target, database.name)
                        copy_store(source, target, partial(progress, "Copying"))
                        progress("Indexing", 0, 1)
                source.execute("ROLLBACK")  # the copy is thrown away, and a full disk must not fail the import now
    except OSError as error:
        raise CitewellError(f"Cannot import {name}: {error}. Check the free space, also where TMPDIR is.") from error
    progress("Indexing", 1, 1)
    try:
        _catch_up(workspace, model, progress)
    except StoreError as error:
        raise StoreError(f"The backup is imported, but `citewell ingest` must finish its lineage. {error}") from error
    return summary


def _require_unused(database: Database) -> None:
    with database.read() as connection:
        require_empty(connection, database.name)


def _model_in(source: Connection, workspace: Workspace) -> str | None:
    """A home with no settings gets the backup's, which name its model."""
    model: str | None = meta(source, "embedding_model")
    named = workspace.settings.embeddings.model
    if (workspace.home / CONFIG_NAME).exists() and model and model != named and source.vectors.width(model):
        raise UsageError(
            f"The backup's vectors are of {model}, but the settings name {named}. Set embeddings.model to it, "
            "and import again."
        )
    return model


@contextmanager
def _undone_on_failure(files: HomeFiles, database: Database) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(CitewellError, OSError):
            _require_unused(database)  # a commit whose reply was lost may have filled it all the same
            files.undo()
            forget_uploads_home(database)
        raise


def _catch_up(workspace: Workspace, model: str | None, progress: Progress) -> None:
    if model:
        DbVectors(workspace.database).lacking(model)  # which notes the vectors that have come
    LineageIngest(workspace, progress).link()
    if workspace.settings.retrieval.graph_hops:
        workspace.graphs.keep_up()
