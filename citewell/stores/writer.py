"""Writes documents: one transaction each, with repeated text stored once."""

import json
import os
import re
import sqlite3
from collections.abc import Iterable, Mapping

from citewell.core.access import Readers
from citewell.core.document import Chunk, Document, Scope, sha256
from citewell.core.index import Change
from citewell.core.names import split_camel_case
from citewell.core.words import UNSPACED_RUN, words
from citewell.stores.database import Database, advance, readers_from
from citewell.stores.lineage_writer import note_lineage_change

_LETTERS = re.compile(r"[A-Za-z]{5,}")


class SqliteWriter:
    def __init__(self, database: Database) -> None:
        self._database = database

    def roots(self) -> Mapping[str, Scope]:
        with self._database.read() as connection:
            rows = connection.execute("SELECT * FROM roots JOIN acls ON acls.id = roots.acl")
            return {r["path"]: Scope(readers_from(r["readers"]), r["collection"], r["tenant"]) for r in rows}

    def register_root(self, path: str, scope: Scope, readers: Readers | None, collection: str | None) -> set[int]:
        # One transaction for all of it: an interrupted run must not leave half a folder open.
        with self._database.write() as connection:
            acl = _acl(connection, scope)
            readers_before = _root_acls(connection)
            connection.execute("INSERT OR REPLACE INTO roots VALUES (?, ?, ?)", (path, acl, scope.collection))
            changed: set[int] = set()
            for column, value in (("acl", None if readers is None else acl), ("collection", collection)):
                if value is None:
                    continue
                parameters = {**_beneath(path), "value": value}
                connection.execute(f"UPDATE roots SET {column} = :value WHERE {_under('path')}", parameters)
                rows = connection.execute(
                    f"UPDATE documents SET {column} = :value "
                    f"WHERE {_under('origin')} AND {column} != :value RETURNING id",
                    parameters,
                )
                changed.update(row["id"] for row in rows)
            if _root_acls(connection) != readers_before:
                note_lineage_change(connection)
            if changed:
                connection.execute(
                    "UPDATE documents SET revision = ? WHERE id IN (SELECT value FROM json_each(?))",
                    (_next_revision(connection), json.dumps(list(changed))),
                )
            return changed

    def files_under(self, path: str) -> Mapping[str, tuple[str, Mapping[str, int]]]:
        with self._database.read() as connection:
            rows = connection.execute(f"SELECT * FROM files WHERE {_under('path')}", _beneath(path))
            files: dict[str, tuple[str, dict[str, int]]] = {r["path"]: (r["fingerprint"], {}) for r in rows}
            query = f"SELECT id, origin, native_id FROM documents WHERE {_under('origin')}"
            for row in connection.execute(query, _beneath(path)):
                files.setdefault(row["origin"], ("", {}))[1][row["native_id"]] = row["id"]
            return files

    def set_fingerprint(self, path: str, fingerprint: str | None) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM files WHERE path = ?", (path,))
            if fingerprint is not None:
                connection.execute("INSERT INTO files VALUES (?, ?)", (path, fingerprint))

    def put(self, document: Document, scope: Scope) -> Change:
        """Stores a document. A stored one keeps its scope, which only `register_root` changes."""
        with self._database.write() as connection:
            old = connection.execute(
                "SELECT * FROM documents WHERE origin = ? AND native_id = ? AND source = ?",
                (document.origin, document.native_id, document.source),
            ).fetchone()
            if old and old["version"] == document.version:
                if old["uri"] != document.uri:  # a record that moved to another line
                    connection.execute("UPDATE documents SET uri = ? WHERE id = ?", (document.uri, old["id"]))
                    advance(connection, "generation")
                return "unchanged"
            if old:
                _delete(connection, old["id"])
                _insert(connection, document, old["acl"], old["collection"])
                return "updated"
            _insert(connection, document, _acl(connection, scope), scope.collection)
            return "added"

    def remove(self, documents: Iterable[int]) -> int:
        removed = 0
        for document in documents:
            with self._database.write() as connection:
                removed += _delete(connection, document)
                _next_revision(connection)
        return removed


def _root_acls(connection: sqlite3.Connection) -> dict[str, int]:
    return dict(map(tuple, connection.execute("SELECT path, acl FROM roots")))


def _under(column: str) -> str:
    return f"({column} = :path OR ({column} >= :first AND {column} < :beyond))"


def _beneath(path: str) -> dict[str, str]:
    # A range rather than LIKE, in which a folder's own % and _ would be wildcards.
    stem = path.rstrip(os.sep)
    return {"path": path, "first": stem + os.sep, "beyond": stem + chr(ord(os.sep) + 1)}


def _next_revision(connection: sqlite3.Connection) -> int:
    advance(connection, "generation")
    return advance(connection, "revision")


def _acl(connection: sqlite3.Connection, scope: Scope) -> int:
    key = (scope.tenant, json.dumps(scope.readers))
    connection.execute("INSERT OR IGNORE INTO acls (tenant, readers) VALUES (?, ?)", key)
    return int(connection.execute("SELECT id FROM acls WHERE tenant = ? AND readers = ?", key).fetchone()[0])


def _insert(connection: sqlite3.Connection, document: Document, acl: int, collection: str) -> None:
    content_hash = sha256(document.text)
    connection.execute("INSERT OR IGNORE INTO contents (hash, text) VALUES (?, ?)", (content_hash, document.text))
    row = {
        **{name: getattr(document, name) for name in ("source", "origin", "native_id", "version", "uri")},
        **{name: json.dumps(getattr(document, name)) for name in ("tags", "categories", "projects")},
        "title": document.title,
        "updated": document.updated,
        "revision": _next_revision(connection),
        "acl": acl,
        "collection": collection,
        "content": connection.execute("SELECT id FROM contents WHERE hash = ?", (content_hash,)).fetchone()[0],
    }
    key = connection.execute(
        f"INSERT INTO documents ({', '.join(row)}) VALUES ({', '.join(f':{name}' for name in row)})", row
    ).lastrowid
    for ordinal, chunk in enumerate(document.chunks):
        body, stored_text = _body(connection, chunk)
        context = "\n".join(dict.fromkeys([document.title, *chunk.heading.split(" > "), document.label]))
        connection.execute(
            "INSERT INTO chunks (document, ordinal, body, spelling, language, heading, locator, fragment, "
            "context) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(key, ordinal, body, None if stored_text == chunk.text else chunk.text),
                *(chunk.language, chunk.heading, chunk.locator, chunk.fragment),
                f"{context} {_extra_terms(context)}",
            ),
        )
    connection.execute(
        "INSERT INTO keywords (rowid, context, text, extra_terms) "
        "SELECT id, context, text, extra_terms FROM chunk_terms WHERE document = ?",
        (key,),
    )
    edges = [("KNOWN_AS", name) for name in document.known_as]
    edges += [("MENTIONS", name) for name in document.mentions - document.known_as]
    connection.executemany("INSERT INTO edges VALUES (?, ?, ?)", [(key, *edge) for edge in edges])


def _body(connection: sqlite3.Connection, chunk: Chunk) -> tuple[int | None, str]:
    digest = chunk.digest
    if row := connection.execute("SELECT id, text FROM bodies WHERE hash = ?", (digest,)).fetchone():
        return row["id"], row["text"]
    cursor = connection.execute(
        "INSERT INTO bodies (hash, text, extra_terms) VALUES (?, ?, ?)",
        (digest, chunk.text, _extra_terms(chunk.text)),
    )
    return cursor.lastrowid, chunk.text


def _extra_terms(text: str) -> str:
    """Words that FTS5's tokenizer cannot see: the parts of camelCase names and of unspaced scripts."""
    split = (split_camel_case(word) for word in _LETTERS.findall(text) if not word.islower())
    return " ".join([*(parts for parts in split if " " in parts), *words(" ".join(UNSPACED_RUN.findall(text)))])


def _delete(connection: sqlite3.Connection, document: int) -> bool:
    """Removes one copy. Text goes with its last copy; its vector stays cached, for when the text returns."""
    connection.execute(
        "INSERT INTO keywords (keywords, rowid, context, text, extra_terms) "
        "SELECT 'delete', id, context, text, extra_terms FROM chunk_terms WHERE document = ?",
        (document,),
    )
    bodies = connection.execute("DELETE FROM chunks WHERE document = ? RETURNING body", (document,)).fetchall()
    connection.executemany(
        "DELETE FROM bodies WHERE id = ? AND NOT EXISTS (SELECT 1 FROM chunks WHERE body = bodies.id)", bodies
    )
    connection.execute("DELETE FROM edges WHERE document = ?", (document,))
    contents = connection.execute("DELETE FROM documents WHERE id = ? RETURNING content", (document,)).fetchall()
    connection.executemany(
        "DELETE FROM contents WHERE id = ? AND NOT EXISTS (SELECT 1 FROM documents WHERE content = contents.id)",
        contents,
    )
    return bool(contents)
