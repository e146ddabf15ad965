"""Finds stored passages by keyword, vector or exact text, among those a principal may read."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from citewell.core.access import Principal
from citewell.core.filters import NO_FILTERS, Filters
from citewell.core.index import NEAR_COPIES_RANKED, Passage, StoredFile
from citewell.core.models import Vectors
from citewell.stores.database import HAS_HELD_CHUNK, HAS_SERVED_CHUNK, Database, meta
from citewell.stores.passages import labels, passages, served_chunks
from citewell.stores.references import passing, searchable
from citewell.stores.vectors import VectorMatrix, require_model

_AMONG = "d.id IN (SELECT value FROM json_each(:documents))"
_MATCHING = (
    "FROM keywords CROSS JOIN chunks c ON c.id = keywords.rowid CROSS JOIN documents d ON d.id = c.document "
    "WHERE keywords MATCH :match"
)
_IS_FILE = "d.native_id = d.origin"
_IS_FILE_OR_ATTACHMENT = "instr(d.native_id, d.origin) = 1"


class SqliteIndex:
    def __init__(self, database: Database, filters: Filters = NO_FILTERS, vectors: VectorMatrix | None = None) -> None:
        self._database = database
        self._filters = filters
        self._vectors = vectors or VectorMatrix()

    def narrowed(self, filters: Filters) -> "SqliteIndex":
        return SqliteIndex(self._database, filters, self._vectors)

    def generation(self) -> int:
        with self._database.read() as connection:
            return int(meta(connection, "generation"))

    def match_keywords(
        self, principal: Principal, terms: Sequence[str], limit: int, documents: Collection[int] | None = None
    ) -> list[Passage]:
        if not terms:
            return []
        with self._database.read() as connection:
            visible, parameters = searchable(connection, principal, self._filters)
            rows = connection.execute(
                f"SELECT c.id, c.body, c.heading, -bm25(keywords) AS score {_MATCHING} AND {visible} "
                f"{'' if documents is None else f'AND {_AMONG}'} ORDER BY score DESC, c.id",
                {**parameters, "match": _any_of(terms), "documents": json.dumps(list(documents or ()))},
            )
            return _scored(connection, _one_copy_each(connection, rows, limit))

    def match_vector(self, principal: Principal, model: str, vector: Vectors, limit: int) -> list[Passage]:
        with self._database.read() as connection:
            visible, parameters = passing(connection, principal, self._filters)
            if self._filters == NO_FILTERS:
                allowed, by = json.loads(parameters["acls"]), "acl"
            else:
                query = f"SELECT d.id FROM documents d WHERE {visible}"
                allowed, by = [row["id"] for row in connection.execute(query, parameters)], "document"
            return _scored(connection, self._vectors.nearest(connection, model, by, allowed, vector, limit))

    def best_scores(
        self, principal: Principal, terms: Sequence[Sequence[str]], documents: Collection[int]
    ) -> list[Mapping[int, float]]:
        with self._database.read() as connection:
            visible, parameters = searchable(connection, principal, self._filters)
            query = f"SELECT d.id, -bm25(keywords) AS score {_MATCHING} AND {visible} AND {_AMONG} ORDER BY score"
            parameters |= {"documents": json.dumps(list(documents))}
            # Of a document's rows, the last and best is the one that stays.
            return [dict(connection.execute(query, {**parameters, "match": _any_of(term)})) for term in terms]

    def nearness(
        self, principal: Principal, model: str, vector: Vectors, documents: Collection[int]
    ) -> Mapping[int, float]:
        with self._database.read() as connection:
            visible, parameters = passing(connection, principal, self._filters)
            rows = connection.execute(
                f"SELECT d.id FROM documents d WHERE {visible} AND {_AMONG}",
                {**parameters, "documents": json.dumps(list(documents))},
            )
            return self._vectors.nearness(connection, model, [row["id"] for row in rows], vector)

    def match_text(self, principal: Principal, text: str, path: str, limit: int) -> list[Passage]:
        # SQLite's own lower() is much faster, but knows only ASCII.
        fold = "lower" if text.isascii() else "casefold"
        with self._database.read() as connection:
            visible, parameters = searchable(connection, principal, self._filters)
            rows = connection.execute(
                "SELECT c.id, c.body, '', 0 FROM documents d JOIN chunks c ON c.document = d.id JOIN bodies b "
                f"ON b.id = c.body WHERE {visible} AND {_IS_FILE_OR_ATTACHMENT} AND instr(d.origin, :path) "
                f"AND (instr({fold}(coalesce(c.spelling, b.text)), :text) OR instr({fold}(c.heading), :text) "
                f"OR (c.ordinal = 0 AND instr({fold}(d.title), :text))) "
                f"ORDER BY NOT instr({fold}(d.title || ' ' || c.heading), :text), d.origin, c.ordinal",
                {**parameters, "text": text.casefold(), "path": _native(path)},
            )
            return _scored(connection, _one_copy_each(connection, rows, limit, most_alike=limit))

    def first_passages(self, principal: Principal, documents: Collection[int]) -> list[Passage]:
        with self._database.read() as connection:
            visible, parameters = searchable(connection, principal, self._filters)
            rows = connection.execute(
                "SELECT c.id, min(c.ordinal) FROM documents d JOIN chunks c ON c.document = d.id "
                f"WHERE {visible} AND {_AMONG} GROUP BY d.id",
                {**parameters, "documents": json.dumps(list(documents))},
            )
            return passages(connection, [row["id"] for row in rows])

    def vector_coverage(self, principal: Principal, model: str) -> tuple[int, int, int]:
        with self._database.read() as connection:
            visible, parameters = searchable(connection, principal, self._filters)
            embedded, wanted, total = connection.execute(
                "SELECT count(v.hash), count(b.vector_key), count(*) FROM documents d "
                "JOIN chunks c ON c.document = d.id JOIN bodies b ON b.id = c.body "
                f"LEFT JOIN vectors v ON v.model = :model AND v.hash = b.vector_key WHERE {visible}",
                {**parameters, "model": model},
            ).fetchone()
            require_model(connection, model)
            return embedded, wanted - embedded, total

    def files_named(self, principal: Principal, path: str, limit: int) -> list[StoredFile]:
        """Files whose path is `path`, or ends with it."""
        path = _native(path).removeprefix(f".{os.sep}")
        with self._database.read() as connection:
            visible, parameters = passing(connection, principal, self._filters)
            rows = connection.execute(
                f"SELECT d.*, t.text, {HAS_HELD_CHUNK} AS is_held, (SELECT language FROM chunks WHERE document = d.id "
                "GROUP BY 1 ORDER BY count(*) DESC, language = 'markdown' DESC) AS language "
                f"FROM documents d JOIN contents t ON t.id = d.content WHERE {visible} AND {_IS_FILE} "
                f"AND (d.origin = :path OR substr(d.origin, -length(:ending)) = :ending) AND {HAS_SERVED_CHUNK} "
                "ORDER BY d.origin LIMIT :limit",
                {**parameters, "path": path, "ending": os.sep + path, "limit": limit},
            ).fetchall()
            return [_stored_file(connection, row) for row in rows]


def _stored_file(connection: sqlite3.Connection, row: sqlite3.Row) -> StoredFile:
    has_lines = not (row["is_converted"] or row["is_held"])
    return StoredFile(
        **{name: row[name] for name in ("source", "uri", "title", "version", "updated")},
        path=row["origin"],
        language=row["language"] or "text",
        tags=labels(row, "tags"),
        lines=row["text"].removesuffix("\n").split("\n") if has_lines else (),
        passages=()
        if has_lines
        else [p.evidence for p in passages(connection, served_chunks(connection, [row["id"]]))],
    )


def _any_of(terms: Sequence[str]) -> str:
    """Quoting keeps users' text out of FTS5's syntax, and makes `DQ-1017` one phrase."""
    return " OR ".join('"' + term.replace('"', '""') + '"' for term in terms)


def _scored(connection: sqlite3.Connection, scores: Mapping[int, float]) -> list[Passage]:
    found = zip(passages(connection, list(scores)), scores.values(), strict=True)
    return [replace(passage, score=score) for passage, score in found]


def _native(path: str) -> str:
    return path.replace("/", os.sep)


def _one_copy_each(
    connection: sqlite3.Connection, rows: Iterable[sqlite3.Row], limit: int, most_alike: int = NEAR_COPIES_RANKED
) -> dict[int, float]:
    """A text counts again under another heading, which may give it another meaning."""
    chosen: dict[int, float] = {}
    seen: set[tuple[int, str]] = set()
    members: Counter[str] = Counter()
    for chunk, body, heading, score in rows:
        if (body, heading) in seen:
            continue
        seen.add((body, heading))
        (family,) = connection.execute("SELECT coalesce(family, hash) FROM bodies WHERE id = ?", (body,)).fetchone()
        members[family] += 1
        if members[family] <= most_alike:
            chosen[chunk] = score
        if len(chosen) == limit:
            break
    return chosen
