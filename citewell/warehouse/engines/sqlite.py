"""SQLite files."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from citewell.core.errors import one_line
from citewell.warehouse.cells import fetch
from citewell.warehouse.values import Column, QueryError, RefusedError, Request, Rows, Schema, Table

_READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_DENIED_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
# Behind table functions such as pragma_table_info(); full-text tables ask for data_version.
_DESCRIBING_PRAGMAS = {
    "data_version",
    "foreign_key_list",
    "index_info",
    "index_list",
    "table_info",
    "table_list",
    "table_xinfo",
}
_STEPS_BETWEEN_CLOCK_CHECKS = 10_000
_TABLES = r"""
    SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY 1
"""


def query(request: Request) -> Rows:
    with _connected(request) as connection:
        cursor = connection.execute(request.sql)
        return fetch(cursor, (column[0] for column in cursor.description or ()), request)


def schema(request: Request) -> Schema:
    tables, problems = [], []
    with _connected(request) as connection:
        for (name,) in connection.execute(_TABLES).fetchall():
            try:
                listed = connection.execute("SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1", [name])
                tables.append(Table((name,), tuple(Column(*column) for column in listed)))
            except sqlite3.Error as error:
                problems.append(f"{name} cannot be read: {one_line(error)}")
    return Schema(tuple(tables), tuple(problems))


@contextmanager
def _connected(request: Request) -> Iterator[sqlite3.Connection]:
    deadline = time.monotonic() + request.timeout_seconds
    uri = f"{Path(request.address).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(uri, request.lock_wait_seconds, isolation_level=None, uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.executescript(
                "PRAGMA query_only = ON; PRAGMA temp_store = MEMORY; SELECT 1 FROM sqlite_master LIMIT 1"
            )
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            connection.set_authorizer(_authorize)
            connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CLOCK_CHECKS)
            yield connection
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_INTERRUPT:
            raise request.timed_out() from error
        if code == sqlite3.SQLITE_BUSY:
            raise request.locked() from error
        if code == sqlite3.SQLITE_AUTH:
            raise RefusedError.because("the connection is read-only") from error
        raise QueryError(f"SQLite could not run the query: {one_line(error)}") from error


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_UPDATE and first == "sqlite_master":
        return sqlite3.SQLITE_IGNORE  # asked, though nothing is written, when a table function is first used
    is_allowed = (
        action in _READS
        or (action == sqlite3.SQLITE_FUNCTION and second not in _DENIED_FUNCTIONS)
        or (action == sqlite3.SQLITE_PRAGMA and first in _DESCRIBING_PRAGMAS)
    )
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY
