"""The bytes of uploads: files in the home, or rows of a shared store that become files while they are read."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Protocol

from filelock import FileLock

from citewell.core.document import sha256
from citewell.core.errors import StoreError
from citewell.core.files import replaced_whole
from citewell.stores.database import meta
from citewell.stores.engine import Database

UPLOADS, INCOMING = "uploads", "incoming"

_PART_BYTES = 2**20
_AT_OR_UNDER = "(path = :path OR (path >= :path || '/' AND path < :path || '0'))"


class Uploaded(Protocol):
    @property
    def home(self) -> Path:
        """Every path is under it."""

    def write(self, path: Path, content: IO[bytes]) -> None:
        """Whole or not at all, and on disk when this returns."""

    def as_file(self, path: Path) -> AbstractContextManager[object]:
        """Within this, the path can be opened."""

    def opened(self, path: Path) -> AbstractContextManager[IO[bytes] | None]:
        """None if it is gone."""

    def listed(self, path: Path) -> Mapping[Path, float]:
        """The files at or under the path, and when each was written."""

    def delete(self, path: Path) -> None:
        """A file, or a folder."""


class UploadedFiles:
    def __init__(self, home: Path) -> None:
        self.home = home

    def write(self, path: Path, content: IO[bytes]) -> None:
        _write_durably(content, path, self.home)

    def as_file(self, path: Path) -> AbstractContextManager[object]:
        return nullcontext()

    def opened(self, path: Path) -> AbstractContextManager[IO[bytes] | None]:
        try:
            return path.open("rb")
        except FileNotFoundError:
            return nullcontext()

    def listed(self, path: Path) -> Mapping[Path, float]:
        found = {}
        for file in (path, *path.rglob("*")):
            with suppress(OSError):  # it may go meanwhile
                if file.is_file():
                    found[file] = file.stat().st_mtime
        return found

    def delete(self, path: Path) -> None:
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)


class UploadedRows:
    def __init__(self, database: Database, home: Path) -> None:
        self._database = database
        self._own_home = home

    @property
    def home(self) -> Path:
        """That of whoever took the first upload. An upload goes by its path, so every replica must use the same."""
        with self._database.read() as connection:
            return Path(meta(connection, "uploads_home") or self._own_home)

    def write(self, path: Path, content: IO[bytes]) -> None:
        home = self.home
        key, now = path.relative_to(home).as_posix(), time.time()
        with self._database.write(area=None) as connection:
            connection.execute("INSERT INTO meta VALUES ('uploads_home', ?) ON CONFLICT DO NOTHING", (str(home),))
            connection.execute("DELETE FROM uploaded WHERE path = ?", (key,))
            for number, part in enumerate(_parts(content)):
                connection.execute("INSERT INTO uploaded VALUES (?, ?, ?, ?)", (key, number, now, part))

    @contextmanager
    def as_file(self, path: Path) -> Iterator[None]:
        with _alone_with(path, home := self.home):
            with self.opened(path) as content:
                if content:
                    _write_durably(content, path, home)
            try:
                yield
            finally:
                with suppress(OSError):
                    path.unlink()
                    path.parent.rmdir()

    @contextmanager
    def opened(self, path: Path) -> Iterator[IO[bytes] | None]:
        key = path.relative_to(self.home).as_posix()
        with TemporaryFile() as file:
            with self._database.read() as connection:
                (count,) = connection.execute("SELECT count(*) FROM uploaded WHERE path = ?", (key,)).fetchone()
                query = "SELECT bytes FROM uploaded WHERE path = ? AND part = ?"
                file.writelines(connection.execute(query, (key, part)).fetchone()[0] for part in range(count))
            file.seek(0)
            yield file if count else None

    def listed(self, path: Path) -> Mapping[Path, float]:
        home = self.home
        with self._database.read() as connection:
            query = f"SELECT path, written FROM uploaded WHERE part = 0 AND {_AT_OR_UNDER} ORDER BY 1"
            rows = connection.execute(query, {"path": path.relative_to(home).as_posix()})
            return {home / key: written for key, written in rows}

    def delete(self, path: Path) -> None:
        key = path.relative_to(self.home).as_posix()
        with self._database.write(area=None) as connection:
            connection.execute(f"DELETE FROM uploaded WHERE {_AT_OR_UNDER}", {"path": key})
        with suppress(OSError):  # the copy that a killed worker left, if it was on this disk
            UploadedFiles(self._own_home).delete(path)


@contextmanager
def _alone_with(path: Path, home: Path) -> Iterator[None]:
    """When PostgreSQL restarts, a job goes to the next worker while the last still reads, perhaps on the same disk.

    Paths share a few locks, as their files stay. A staged upload never shares one with the file that it becomes.
    """
    name = f"{path.relative_to(home).parts[0]}-{sha256(str(path))[:2]}"
    with ExitStack() as stack:
        try:
            (home / "locks").mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(home / "locks" / name))
        except OSError as error:
            raise _cannot_store(home, error) from error
        yield


def _parts(content: IO[bytes]) -> Iterator[bytes]:
    yield content.read(_PART_BYTES)  # an empty file has one too
    yield from iter(partial(content.read, _PART_BYTES), b"")


def _write_durably(content: IO[bytes], path: Path, top: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replaced_whole(path) as file:
            shutil.copyfileobj(content, file)
        for folder in path.parents if os.name == "posix" else ():
            if folder.is_relative_to(top):
                descriptor = os.open(folder, os.O_RDONLY)
                os.fsync(descriptor)
                os.close(descriptor)
    except OSError as error:
        raise _cannot_store(path.parent, error) from error


def _cannot_store(folder: Path, error: OSError) -> StoreError:
    return StoreError(f"Cannot store the upload in {folder}: {error.strerror}. Free some space, or make it writable.")
