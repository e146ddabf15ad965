"""Vectors in pgvector: by HNSW for a reader who sees much, and exactly for one who sees little."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from psycopg import sql

from citewell.core.document import sha256
from citewell.core.models import Vectors
from citewell.stores.database import SERVED, meta
from citewell.stores.engine import Connection, Visible

_WIDEST_INDEXED = 4000
# What it costs HNSW to visit a vector, in comparisons of an exact search.
_COST_OF_A_VISIT = 10
_LEAST_BREADTH, _MOST_BREADTH = 200, 1000
_MOST_VISITED = 100_000
_COPIES = "documents d JOIN chunks c ON c.document = d.id JOIN bodies b ON b.id = c.body"
_VECTOR = ":vector::vector"


class HnswVectors:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def width(self, model: str) -> int | None:
        query = "SELECT vector_dims(vector) FROM vectors WHERE model = ? LIMIT 1"
        row = self._connection.execute(query, (model,)).fetchone()
        return row[0] if row else None

    def put(self, model: str, keys: Sequence[str], vectors: Vectors) -> None:
        # In order, so that two workers with the same texts cannot wait for each other.
        rows = sorted((model, key, _written(vector)) for key, vector in zip(keys, vectors, strict=True))
        self._connection.executemany("INSERT INTO vectors VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows)

    def drop(self, model: str) -> None:
        self._connection.execute(f"DROP INDEX IF EXISTS {_index_of(model)}")
        self._connection.execute("DELETE FROM vectors WHERE model = ?", (model,))

    def every(self) -> Iterator[tuple[str, str, Vectors]]:
        query = "SELECT model, hash, vector_send(vector) FROM vectors ORDER BY 1, 2"
        for model, key, sent in self._connection.stream(query):
            yield model, key, np.frombuffer(sent, ">f4", offset=4).astype(np.float32)

    def index(self, model: str, width: int) -> None:
        """Of half precision, which halves it. What it finds is scored again in full."""
        # IF NOT EXISTS would wait for every writer, and they for this.
        is_there = self._connection.execute("SELECT to_regclass(?)", (_index_of(model),)).fetchone()[0]
        if width <= _WIDEST_INDEXED and not is_there:
            self._connection.execute(
                f"CREATE INDEX {_index_of(model)} ON vectors USING hnsw ((vector::halfvec({width})) halfvec_ip_ops) "
                f"WITH (m = 16, ef_construction = 100) WHERE model = {sql.quote(model)}"
            )

    def index_all(self) -> None:
        query = "SELECT model, max(vector_dims(vector)) FROM vectors GROUP BY 1"
        for model, width in self._connection.execute(query).fetchall():
            self.index(model, width)

    def nearest(self, model: str, visible: Visible, vector: Vectors, limit: int) -> Iterator[tuple[int, object, float]]:
        seen = f"{visible.condition} AND {SERVED}"
        given = {**visible.parameters, "model": model, "vector": _written(vector), "limit": limit}
        is_exact = len(vector) > _WIDEST_INDEXED or self._sees_little(visible, limit)
        keys = [] if is_exact else self._by_index(seen, given, len(vector))
        if len(keys) < limit:  # also when all that the reader sees lies further off than the index was followed
            rows = self._connection.execute(
                "SELECT hash FROM vectors WHERE model = :model AND hash IN "
                f"(SELECT b.vector_key FROM {_COPIES} WHERE {seen}) ORDER BY vector <#> {_VECTOR} LIMIT :limit",
                given,
            )
            keys = [row["hash"] for row in rows]
        # Of several copies, the one least deep in folders is cited.
        rows = self._connection.execute(
            f"SELECT id, hash, cosine FROM (SELECT DISTINCT ON (c.body) c.id, c.body, v.hash, "
            f"-(v.vector <#> {_VECTOR}) AS cosine FROM {_COPIES} "
            "JOIN vectors v ON v.model = :model AND v.hash = b.vector_key "
            f"WHERE b.vector_key IN :keys AND {seen} ORDER BY c.body, length(d.origin), c.id) copies "
            "ORDER BY cosine DESC, body",
            {**given, "keys": keys},
        )
        return iter(rows)

    def nearness(self, model: str, documents: Sequence[int], vector: Vectors) -> dict[int, float]:
        rows = self._connection.execute(
            f"SELECT c.document, -(l2_normalize(sum(v.vector)) <#> {_VECTOR}) FROM chunks c "
            "JOIN bodies b ON b.id = c.body JOIN vectors v ON v.model = :model AND v.hash = b.vector_key "
            f"WHERE c.document IN :documents AND {SERVED} GROUP BY 1",
            {"model": model, "documents": list(documents), "vector": _written(vector)},
        )
        return dict(map(tuple, rows))

    def _sees_little(self, visible: Visible, limit: int) -> bool:
        """HNSW visits `limit` vectors divided by the reader's share of them; an exact search, only that share."""

        def count() -> bool:
            (total,) = self._connection.execute("SELECT chunks FROM token_totals").fetchone()
            even = math.isqrt(_COST_OF_A_VISIT * limit * total)
            (seen,) = self._connection.execute(
                "SELECT count(*) FROM (SELECT 1 FROM documents d JOIN chunks c ON c.document = d.id "
                f"WHERE {visible.condition} LIMIT :even) some_seen",
                {**visible.parameters, "even": even},
            ).fetchone()
            return bool(seen < even)

        key = ("sees little", visible.key, limit, meta(self._connection, "generation"))
        return self._connection.memory.recall(key, count)

    def _by_index(self, seen: str, given: Mapping[str, Any], width: int) -> list[str]:
        """The scan goes on until enough vectors have passed the filter."""
        breadth = min(_MOST_BREADTH, max(_LEAST_BREADTH, 2 * given["limit"]))
        self._connection.execute(
            f"SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = {breadth}; "
            f"SET LOCAL hnsw.max_scan_tuples = {_MOST_VISITED}; SET LOCAL enable_sort = off"
        )
        rows = self._connection.execute(
            f"SELECT hash FROM vectors v WHERE model = :model AND (SELECT 1 FROM {_COPIES} WHERE b.vector_key = v.hash "
            f"AND {seen} LIMIT 1) = 1 ORDER BY vector::halfvec({width}) <#> :vector::halfvec({width}) LIMIT :limit",
            given,
        ).fetchall()
        self._connection.execute("SET LOCAL enable_sort = on")
        return [row["hash"] for row in rows]


def _index_of(model: str) -> str:
    return f"vectors_of_{sha256(model)[:16]}"


def _written(vector: Vectors) -> str:
    return "[" + ",".join(f"{number:.9g}" for number in vector.tolist()) + "]"
