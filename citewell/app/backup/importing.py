"""Reads a backup into a home whose store is empty."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import tomlkit

from citewell.app.backup.archive import OWN_FILES, unpack
from citewell.app.backup.summary import Summary, summary_of
from citewell.app.lineage_ingest import LineageIngest
from citewell.app.workspace import Workspace
from citewell.core.decoding import decode
from citewell.core.errors import CitewellError, UsageError
from citewell.ingest.report import Progress
from citewell.settings import CONFIG_NAME, load_settings
from citewell.stores.copying import columns_in, copy_store, require_empty
from citewell.stores.database import meta
from citewell.stores.engine import Connection
from citewell.stores.relocating import relocate_uploads
from citewell.stores.sqlite.database import DATABASE_NAME, SqliteDatabase
from citewell.stores.uploaded import INCOMING, UPLOADS
from citewell.stores.vectors import DbVectors


def import_home(workspace: Workspace, backup: IO[bytes], name: str, progress: Progress) -> Summary:
    """The store is filled in one transaction, so an import that was cut short is simply run again."""
    database = workspace.database
    with database.read() as connection:
        require_empty(connection, database.name)
    try:
        with TemporaryDirectory(prefix="citewell-") as scratch:
            manifest = unpack(backup, name, folder := Path(scratch))
            # Opening it applies the migrations that have come since it was written.
            with closing(SqliteDatabase(folder / DATABASE_NAME)) as copy, copy.write() as source:
                model, summary = _model_in(source, workspace, folder), summary_of(source)
                relocate_uploads(source, manifest.uploads_folder, manifest.uploads_uri, workspace.uploads_folder)
                _restore_uploads(workspace, folder)
                summary.notes += _restore_own_files(workspace, folder)
                with database.filling(with_indexes=True) as target:
                    require_empty(target, database.name)
                    copy_store(source, target, columns_in(source), partial(progress, "Copying"))
                    progress("Indexing", 0, 1)
    except OSError as error:
        raise CitewellError(f"Cannot import {name}: {error}. Check the free space, also where TMPDIR is.") from error
    if model:
        DbVectors(database).lacking(model)  # which notes the vectors that have come
    progress("Indexing", 1, 1)
    LineageIngest(workspace, progress).link()
    return summary


def _model_in(source: Connection, workspace: Workspace, folder: Path) -> str | None:
    model: str | None = meta(source, "embedding_model")
    has_settings = (workspace.home / CONFIG_NAME).exists()
    named = (workspace.settings if has_settings else load_settings(folder)).embeddings.model
    if has_settings and model not in (None, named) and source.vectors.width(model or ""):
        raise UsageError(
            f"The backup's vectors are of {model}, but the settings name {named}. Set embeddings.model to it, "
            "and import again."
        )
    return model


def _restore_uploads(workspace: Workspace, folder: Path) -> None:
    uploaded = workspace.uploaded
    for path in (path for top in (UPLOADS, INCOMING) for path in (folder / top).glob("*/*")):
        with path.open("rb") as content:
            uploaded.write(uploaded.home / path.relative_to(folder), content)


def _restore_own_files(workspace: Workspace, folder: Path) -> Iterator[str]:
    """Only those that the home lacks. Where the store and the graph are is for the new home to say."""
    if (config := folder / CONFIG_NAME).exists():
        settings = tomlkit.parse(decode(config.read_bytes()))
        if [settings.pop(table) for table in ("store", "graph") if table in settings]:
            config.write_text(tomlkit.dumps(settings), "utf-8")
    for path in (path for pattern in OWN_FILES for path in sorted(folder.glob(pattern))):
        target = workspace.home / path.relative_to(folder)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
        elif target.read_bytes() != path.read_bytes():
            yield f"{target} was kept as it is. The backup has another; `tar -xzf` takes it out."
