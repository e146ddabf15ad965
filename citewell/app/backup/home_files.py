"""Puts an unpacked backup's uploads and settings in place. No file of the home is overwritten."""

import filecmp
from collections.abc import Iterator
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from citewell.app.backup.archive import OWN_FILES
from citewell.app.backup.scratch import scratch_folder
from citewell.app.workspace import Workspace
from citewell.core.decoding import NotTextError, decode
from citewell.core.errors import CitewellError, UsageError
from citewell.ingest.files import across_renames, fingerprint
from citewell.settings import CONFIG_NAME
from citewell.stores.engine import Connection
from citewell.stores.uploaded import INCOMING, UPLOADS


class HomeFiles:
    def __init__(self, workspace: Workspace, unpacked: Path) -> None:
        self._workspace = workspace
        self._unpacked = unpacked
        self._new_uploads: list[Path] = []
        self._new_files: list[Path] = []

    def restore(self, source: Connection) -> list[str]:
        """Gives notes for the user. `source` is the backup's store, whose uploads have their new paths."""
        return [*self._restore_uploads(source), *self._restore_own_files()]

    def undo(self) -> None:
        for path in self._new_files:
            path.unlink(missing_ok=True)
        for path in self._new_uploads:
            self._workspace.uploaded.delete(path)

    def _restore_uploads(self, source: Connection) -> Iterator[str]:
        uploaded, is_shared = self._workspace.uploaded, self._workspace.database.is_shared
        home = uploaded.home
        paths = [path for top in (UPLOADS, INCOMING) for path in sorted((self._unpacked / top).glob("*/*"))]
        for path in paths:
            target = home / path.relative_to(self._unpacked)
            if is_shared or not target.exists():
                self._new_uploads.append(target)
                with path.open("rb") as content:
                    uploaded.write(target, content)
            elif not filecmp.cmp(path, target, shallow=False):
                raise UsageError(f"{target} is not the one in the backup. Move it away, and import again.")
            if not is_shared:
                _note_as_unchanged(source, target)
        if paths and is_shared:
            yield f"Uploads go by their paths under {home}, so the API, workers and chat must all use that home."

    def _restore_own_files(self) -> Iterator[str]:
        for path in (path for pattern in OWN_FILES for path in sorted(self._unpacked.glob(pattern))):
            target, whole = self._workspace.home / path.relative_to(self._unpacked), path.read_bytes()
            content = _without_servers(whole) if path.name == CONFIG_NAME else whole
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                self._new_files.append(target)
                with scratch_folder(self._workspace.home) as scratch:  # half a file would be kept by the next import
                    (scratch / path.name).write_bytes(content)
                    (scratch / path.name).replace(target)
                if content != whole:
                    yield f"{target} is the backup's, without [store] and [graph]."
            elif target.read_bytes() not in (whole, content):
                yield f"{target} was kept as it is. The backup has another; `tar -xzf` takes it out."


def _note_as_unchanged(source: Connection, upload: Path) -> None:
    """It has a new time, so every answer that cites it would say that it was modified after it was indexed."""
    if row := source.execute("SELECT fingerprint FROM files WHERE path = ?", (str(upload),)).fetchone():
        renewed = across_renames(fingerprint(upload)) + row[0].removeprefix(across_renames(row[0]))
        source.execute("UPDATE files SET fingerprint = ? WHERE path = ?", (renewed, str(upload)))


def _without_servers(config: bytes) -> bytes:
    """Where the store and the graph are is for the new home to say."""
    try:
        settings = tomlkit.parse(decode(config))
    except (NotTextError, TOMLKitError) as error:
        raise CitewellError(f"Cannot read the backup's {CONFIG_NAME}: {error}. Nothing was imported.") from error
    dropped = [settings.pop(table) for table in ("store", "graph") if table in settings]
    return tomlkit.dumps(settings).encode() if dropped else config
