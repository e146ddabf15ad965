"""Finds stored passages by keyword, vector or exact text, among those a principal may read."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Sequence

from citewell.core.access import Principal
from citewell.core.evidence import Evidence, evidence_id
from citewell.core.index import Passage, StoredFile
from citewell.core.models import Vectors
from citewell.stores.database import READABLE, Database, meta, readable, readable_acls
from citewell.stores.vectors import VectorMatrix, require_model

_AMONG = "d.id IN (SELECT value FROM json_each(:documents))"
_IS_FILE = "d.native_id = d.origin"


class SqliteIndex:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._vectors = VectorMatrix()

    def generation(self) -> int:
        with self._database.read() as connection:
            return int(meta(connection, "generation"))

    def match_keywords(
        self, principal: Principal, terms: Sequence[str], limit: int, documents: Collection[int] | None = None
    ) -> list[Passage]:
        if not terms:
            return []
        # Quoting keeps users' text out of FTS5's syntax, and makes `DQ-1017` one phrase.
        match = " OR ".join('"' + term.replace('"', '""') + '"' for term in terms)
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT c.id, c.body FROM keywords CROSS JOIN chunks c ON c.id = keywords.rowid "
                f"CROSS JOIN documents d ON d.id = c.document WHERE keywords MATCH :match AND {READABLE} "
                f"{'' if documents is None else f'AND {_AMONG}'} ORDER BY bm25(keywords), c.id",
                {**readable(connection, principal), "match": match, "documents": json.dumps(list(documents or ()))},
            )
            return _passages(connection, _one_copy_each(rows, limit))

    def match_vector(self, principal: Principal, model: str, vector: Vectors, limit: int) -> list[Passage]:
        with self._database.read() as connection:
            acls = readable_acls(connection, principal)
            return _passages(connection, self._vectors.nearest(connection, model, acls, vector, limit))

    def match_text(self, principal: Principal, text: str, path: str, limit: int) -> list[Passage]:
        # SQLite's own lower() is much faster, but knows only ASCII.
        fold = "lower" if text.isascii() else "casefold"
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT c.id, c.body FROM documents d JOIN chunks c ON c.document = d.id "
                f"JOIN bodies b ON b.id = c.body WHERE {READABLE} AND {_IS_FILE} AND instr(d.origin, :path) "
                f"AND (instr({fold}(coalesce(c.spelling, b.text)), :text) OR instr({fold}(c.heading), :text) "
                f"OR (c.ordinal = 0 AND instr({fold}(d.title), :text))) "
                f"ORDER BY NOT instr({fold}(d.title || ' ' || c.heading), :text), d.origin, c.ordinal",
                {**readable(connection, principal), "text": text.casefold(), "path": _native(path)},
            )
            return _passages(connection, _one_copy_each(rows, limit))

    def first_passages(self, principal: Principal, documents: Collection[int]) -> list[Passage]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT c.id FROM documents d JOIN chunks c ON c.document = d.id AND c.ordinal = 0 "
                f"WHERE {READABLE} AND {_AMONG}",
                {**readable(connection, principal), "documents": json.dumps(list(documents))},
            )
            return _passages(connection, [row["id"] for row in rows])

    def vector_coverage(self, principal: Principal, model: str) -> tuple[int, int]:
        with self._database.read() as connection:
            embedded, total = connection.execute(
                "SELECT count(v.hash), count(*) FROM documents d JOIN chunks c ON c.document = d.id "
                "JOIN bodies b ON b.id = c.body LEFT JOIN vectors v ON v.model = :model AND v.hash = b.hash "
                f"WHERE {READABLE}",
                {**readable(connection, principal), "model": model},
            ).fetchone()
            require_model(connection, model)
            return embedded, total

    def files_named(self, principal: Principal, path: str, limit: int) -> list[StoredFile]:
        """Files whose path is `path`, or ends with it."""
        path = _native(path).removeprefix(f".{os.sep}")
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT d.*, t.text, (SELECT language FROM chunks WHERE document = d.id "
                "GROUP BY 1 ORDER BY count(*) DESC, language = 'markdown' DESC) AS language "
                f"FROM documents d JOIN contents t ON t.id = d.content WHERE {READABLE} AND {_IS_FILE} "
                "AND (d.origin = :path OR substr(d.origin, -length(:ending)) = :ending) "
                "ORDER BY d.origin LIMIT :limit",
                {**readable(connection, principal), "path": path, "ending": os.sep + path, "limit": limit},
            )
            return [
                StoredFile(
                    **{name: row[name] for name in ("source", "uri", "title", "version", "updated")},
                    path=row["origin"],
                    language=row["language"] or "text",
                    tags=tuple(json.loads(row["tags"])),
                    lines=row["text"].removesuffix("\n").split("\n"),
                )
                for row in rows
            ]


def _native(path: str) -> str:
    return path.replace("/", os.sep)


def _one_copy_each(rows: Iterable[sqlite3.Row], limit: int) -> list[int]:
    chosen: dict[int, int] = {}
    for row in rows:
        chosen.setdefault(row["body"], row["id"])
        if len(chosen) == limit:
            break
    return list(chosen.values())


def _passages(connection: sqlite3.Connection, chunks: Sequence[int]) -> list[Passage]:
    rows = connection.execute(
        "SELECT d.*, c.body, c.language, c.heading, c.locator, c.fragment, coalesce(c.spelling, b.text) AS text "
        "FROM json_each(?) j CROSS JOIN chunks c ON c.id = j.value JOIN bodies b ON b.id = c.body "
        "JOIN documents d ON d.id = c.document ORDER BY j.key",
        (json.dumps(list(chunks)),),
    )
    return [Passage(row["body"], row["id"], row["origin"], _evidence(row)) for row in rows]


def _evidence(row: sqlite3.Row) -> Evidence:
    plain = ("source", "title", "locator", "text", "version", "heading", "language", "updated")
    return Evidence(
        id=evidence_id(row["native_id"], row["version"], row["locator"], row["text"]),
        document_id=row["native_id"],
        uri=row["uri"] + row["fragment"],
        **{name: row[name] for name in plain},
        **{name: json.loads(row[name]) for name in ("tags", "categories", "projects")},
    )
