"""Copies all that one store holds into another, of either kind."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from itertools import chain, groupby

import numpy as np

from citewell.core.batches import batches
from citewell.core.errors import UsageError
from citewell.stores.database import COUNTERS, meta, replacing
from citewell.stores.engine import Connection
from citewell.stores.sqlite.schema import MIGRATIONS

# Each after those that it refers to. Their rows bring ids, so these tables must be empty.
INDEX_TABLES = (
    *("acls", "roots", "files", "file_problems", "collections", "withdrawals"),
    *("connectors", "synced_items", "sync_problems", "grantees", "memberships"),
    *("contents", "documents", "bodies", "chunks", "edges", "buckets", "pictures"),
    *("versions", "lineage_files", "dialects", "checkouts", "commits", "commit_files", "lineage_links"),
    *("jobs", "job_items"),
)
# What a store gathers before it has documents. Their rows join those that are there.
JOINING_TABLES = (
    "conversations",
    "exchanges",
    "checkpoints",
    "checkpoint_writes",
    "traces",
    "tokens",
    "vault",
    "derived",
)

_ORDERS = {
    **dict.fromkeys(("file_problems", "sync_problems", "commit_files", "tokens"), "rowid"),
    **dict.fromkeys(("exchanges", "traces"), "position"),
}
_AT_ONCE = 1000


def require_empty(connection: Connection, name: str) -> None:
    for table in ("documents", *INDEX_TABLES):
        if _has_rows(connection, table):
            raise UsageError(f"{name} is in use: it has rows in '{table}'. Import into a new home or database.")


def holds_anything(connection: Connection) -> bool:
    """Beyond what asking an empty store leaves in it."""
    tables = {*INDEX_TABLES, *JOINING_TABLES} - {"traces", "derived"}
    return any(_has_rows(connection, table) for table in tables)


def copy_store(source: Connection, target: Connection, progress: Callable[[int, int], None]) -> None:
    columns = _columns()
    for done, table in enumerate(columns):
        progress(done, len(columns) + 1)
        order = _ORDERS.get(table)
        names = [name for name in columns[table] if name != order]
        listed = ", ".join(names)
        stored = source.stream(f"SELECT {listed} FROM {table} {f'ORDER BY {order}' if order else ''}")
        for rows in batches(map(tuple, stored), _AT_ONCE):
            if table in INDEX_TABLES:
                target.load(table, names, rows)
            else:
                marks = ", ".join("?" * len(names))
                target.executemany(f"INSERT INTO {table} ({listed}) VALUES ({marks}) ON CONFLICT DO NOTHING", rows)
    for model, vectors in groupby(source.vectors.every(), key=lambda each: each[0]):
        for some in batches(vectors, _AT_ONCE):
            target.vectors.put(model, [key for _, key, _ in some], np.stack([vector for *_, vector in some]))
    _carry_counters(source, target)
    progress(len(columns) + 1, len(columns) + 1)


def _has_rows(connection: Connection, table: str) -> bool:
    return connection.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone() is not None


def _columns() -> dict[str, list[str]]:
    """From the schema itself: they go into queries, so a backup's own names are not trusted."""
    with closing(sqlite3.connect(":memory:")) as blank:
        for statement in chain.from_iterable(MIGRATIONS):
            blank.execute(statement)
        query = "SELECT name FROM pragma_table_info(?)"
        return {table: [row[0] for row in blank.execute(query, (table,))] for table in (*INDEX_TABLES, *JOINING_TABLES)}


def _carry_counters(source: Connection, target: Connection) -> None:
    """Added to the target's own, so that nothing which was cached from it still counts as current."""
    values = {counter: meta(source, counter) + meta(target, counter) for counter in COUNTERS}
    values["linked_revision"] = meta(source, "linked_revision") + meta(target, "lineage_revision")
    if model := meta(source, "embedding_model"):
        values["embedding_model"] = model
    target.executemany(f"INSERT INTO meta VALUES (?, ?) {replacing('key', 'value')}", values.items())
