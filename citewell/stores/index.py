"""Finds stored passages by keyword, vector or exact text, among those a principal may read."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from citewell.core.access import Principal
from citewell.core.batches import batches
from citewell.core.filters import NO_FILTERS, Filters
from citewell.core.index import NEAR_COPIES_RANKED, Coverage, Passage, StoredFile
from citewell.core.models import Vectors
from citewell.stores.database import HAS_HELD_CHUNK, HAS_SERVED_CHUNK, SERVED, ends_with, meta
from citewell.stores.engine import Connection, Database, Row, Visible
from citewell.stores.passages import labels, passages, served_chunks
from citewell.stores.references import passing
from citewell.stores.vectors import LACKS_VECTOR, require_model, require_width

_ANY = Visible("TRUE", {}, is_filtered=False)
_IS_FILE = "d.native_id = d.origin"
_IS_FILE_OR_ATTACHMENT = "instr(d.native_id, d.origin) = 1"


class DbIndex:
    def __init__(self, database: Database, filters: Filters = NO_FILTERS) -> None:
        self._database = database
        self._filters = filters

    def narrowed(self, filters: Filters) -> "DbIndex":
        return DbIndex(self._database, filters)

    def generation(self) -> int:
        with self._database.read() as connection:
            return int(meta(connection, "generation"))

    def match_keywords(
        self, principal: Principal, terms: Sequence[str], limit: int, documents: Collection[int] | None = None
    ) -> list[Passage]:
        if not terms:
            return []
        with self._seen_by(principal) as (connection, visible):
            rows = connection.keywords.ranked(terms, visible, documents)
            return _scored(connection, _one_copy_each(connection, rows, limit))

    def match_vector(self, principal: Principal, model: str, vector: Vectors, limit: int) -> list[Passage]:
        chosen: dict[int, float] = {}
        members: Counter[object] = Counter()
        with self._seen_by(principal) as (connection, visible):
            require_width(connection, model, len(vector))
            for chunk, family, cosine in connection.vectors.nearest(model, visible, vector, limit):
                members[family] += 1
                if members[family] <= NEAR_COPIES_RANKED:
                    chosen[chunk] = cosine
                if len(chosen) == limit:
                    break
            return _scored(connection, chosen)

    def best_scores(
        self, principal: Principal, terms: Sequence[Sequence[str]], documents: Collection[int]
    ) -> list[Mapping[int, float]]:
        with self._seen_by(principal) as (connection, visible):
            # Readers are applied once, and not again for each term.
            seen = _among(connection, visible, documents)
            ranked = (list(connection.keywords.ranked(spellings, _ANY, seen)) for spellings in terms)
            # Of a document's rows, the last and best is the one that stays.
            return [{row["document"]: row["score"] for row in reversed(rows)} for rows in ranked]

    def nearness(
        self, principal: Principal, model: str, vector: Vectors, documents: Collection[int]
    ) -> Mapping[int, float]:
        with self._seen_by(principal) as (connection, visible):
            return connection.vectors.nearness(model, _among(connection, visible, documents), vector)

    def match_text(self, principal: Principal, text: str, path: str, limit: int) -> list[Passage]:
        # The databases' own lower() is much faster, but knows only ASCII.
        fold = "lower" if text.isascii() else "folded"
        with self._seen_by(principal) as (connection, visible):
            rows = connection.stream(
                "SELECT c.id, c.body, '' AS heading, 0 AS score FROM documents d JOIN chunks c ON c.document = d.id "
                f"JOIN bodies b ON b.id = c.body WHERE {visible.condition} AND {SERVED} "
                f"AND {_IS_FILE_OR_ATTACHMENT} AND instr(d.origin, :path) > 0 "
                f"AND (instr({fold}(coalesce(c.spelling, b.text)), :text) > 0 OR instr({fold}(c.heading), :text) > 0 "
                f"OR (c.ordinal = 0 AND instr({fold}(d.title), :text) > 0)) "
                f"ORDER BY instr({fold}(d.title || ' ' || c.heading), :text) = 0, d.origin, c.ordinal, c.id",
                {**visible.parameters, "text": text.casefold(), "path": _native(path)},
            )
            return _scored(connection, _one_copy_each(connection, rows, limit, most_alike=limit))

    def first_passages(self, principal: Principal, documents: Collection[int]) -> list[Passage]:
        with self._seen_by(principal) as (connection, visible):
            rows = connection.execute(
                f"SELECT (SELECT c.id FROM chunks c WHERE c.document = d.id AND {SERVED} ORDER BY c.ordinal LIMIT 1) "
                f"FROM documents d WHERE {visible.condition} AND d.id IN :documents ORDER BY d.id",
                {**visible.parameters, "documents": list(documents)},
            )
            return passages(connection, [chunk for (chunk,) in rows if chunk is not None])

    def vector_coverage(self, principal: Principal, model: str) -> Coverage:
        with self._seen_by(principal) as (connection, visible):
            require_model(connection, model)
            key = ("coverage", visible.key, model, meta(connection, "generation"))
            return connection.memory.recall(key, lambda: _coverage(connection, visible, model))

    def files_named(self, principal: Principal, path: str, limit: int) -> list[StoredFile]:
        """Files whose path is `path`, or ends with it."""
        path = _native(path).removeprefix(f".{os.sep}")
        with self._seen_by(principal) as (connection, visible):
            rows = connection.execute(
                f"SELECT d.*, t.text, {HAS_HELD_CHUNK} AS is_held, (SELECT language FROM chunks WHERE document = d.id "
                "GROUP BY 1 ORDER BY count(*) DESC, language = 'markdown' DESC LIMIT 1) AS language "
                f"FROM documents d JOIN contents t ON t.id = d.content WHERE {visible.condition} AND {_IS_FILE} "
                f"AND (d.origin = :path OR {ends_with('d.origin')}) AND {HAS_SERVED_CHUNK} "
                "ORDER BY d.origin LIMIT :limit",
                {**visible.parameters, "path": path, "ending": os.sep + path, "limit": limit},
            ).fetchall()
            return [_stored_file(connection, row) for row in rows]

    @contextmanager
    def _seen_by(self, principal: Principal) -> Iterator[tuple[Connection, Visible]]:
        with self._database.read(for_search=True) as connection:
            yield connection, passing(connection, principal, self._filters)


def _among(connection: Connection, visible: Visible, documents: Collection[int]) -> list[int]:
    query = f"SELECT d.id FROM documents d WHERE {visible.condition} AND d.id IN :documents"
    return [row["id"] for row in connection.execute(query, {**visible.parameters, "documents": list(documents)})]


def _coverage(connection: Connection, visible: Visible, model: str) -> Coverage:
    """It reads no more than the first passage that has a vector, and those that await one."""

    def has_one(condition: str) -> str:
        return (
            f"EXISTS (SELECT 1 FROM documents d WHERE {visible.condition} AND (SELECT 1 FROM chunks c "
            f"JOIN bodies b ON b.id = c.body WHERE c.document = d.id AND {condition} LIMIT 1) = 1)"
        )

    given = {**visible.parameters, "model": model}
    query = f"SELECT {has_one(f'{SERVED} AND NOT {LACKS_VECTOR}')}, EXISTS (SELECT 1 FROM awaited)"
    has_vectors, may_wait = connection.execute(query, given).fetchone()
    has_passages = has_vectors or connection.execute(f"SELECT {has_one(SERVED)}", given).fetchone()[0]
    query = (
        "SELECT count(*) FROM awaited w CROSS JOIN bodies b CROSS JOIN chunks c CROSS JOIN documents d "
        "WHERE b.vector_key = w.key AND c.body = b.id AND d.id = c.document "
        f"AND {visible.condition} AND {SERVED} AND {LACKS_VECTOR}"
    )
    waiting = connection.execute(query, given).fetchone()[0] if may_wait else 0
    return Coverage(bool(has_passages), (has_vectors and connection.vectors.width(model)) or 0, waiting)


def _stored_file(connection: Connection, row: Row) -> StoredFile:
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


def _scored(connection: Connection, scores: Mapping[int, float]) -> list[Passage]:
    found = zip(passages(connection, list(scores)), scores.values(), strict=True)
    return [replace(passage, score=score) for passage, score in found]


def _native(path: str) -> str:
    return path.replace("/", os.sep)


def _one_copy_each(
    connection: Connection, rows: Iterator[Row], limit: int, most_alike: int = NEAR_COPIES_RANKED
) -> dict[int, float]:
    """A text counts again under another heading, which may give it another meaning."""
    chosen: dict[int, float] = {}
    seen: set[tuple[int, str]] = set()
    members: Counter[str] = Counter()
    for some in batches(rows, limit):
        query = "SELECT id, coalesce(family, hash) FROM bodies WHERE id IN ?"
        families = dict(map(tuple, connection.execute(query, ([row["body"] for row in some],))))
        for row in some:
            if (copy := (row["body"], row["heading"])) not in seen and len(chosen) < limit:
                seen.add(copy)
                members[family := families[row["body"]]] += 1
                if members[family] <= most_alike:
                    chosen[row["id"]] = row["score"]
        if len(chosen) == limit:
            break
    return chosen
