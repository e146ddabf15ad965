"""One SQLite file that several threads and processes use at once."""

import math
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from citewell.core.errors import StoreError, one_line
from citewell.stores.engine import Area, LockHeldError, Memory, newer_schema
from citewell.stores.sqlite.connection import SqliteConnection
from citewell.stores.sqlite.schema import MIGRATIONS

DATABASE_NAME = "citewell.db"

_WAIT_SECONDS = 60
_RESTORE = "Restore it from a backup, or move it away and ingest again."
_MAKE_ROOM = "Check that its folder is writable and has free space, or choose another with --home."


class SqliteDatabase:
    is_shared = False

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]] = MIGRATIONS) -> None:
        self.path = path
        self.name = str(path)
        self._locks = path.with_name("locks")
        self._memory = Memory()
        self._idle: list[sqlite3.Connection] = []
        # Before 3.51.3, SQLite can corrupt a WAL when two connections write or checkpoint together.
        self._writer_lock = FileLock(f"{path}.lock", timeout=_WAIT_SECONDS)
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            if not path.exists():
                path.touch(mode=0o600)
            self._migrate(migrations)

    @contextmanager
    def read(self, for_search: bool = False) -> Iterator[SqliteConnection]:
        with self._explained(), self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self, durable: bool = False, area: Area | None = "index") -> Iterator[SqliteConnection]:
        with self._explained(), self._writer_lock, self._transaction("BEGIN IMMEDIATE", durable) as connection:
            yield connection

    @contextmanager
    def filling(self, with_indexes: bool) -> Iterator[SqliteConnection]:
        with self.write(durable=True) as connection:
            yield connection
            if with_indexes:
                connection.keywords.rebuild()

    @contextmanager
    def lock(self, name: str, seconds: float) -> Iterator[None]:
        with ExitStack() as stack:
            with self._explained():
                self._locks.mkdir(exist_ok=True)
                try:
                    wait = -1 if math.isinf(seconds) else seconds
                    stack.enter_context(FileLock(self._locks / name, timeout=wait, thread_local=False))
                except Timeout as error:
                    raise LockHeldError(f"Another process holds the lock '{name}' of {self.name}.") from error
            yield

    def is_abandoned(self, lock: str) -> bool:
        try:
            with self.lock(lock, 0):
                pass
        except LockHeldError:
            return False
        with suppress(OSError):
            (self._locks / lock).unlink()
        return True

    def prepare_vectors(self, model: str, width: int) -> None:
        """They are searched in memory, with no index."""

    def require_present(self) -> None:
        if not self.path.exists():
            raise StoreError(f"The index at {self.path} is gone. Restore it or ingest again.")

    def flush(self) -> None:
        with self._explained(), self._writer_lock, self._connection() as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def verify(self) -> None:
        with self.read() as connection:
            # Not quick_check, which in SQLite 3.40 sees NULLs in a sound WITHOUT ROWID table.
            verdict = connection.execute("PRAGMA integrity_check(1)").fetchone()[0]
        if verdict != "ok":
            raise StoreError(f"The index at {self.path} is damaged ({one_line(verdict, 120)}). {_RESTORE}")
        with self.write():
            pass

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _migrate(self, migrations: Sequence[Sequence[str]]) -> None:
        with self.read() as connection:
            if self._version(connection, len(migrations)) == len(migrations):
                return
        with self._writer_lock:
            with self._connection() as bare:
                bare.execute("PRAGMA journal_mode=WAL")
            with self.write() as connection:
                # Read again: another process may have migrated while this one waited.
                for statements in migrations[self._version(connection, len(migrations)) :]:
                    for statement in statements:
                        connection.execute(statement)
                connection.execute(f"PRAGMA user_version={len(migrations)}")

    def _version(self, connection: SqliteConnection, newest: int) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > newest:
            raise newer_schema(self.name, version, newest)
        return version

    @contextmanager
    def _transaction(self, begin: str, durable: bool = False) -> Iterator[SqliteConnection]:
        with self._connection() as connection:
            try:
                if durable:
                    connection.execute("PRAGMA synchronous=FULL")
                connection.execute(begin)
                yield SqliteConnection(connection, self._memory)
                connection.commit()
            finally:
                connection.rollback()
                if durable:
                    connection.execute("PRAGMA synchronous=NORMAL")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
        try:
            yield connection
        finally:
            self._idle.append(connection)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA synchronous=NORMAL")
        connection.create_function("folded", 1, str.casefold, deterministic=True)
        connection.create_function("octet_length", 1, lambda text: len(text.encode()), deterministic=True)
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise StoreError(f"Another process is holding {self.path}. Try again when it ends.") from error
        except (sqlite3.DatabaseError, OSError) as error:
            damaged = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
            advice = _RESTORE if damaged else _MAKE_ROOM
            raise StoreError(f"Cannot use the index at {self.path}: {error}. {advice}") from error
