"""Temporary folders. One that a killed process left holds a copy of the documents, and goes when the next is made."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from filelock import FileLock

_PREFIX = ".citewell-scratch-"
_LOCK, _FILES = "lock", "files"  # the second is made once the first is held


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Only its owner can open it. By default it lies where TMPDIR says."""
    parent = parent or Path(gettempdir())
    for other in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # such as the lock's time-out, if it is in use
            if _is_own(other) and (other / _FILES).exists():
                with FileLock(other / _LOCK, timeout=0):
                    _delete(other)
    top = Path(mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with FileLock(top / _LOCK):
            (top / _FILES).mkdir()
            yield top / _FILES
    finally:
        _delete(top)


def _is_own(top: Path) -> bool:
    return not top.is_symlink() and (os.name != "posix" or top.stat().st_uid == os.geteuid())


def _delete(top: Path) -> None:
    shutil.rmtree(top, ignore_errors=True)
