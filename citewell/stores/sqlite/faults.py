"""Says why a SQLite file cannot be used. SQLite's own words are the same for a full disk and a read-only one."""

import errno
import os
import shutil
import zlib
from pathlib import Path

from citewell.core.errors import DamagedStoreError, StoreError, one_line

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ", "SQLITE_IOERR_CORRUPTFS")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LEAST_ROOM = 2**16  # even a reader needs 32 KB, for the log's index


def damaged(path: Path, how: object) -> DamagedStoreError:
    return DamagedStoreError(
        f"The index at {path} is damaged ({one_line(str(how), 120)}). "
        "Restore it with `citewell import` into a new home, or move it away and ingest again."
    )


def explanation(path: Path, error: Exception) -> StoreError:
    # SQLite's message goes on to quote the text, whoever may read it.
    if isinstance(error, UnicodeDecodeError | zlib.error) or str(error).startswith("Could not decode"):
        return damaged(path, "a stored text cannot be read")
    if _code(error).startswith(_DAMAGE) or str(error).startswith(("unsupported file format", "vtable constructor")):
        return damaged(path, error)
    return StoreError(f"Cannot use the index at {path}: {_obstacle(path, error)}")


def is_lack_of_room(error: BaseException | None) -> bool:
    return _code(error) in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE") or (
        isinstance(error, OSError) and error.errno in _NO_ROOM
    )


def _code(error: BaseException | None) -> str:
    return getattr(error, "sqlite_errorname", None) or ""


def _obstacle(path: Path, error: Exception) -> str:
    nearest = next(filter(os.path.exists, path.parents))
    if not nearest.is_dir():
        return f"{nearest} is a file, and a home is a folder. Choose another with --home or CITEWELL_HOME."
    if os.path.exists(path) and path.is_dir():
        return "it is a folder. Move it away, or choose another home with --home."
    own = (str(nearest), *(f"{path}{ending}" for ending in ("", "-wal", "-shm", ".lock")))
    if closed := [each for each in own if os.path.exists(each) and not os.access(each, os.R_OK | os.W_OK)]:
        return (
            f"{closed[0]} is read-only or closed to this user, and even a search writes there. "
            "Make it writable, or copy the home and name the copy with --home."
        )
    cause = getattr(error, "strerror", None) or error
    if is_lack_of_room(error) or shutil.disk_usage(nearest).free < _LEAST_ROOM:
        return f"there is no room to write ({cause}). Free some space, and try again; what was stored is kept."
    return f"{cause}. Run `citewell doctor index`, or choose another home with --home."
