"""Writes documents, each whole or not at all, and records the paths and files they came from."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from citewell.core.document import Document, Scope
from citewell.core.filters import LABEL_KINDS
from citewell.core.index import Change, FileProblem, FileState
from citewell.stores.collections import apply_approval_rules, requires_approval
from citewell.stores.database import (
    HELD,
    advance,
    beneath,
    next_revision,
    readers_from,
    replacing,
    under,
)
from citewell.stores.documents import FILING, insert, is_stored_as, prune, take_out
from citewell.stores.engine import Connection, Database, Row
from citewell.stores.lineage_writer import note_lineage_change, note_lineage_change_of

_COLUMN_OF = dict(zip(("readers", "collection", *LABEL_KINDS), FILING, strict=True))


class DbWriter:
    def __init__(self, database: Database) -> None:
        self._database = database

    def roots(self) -> Mapping[str, Scope]:
        with self._database.read() as connection:
            return {
                row["path"]: Scope(
                    readers_from(row["readers"]),
                    row["collection"],
                    row["tenant"],
                    *(tuple(json.loads(row[f"given_{kind}"])) for kind in LABEL_KINDS),
                )
                for row in connection.execute("SELECT * FROM roots JOIN acls ON acls.id = roots.acl")
            }

    def register_root(self, path: str, scope: Scope, given: Collection[str]) -> set[int]:
        # One transaction for all of it: an interrupted run must not leave half a folder open.
        with self._database.write() as connection:
            filing = filing_of(connection, scope)
            before = _guards_of_roots(connection)
            connection.execute(
                f"INSERT INTO roots (path, {', '.join(filing)}) VALUES (?{', ?' * len(filing)}) "
                + replacing("path", ", ".join([*filing, "synced"])),
                (path, *filing.values()),
            )
            changed: set[int] = set()
            for column in map(_COLUMN_OF.__getitem__, given):
                parameters = {**beneath(path), "value": filing[column]}
                connection.execute(f"UPDATE roots SET {column} = :value WHERE {under('path')}", parameters)
                rows = connection.execute(
                    f"UPDATE documents SET {column} = :value "
                    f"WHERE {under('origin')} AND {column} != :value RETURNING id",
                    parameters,
                ).fetchall()
                changed.update(row["id"] for row in rows)
                # What waits goes on waiting, so that a mistyped collection publishes nothing.
                if column == "collection" and rows and requires_approval(connection, scope.tenant, scope.collection):
                    apply_approval_rules(connection, scope.tenant, scope.collection)
            if _guards_of_roots(connection) != before:
                note_lineage_change(connection)
            if changed:
                connection.execute(
                    "UPDATE documents SET revision = ? WHERE id IN ?",
                    (next_revision(connection), list(changed)),
                )
            return changed

    def mark_synced(self, paths: Iterable[str]) -> None:
        with self._database.write() as connection:
            query = f"UPDATE roots SET synced = :now WHERE {under('path')}"
            connection.executemany(query, [{**beneath(path), "now": time.time()} for path in paths])

    def forget_roots(self, paths: Collection[str]) -> None:
        with self._database.write() as connection:
            connection.executemany("DELETE FROM roots WHERE path = ?", [(path,) for path in paths])
            note_lineage_change(connection)

    def forget_refusals(self) -> None:
        """So that files which failed are read again, changed or not."""
        with self._database.write() as connection:
            connection.execute("UPDATE file_problems SET fingerprint = NULL WHERE kind = 'failed'")

    def files_under(self, path: str) -> Mapping[str, FileState]:
        def rows(columns: str, table: str, column: str, order: str = "1, 2") -> Iterable[Row]:
            query = f"SELECT {columns} FROM {table} WHERE {under(column)} ORDER BY {order}"
            return connection.execute(query, beneath(path))

        with self._database.read() as connection:
            fingerprints = dict(map(tuple, rows("path, fingerprint", "files", "path")))
            documents: dict[str, dict[str, int]] = defaultdict(dict)
            for origin, native_id, key in rows("origin, native_id, id", "documents", "origin"):
                documents[origin][native_id] = key
            problems = defaultdict(list)
            for file, *problem in rows("path, kind, reason, fingerprint", "file_problems", "path", "path, rowid"):
                problems[file].append(FileProblem(*problem))
        return {
            file: FileState(fingerprints.get(file, ""), documents.get(file, {}), tuple(problems.get(file, ())))
            for file in (*fingerprints, *documents, *problems)
        }

    def record_file(self, path: str, fingerprint: str | None, problems: Sequence[FileProblem]) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM files WHERE path = ?", (path,))
            if fingerprint:
                connection.execute("INSERT INTO files VALUES (?, ?)", (path, fingerprint))
            connection.execute("DELETE FROM file_problems WHERE path = ?", (path,))
            connection.executemany(
                "INSERT INTO file_problems VALUES (?, ?, ?, ?)",
                [(path, problem.kind, problem.reason, problem.fingerprint) for problem in problems],
            )

    def put(self, document: Document, scope: Scope) -> Change:
        return self.put_all([document], scope)[0]

    def put_all(self, documents: Sequence[Document], scope: Scope) -> list[Change]:
        """In one transaction. A stored document keeps its scope, which only `register_root` changes."""
        with self._database.write() as connection:
            return [put_document(connection, document, scope) for document in documents]

    def remove(self, documents: Iterable[int]) -> int:
        removed = 0
        for document in documents:
            with self._database.write() as connection:
                if connection.execute("SELECT 1 FROM documents WHERE id = ?", (document,)).fetchone():
                    # As with a file, what is removed by hand comes back when its source is next read whole.
                    query = "UPDATE synced_items SET version = '' WHERE id = (SELECT item FROM documents WHERE id = ?)"
                    connection.execute(query, (document,))
                    prune(connection, take_out(connection, document))
                    next_revision(connection)
                    removed += 1
        return removed


def put_document(connection: Connection, document: Document, scope: Scope) -> Change:
    old = connection.execute(
        "SELECT * FROM documents WHERE origin = ? AND native_id = ? AND source = ?",
        (document.origin, document.native_id, document.source),
    ).fetchone()
    if old and is_stored_as(connection, old, document):
        if old["uri"] != document.uri:  # a record that moved to another line
            connection.execute("UPDATE documents SET uri = ? WHERE id = ?", (document.uri, old["id"]))
            advance(connection, "generation")
        return "unchanged"
    filing = old or filing_of(connection, scope)
    states = take_out(connection, old["id"]) if old else {}
    # An edit of a withdrawn passage must not bring it back unseen.
    waits = requires_approval(connection, scope.tenant, filing["collection"]) or any(
        state in HELD for state in states.values()
    )
    is_held = insert(connection, document, filing, states, "pending" if waits else "open")
    prune(connection, states)
    if waits or is_held:
        note_lineage_change_of(connection, [document.origin])
    return "updated" if old else "added"


def _guards_of_roots(connection: Connection) -> set[tuple[Any, ...]]:
    return set(map(tuple, connection.execute("SELECT path, acl, collection FROM roots")))


def filing_of(connection: Connection, scope: Scope) -> dict[str, Any]:
    key = (scope.tenant, json.dumps(scope.readers))
    connection.execute("INSERT INTO acls (tenant, readers) VALUES (?, ?) ON CONFLICT DO NOTHING", key)
    acl = connection.execute("SELECT id FROM acls WHERE tenant = ? AND readers = ?", key).fetchone()[0]
    labels = (json.dumps(getattr(scope, kind)) for kind in LABEL_KINDS)
    return dict(zip(FILING, (acl, scope.collection, *labels), strict=True))
