"""The database's files, before SQLite opens them. It takes an emptied one for new, and passes over a ruined log."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from citewell.core.errors import DamagedStoreError
from citewell.stores.sqlite.faults import damaged

_PAGE_BYTES = 4096
# A log starts with one of SQLite's two marks, or with nothing yet.
_LOG_STARTS = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83", bytes(4))


def create(path: Path, migrations: Sequence[Sequence[str]]) -> None:
    """It appears only when it is whole, so a file that is empty has been damaged. One process at a time does this."""
    draft = Path(f"{path}.new")
    # The log of an index that was moved away would be read into this one.
    for stale in (f"{each}{ending}" for each in (path, draft) for ending in ("-wal", "-shm", "-journal")):
        Path(stale).unlink(missing_ok=True)
    draft.unlink(missing_ok=True)
    try:
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            version = f"PRAGMA user_version={len(migrations)}"
            for statement in ("BEGIN", *chain.from_iterable(migrations), version, "COMMIT", "PRAGMA journal_mode=WAL"):
                connection.execute(statement)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_plausible(path: Path) -> None:
    """The database itself is not opened here: closing it would drop the locks that this process holds on it."""
    if path.is_dir():
        raise IsADirectoryError(path)
    if (size := path.stat().st_size) < _PAGE_BYTES:
        raise damaged(path, f"it is cut down to {size} bytes")
    try:
        with (log := Path(f"{path}-wal")).open("rb") as file:
            start = file.read(4)
    except FileNotFoundError:
        start = b""
    if not start and size % _PAGE_BYTES:  # with a log, the rest of the page may be there
        raise damaged(path, "it ends in the middle of a page")
    if not any(mark.startswith(start) for mark in _LOG_STARTS):
        raise DamagedStoreError(
            f"The index's log of its latest changes, {log}, is damaged. Move it away to go on without them; "
            "then run `citewell doctor`, and repeat the last ingests, syncs and uploads."
        )
