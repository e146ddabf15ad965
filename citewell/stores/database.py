"""One SQLite file that several threads and processes use at once."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from citewell.core.access import Principal, Readers
from citewell.core.errors import StoreError, one_line
from citewell.stores.schema import MIGRATIONS

DATABASE_NAME = "citewell.db"

_WAIT_SECONDS = 60
_RESTORE = "Restore it from a backup, or move it away and ingest again."
_MAKE_ROOM = "Check that its folder is writable and has free space, or choose another with --home."


class Database:
    def __init__(self, path: Path, migrations: Sequence[Sequence[str]] = MIGRATIONS) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        # Before 3.51.3, SQLite can corrupt a WAL when two connections write or checkpoint together.
        self._writer_lock = FileLock(f"{path}.lock", timeout=_WAIT_SECONDS)
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            if not path.exists():
                path.touch(mode=0o600)
            self._migrate(migrations)

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A consistent snapshot, which never waits for a writer."""
        with self._explained(), self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """A `durable` commit survives a power cut, with all before it, even while others are reading."""
        with self._explained(), self._writer_lock, self._transaction("BEGIN IMMEDIATE", durable) as connection:
            yield connection

    def flush(self) -> None:
        """Makes what is committed survive a power cut too. Commits alone survive a killed process."""
        with self._explained(), self._writer_lock, self._connection() as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def verify(self) -> None:
        """Reads every page, and takes the lock for writing."""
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
            with self._connection() as connection:
                connection.execute("PRAGMA journal_mode=WAL")
            with self.write() as connection:
                # Read again: another process may have migrated while this one waited.
                for statements in migrations[self._version(connection, len(migrations)) :]:
                    for statement in statements:
                        connection.execute(statement)
                connection.execute(f"PRAGMA user_version={len(migrations)}")

    def _version(self, connection: sqlite3.Connection, newest: int) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > newest:
            raise StoreError(
                f"{self.path} was written by a newer Citewell (schema {version}; this one knows {newest}). "
                "Upgrade Citewell; nothing was changed."
            )
        return version

    @contextmanager
    def _transaction(self, begin: str, durable: bool = False) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection:
            try:
                if durable:
                    connection.execute("PRAGMA synchronous=FULL")
                connection.execute(begin)
                yield connection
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
        connection.create_function("casefold", 1, str.casefold, deterministic=True)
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


def meta(connection: sqlite3.Connection, key: str) -> Any:
    row = connection.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def advance(connection: sqlite3.Connection, counter: str) -> int:
    connection.execute("UPDATE meta SET value = value + 1 WHERE key = ?", (counter,))
    return int(meta(connection, counter))


def next_revision(connection: sqlite3.Connection) -> int:
    advance(connection, "generation")
    return advance(connection, "revision")


@lru_cache(maxsize=100_000)
def readers_from(stored: str) -> Readers:
    return tuple(map(tuple, json.loads(stored)))


def readable_acls(connection: sqlite3.Connection, principal: Principal) -> list[int]:
    """The one place where readers are applied. Queries then filter on these ids, before any limit."""
    if principal.is_owner:
        return [row["id"] for row in connection.execute("SELECT id FROM acls WHERE tenant = ?", (principal.tenant,))]
    query = "SELECT grantee FROM memberships WHERE name IN (SELECT value FROM json_each(?))"
    granted = {row[0] for row in connection.execute(query, (json.dumps(list(principal.names_in_sources)),))}
    rows = connection.execute("SELECT id, tenant, readers FROM acls")
    return [row["id"] for row in rows if principal.may_read(row["tenant"], readers_from(row["readers"]), granted)]


# A condition on `documents d`, whose parameter comes from `readable`.
READABLE = "d.acl IN (SELECT value FROM json_each(:acls))"

HELD = ("pending", "withdrawn")
SERVED = f"c.state NOT IN {HELD}"  # a condition on `chunks c`
HAS_SERVED_CHUNK = f"EXISTS (SELECT 1 FROM chunks c WHERE c.document = d.id AND {SERVED})"
HAS_HELD_CHUNK = f"EXISTS (SELECT 1 FROM chunks c WHERE c.document = d.id AND c.state IN {HELD})"


def readable(connection: sqlite3.Connection, principal: Principal) -> dict[str, Any]:
    return {"acls": json.dumps(readable_acls(connection, principal))}


# A condition on a conversation or a trace, whose parameters come from `owned_by`.
OWN = "tenant = :tenant AND subject = :subject"


def owned_by(principal: Principal) -> dict[str, str]:
    return {"tenant": principal.tenant, "subject": "" if principal.is_owner else principal.subject}


def under(column: str) -> str:
    """A condition for a path and all beneath it, whose parameters come from `beneath`."""
    return f"({column} = :path OR ({column} >= :first AND {column} < :beyond))"


def beneath(path: str) -> dict[str, str]:
    # A range rather than LIKE, in which a folder's own % and _ would be wildcards.
    stem = path.rstrip(os.sep)
    return {"path": path, "first": stem + os.sep, "beyond": stem + chr(ord(os.sep) + 1)}
