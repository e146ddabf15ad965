"""Files on disk: whether one has changed, whether it may be opened, and its bytes."""

import gzip
import stat
import zlib
from pathlib import Path

from citewell.core.errors import CitewellError, LeftOutError, TooLargeError
from citewell.ingest.secrets import is_secret_file


def fingerprint(path: Path) -> str:
    """Changes whenever the file may have. ctime catches an edit that restores the old mtime."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def across_renames(fingerprint: str) -> str:
    """The part of a fingerprint that a rename, or a change of permissions, leaves alone."""
    return fingerprint.rpartition(":")[0]


def require_safe_file(path: Path) -> None:
    """Raises LeftOutError if the file is not even to be opened."""
    if is_secret_file(path):
        raise LeftOutError("it may hold secrets")
    if not stat.S_ISREG(path.stat().st_mode):
        raise LeftOutError("it is not a regular file")


def bytes_of(path: Path, limit: int) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            data = b"" if path.stat().st_size > limit else stream.read(limit + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise CitewellError(f"it is not a whole gzip file ({error})") from error
    if max(len(data), path.stat().st_size) > limit:
        raise TooLargeError(limit)
    return data
