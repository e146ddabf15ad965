"""Writes a backup, while the home stays in use."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO

from citewell.app.backup.archive import FORMAT, OWN_FILES, STORE, Manifest, may_hold, packing
from citewell.app.backup.scratch import scratch_folder
from citewell.app.backup.summary import Summary, summary_of
from citewell.app.uploads import Uploads
from citewell.app.workspace import Workspace
from citewell.core.errors import CitewellError, StoreError, UsageError
from citewell.ingest.report import Progress
from citewell.settings import load_settings, resolve_home
from citewell.stores.copying import copy_store, holds_anything
from citewell.stores.sqlite.database import DATABASE_NAME, SqliteDatabase
from citewell.stores.sqlite.faults import is_lack_of_room
from citewell.stores.uploaded import INCOMING, UPLOADS


def require_home(given: Path | None) -> None:
    """Before it is opened, which would make one."""
    home = resolve_home(given)
    if not (os.path.exists(home / DATABASE_NAME) or load_settings(home).store):
        raise UsageError(f"There is nothing to export: {home} has no index. Check --home and CITEWELL_HOME.")


def export_home(workspace: Workspace, out: IO[bytes], progress: Progress) -> Summary:
    try:
        # No upload is put in place or deleted meanwhile, so that their files agree with the snapshot.
        with scratch_folder() as scratch, Uploads(workspace).lock():
            summary = _snapshot(workspace, copy := scratch / STORE, progress)
            _pack(workspace, copy, out, progress)
        out.flush()
    except BrokenPipeError as error:
        raise CitewellError("The backup is not whole: the program that was reading it stopped early.") from error
    except OSError as error:
        raise _unwritable(error) from error
    except StoreError as error:
        if is_lack_of_room(error.__cause__):  # in the copy, although the home's transaction may be the one to tell
            raise _unwritable(error.__cause__) from error
        raise
    if tenants := ", ".join(workspace.settings.tenants):
        summary.notes.append(f"Each tenant is a home of its own, to be exported with --home: {tenants}.")
    return summary


@contextmanager
def written_whole(path: Path, may_replace: bool) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that appears only when it is complete."""
    if os.path.exists(path) and not (may_replace and path.is_file()):
        raise UsageError(f"{path} is there already. Name a new file{', or add --force' * path.is_file()}.")
    try:
        with scratch_folder(path.parent) as scratch:
            (draft := scratch / path.name).touch(mode=0o600)
            with draft.open("wb") as file:
                yield file
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise CitewellError(f"Cannot write {path}: {error.strerror}. Check its folder, and the free space.") from error


def _snapshot(workspace: Workspace, path: Path, progress: Progress) -> Summary:
    with (
        closing(SqliteDatabase(path)) as copy,
        copy.filling(with_indexes=False) as target,
        workspace.database.read() as source,
    ):
        if not holds_anything(source):
            raise UsageError(
                f"There is nothing to export: {workspace.database.name} is empty. Check --home. A tenant has its own."
            )
        copy_store(source, target, partial(progress, "Copying"))
        return summary_of(target)


def _pack(workspace: Workspace, copy: Path, out: IO[bytes], progress: Progress) -> None:
    uploaded, home = workspace.uploaded, workspace.uploaded.home
    manifest = Manifest(
        format=FORMAT,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        uploads_folder=str(home / UPLOADS),
        uploads_uri=(home / UPLOADS).as_uri(),
    )
    uploads = [path for folder in (UPLOADS, INCOMING) for path in uploaded.listed(home / folder)]
    with packing(out, manifest) as archive:
        progress("Packing", 0, len(uploads) + 1)
        archive.add(copy, STORE)
        for path in (path for pattern in OWN_FILES for path in sorted(workspace.home.glob(pattern))):
            if path.is_file() and may_hold(name := path.relative_to(workspace.home).as_posix()):
                archive.add(path, name)
        for done, path in enumerate(uploads, 1):
            progress("Packing", done, len(uploads) + 1)
            if may_hold(name := path.relative_to(home).as_posix()):
                with uploaded.opened(path) as content:
                    if content:
                        archive.addfile(archive.gettarinfo(arcname=name, fileobj=content), content)
        progress("Packing", len(uploads) + 1, len(uploads) + 1)


def _unwritable(error: object) -> CitewellError:
    return CitewellError(f"Cannot write the backup: {error}. It needs room there, and in the folder that TMPDIR names.")
