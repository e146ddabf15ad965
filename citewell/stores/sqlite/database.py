"""One SQLite file that several threads and processes use at once."""

import math
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from citewell.core.errors import StoreError
from citewell.stores.engine import Area, LockHeldError, Memory, newer_schema
from citewell.stores.sqlite import files
from citewell.stores.sqlite.connection import SqliteConnection
from citewell.stores.sqlite.faults import damaged, explanation
from citewell.stores.sqlite.schema import MIGRATIONS
from citewell.stores.sqlite.soundness import flaws, keyword_flaws

DATABASE_NAME = "citewell.db"

_WAIT_SECONDS = 60
_MOST_VERSIONS = 10_000  # a greater one is damage, and no later release's


class SqliteDatabase:
    is_shared = False

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]] = MIGRATIONS) -> None:
        self.path = path
        self.name = str(path)
        self._locks = path.with_name("locks")
        self._memory = Memory()
        self._newest = len(migrations)
        # By whether they write. Writers take turns, so there is one of them, which can afford a large cache.
        self._idle: dict[bool, list[sqlite3.Connection]] = {False: [], True: []}
        # Before 3.51.3, SQLite can corrupt a WAL when two connections write or checkpoint together.
        self._writer_lock = FileLock(f"{path}.lock", timeout=_WAIT_SECONDS)
        try:
            with self._explained():
                self._create_if_absent(migrations)
                files.require_plausible(path)
                self._migrate(migrations)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self, for_search: bool = False) -> Iterator[SqliteConnection]:
        with self._explained(), self._transaction(writes=False) as connection:
            yield connection

    @contextmanager
    def write(self, durable: bool = False, area: Area | None = "index") -> Iterator[SqliteConnection]:
        with self._explained(), self._writer_lock, self._transaction(True, durable) as connection:
            self._version(connection)  # a newer Citewell may have migrated it since this one opened it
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
        with self._explained(), self._writer_lock, self._connection(writes=True) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def verify(self) -> None:
        for transaction, check in ((self.read, flaws), (self.write, keyword_flaws)):
            with transaction() as connection:
                if flaw := next(check(connection), None):
                    raise damaged(self.path, flaw)

    def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop().close()

    def _create_if_absent(self, migrations: Sequence[Sequence[str]]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        if not self.path.exists():
            with self._writer_lock:
                if not self.path.exists():
                    files.create(self.path.resolve(), migrations)

    def _migrate(self, migrations: Sequence[Sequence[str]]) -> None:
        with self.read() as connection:
            if self._version(connection) == len(migrations):
                return
        with self._writer_lock:
            with self._connection(writes=True) as bare:
                bare.execute("PRAGMA journal_mode=WAL")
            with self.write() as connection:
                # Read again: another process may have migrated while this one waited.
                for statements in migrations[self._version(connection) :]:
                    for statement in statements:
                        connection.execute(statement)
                connection.execute(f"PRAGMA user_version={len(migrations)}")

    def _version(self, connection: SqliteConnection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        is_lost = version == 0 and connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        if is_lost or not 0 <= version <= _MOST_VERSIONS:
            raise damaged(self.path, "its header names no schema of Citewell's")
        if version > self._newest:
            raise newer_schema(self.name, version, self._newest)
        return version

    @contextmanager
    def _transaction(self, writes: bool, durable: bool = False) -> Iterator[SqliteConnection]:
        with self._connection(writes) as connection:
            try:
                if durable:
                    connection.execute("PRAGMA synchronous=FULL")
                connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield SqliteConnection(connection, self._memory)
                connection.commit()
            finally:
                connection.rollback()
                if durable:
                    connection.execute("PRAGMA synchronous=NORMAL")

    @contextmanager
    def _connection(self, writes: bool) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._idle[writes].pop()
        except IndexError:
            connection = self._connect(writes)
        try:
            yield connection
        finally:
            self._idle[writes].append(connection)

    def _connect(self, writes: bool) -> sqlite3.Connection:
        self.require_present()  # or SQLite would leave an empty file in its place
        connection = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        try:
            connection.execute("PRAGMA foreign_keys=ON")
            connection.execute("PRAGMA synchronous=NORMAL")
            if writes:  # indexes of hashes are written all over, so rarer checkpoints copy far fewer pages in all
                connection.execute("PRAGMA wal_autocheckpoint=8000")
                connection.execute("PRAGMA cache_size=-16000")
        except BaseException:
            connection.close()
            raise
        connection.create_function("folded", 1, str.casefold, deterministic=True)
        connection.create_function("octet_length", 1, lambda text: len(text.encode()), deterministic=True)
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise StoreError(f"Another process is holding {self.path}. Try again when it ends.") from error
        except (sqlite3.DatabaseError, OSError, UnicodeDecodeError, zlib.error) as error:
            raise explanation(self.path, error) from error
