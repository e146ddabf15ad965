"""Vectors in SQLite, searched exactly in memory."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from citewell.core.models import Vectors
from citewell.stores.database import SERVED, meta
from citewell.stores.engine import Connection, Visible

_STORED = np.dtype("<f4")
_MOST_READERS_KEPT = 16
_COPY = np.dtype([(name, np.int64) for name in ("chunk", "acl", "document", "body", "row")])


@dataclass(frozen=True)
class _Loaded:
    stamp: tuple[int, str]
    matrix: Vectors  # a row for each family of texts
    copies: NDArray[np.void]  # of _COPY, for each chunk that is served
    seen: dict[bytes, NDArray[np.void]] = field(default_factory=dict)  # those of recent readers


class VectorMatrix:
    """The current generation's vectors, loaded once for each process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: _Loaded | None = None

    def current(self, connection: Connection, model: str) -> _Loaded:
        stamp = (meta(connection, "generation"), model)
        with self._lock:
            if self._loaded is None or self._loaded.stamp != stamp:
                self._loaded = _load(connection, stamp)
            return self._loaded


class ExactVectors:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._matrix = connection.memory.only(VectorMatrix)

    def width(self, model: str) -> int | None:
        row = self._connection.execute(
            "SELECT length(vector) FROM vectors WHERE model = ? LIMIT 1", (model,)
        ).fetchone()
        return row[0] // _STORED.itemsize if row else None

    def put(self, model: str, keys: Sequence[str], vectors: Vectors) -> None:
        rows = [(model, key, vector.astype(_STORED).tobytes()) for key, vector in zip(keys, vectors, strict=True)]
        self._connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)

    def drop(self, model: str) -> None:
        self._connection.execute("DELETE FROM vectors WHERE model = ?", (model,))

    def every(self) -> Iterator[tuple[str, str, Vectors]]:
        for model, key, vector in self._connection.stream("SELECT model, hash, vector FROM vectors ORDER BY 1, 2"):
            yield model, key, np.frombuffer(vector, _STORED)

    def nearest(self, model: str, visible: Visible, vector: Vectors, limit: int) -> Iterator[tuple[int, object, float]]:
        loaded = self._matrix.current(self._connection, model)
        if (copies := loaded.seen.get(key := visible.key)) is None:
            if len(loaded.seen) >= _MOST_READERS_KEPT:
                loaded.seen.clear()
            copies = loaded.seen[key] = self._seen(loaded, visible)
        if not len(rows := copies["row"]):
            return
        # Picking rows out copies them, which pays only for a few.
        is_few = len(rows) < len(loaded.matrix) / 5
        cosines = loaded.matrix[rows] @ vector if is_few else (loaded.matrix @ vector)[rows]
        for position in _best_first(cosines, 4 * limit):
            yield int(copies["chunk"][position]), int(rows[position]), float(cosines[position])

    def nearness(self, model: str, documents: Sequence[int], vector: Vectors) -> dict[int, float]:
        loaded = self._matrix.current(self._connection, model)
        copies = loaded.copies[np.isin(loaded.copies["document"], documents)]
        sums = {
            int(document): loaded.matrix[copies["row"][copies["document"] == document]].sum(axis=0)
            for document in np.unique(copies["document"])
        }
        return {document: float(total @ vector / (np.linalg.norm(total) or 1)) for document, total in sums.items()}

    def _seen(self, loaded: _Loaded, visible: Visible) -> NDArray[np.void]:
        """One copy of each text."""
        by, allowed = "acl", visible.parameters["acls"]
        if visible.is_filtered:
            query = f"SELECT d.id FROM documents d WHERE {visible.condition}"
            by, allowed = "document", [row["id"] for row in self._connection.execute(query, visible.parameters)]
        copies = loaded.copies[np.isin(loaded.copies[by], allowed)]
        return copies[np.unique(copies["body"], return_index=True)[1]]


def _best_first(scores: Vectors, likely_enough: int) -> Iterator[int]:
    """The rest are sorted only if they are asked for."""
    cut = max(0, len(scores) - likely_enough)
    is_leading = scores >= np.partition(scores, cut)[cut]
    for chosen in (is_leading, ~is_leading):
        positions = np.flatnonzero(chosen)
        yield from positions[np.argsort(-scores[positions], kind="stable")].tolist()


def _load(connection: Connection, stamp: tuple[int, str]) -> _Loaded:
    row_of: dict[str, int] = {}
    data = bytearray()
    query = "SELECT hash, vector FROM vectors WHERE model = ? AND hash IN (SELECT vector_key FROM bodies)"
    for key, vector in connection.execute(query, (stamp[1],)):
        row_of[key] = len(row_of)
        data += vector
    copies = connection.execute(
        "SELECT c.id, d.acl, d.id, c.body, b.vector_key FROM chunks c JOIN documents d ON d.id = c.document "
        f"JOIN bodies b ON b.id = c.body WHERE {SERVED} "
        "ORDER BY length(d.origin), c.id"  # of several copies, the one least deep in folders is cited
    )
    table = np.array([(*copy, row_of[key]) for *copy, key in copies if key in row_of], _COPY)
    return _Loaded(stamp, np.frombuffer(data, _STORED).reshape(len(row_of), -1 if row_of else 0), table)
