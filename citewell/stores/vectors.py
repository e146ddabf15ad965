"""Vectors in SQLite: cached by model and text, and searched exactly in memory."""

import json
import sqlite3
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from citewell.core.errors import CitewellError
from citewell.core.models import Vectors
from citewell.stores.database import Database, advance, meta

_STORED = np.dtype("<f4")


def require_model(connection: sqlite3.Connection, model: str) -> None:
    recorded = meta(connection, "embedding_model")
    if recorded not in (None, model) and connection.execute("SELECT 1 FROM vectors").fetchone():
        raise CitewellError(
            f"The index was embedded with {recorded}, but the settings name {model}. "
            "Run `citewell ingest --reembed`, or set embeddings.model back."
        )


def _record(connection: sqlite3.Connection, model: str) -> None:
    connection.execute("INSERT OR REPLACE INTO meta VALUES ('embedding_model', ?)", (model,))


def _require_width(model: str, stored: int, given: int) -> None:
    if stored != given:
        raise CitewellError(
            f"{model} now gives vectors of {given} numbers, but the index holds {stored}. "
            "Run `citewell ingest --reembed`."
        )


class SqliteVectorQueue:
    """The queue is every stored text without a vector, so an interrupted run loses none of it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def adopt_model(self, model: str) -> None:
        """Records the model, and raises if the index was embedded with another."""
        with self._database.write() as connection:
            require_model(connection, model)
            _record(connection, model)

    def switch_model(self, model: str, width: int) -> None:
        """Keeps the vectors already made with it, so that an interrupted switch resumes."""
        with self._database.write() as connection:
            size = width * _STORED.itemsize
            connection.execute("DELETE FROM vectors WHERE model = ? AND length(vector) != ?", (model, size))
            _record(connection, model)
            advance(connection, "generation")

    def unembedded(self, model: str) -> list[int]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT id FROM bodies b WHERE NOT EXISTS "
                "(SELECT 1 FROM vectors v WHERE v.model = ? AND v.hash = b.hash) "
                "ORDER BY length(text)",  # texts of like length share a batch with little padding
                (model,),
            )
            return [row["id"] for row in rows]

    def texts(self, bodies: Sequence[int]) -> Mapping[str, str]:
        with self._database.read() as connection:
            query = "SELECT hash, text FROM bodies WHERE id IN (SELECT value FROM json_each(?))"
            return dict(map(tuple, connection.execute(query, (json.dumps(list(bodies)),))))

    def put_vectors(self, model: str, hashes: Sequence[str], vectors: Vectors) -> None:
        with self._database.write() as connection:
            if row := connection.execute("SELECT vector FROM vectors WHERE model = ?", (model,)).fetchone():
                _require_width(model, len(row[0]) // _STORED.itemsize, vectors.shape[1])
            connection.executemany(
                "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)",
                [(model, key, v.astype(_STORED).tobytes()) for key, v in zip(hashes, vectors, strict=True)],
            )
            advance(connection, "generation")


@dataclass(frozen=True)
class _Loaded:
    stamp: tuple[int, str]
    matrix: Vectors  # a row for each text
    chunks: NDArray[np.int64]  # these three have an item for each copy
    acls: NDArray[np.int64]
    rows: NDArray[np.int64]


class VectorMatrix:
    """The current generation's vectors, loaded once for each process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: _Loaded | None = None

    def nearest(
        self, connection: sqlite3.Connection, model: str, acls: Sequence[int], vector: Vectors, limit: int
    ) -> list[int]:
        """The ids of the nearest readable chunks, one for each text."""
        loaded = self._current(connection, model)
        allowed = np.isin(loaded.acls, acls)
        rows, first_copy = np.unique(loaded.rows[allowed], return_index=True)
        if not len(rows):
            return []
        _require_width(model, loaded.matrix.shape[1], len(vector))
        best = np.argsort(-(loaded.matrix @ vector)[rows], kind="stable")[:limit]
        return [int(chunk) for chunk in loaded.chunks[allowed][first_copy[best]]]

    def _current(self, connection: sqlite3.Connection, model: str) -> _Loaded:
        stamp = (meta(connection, "generation"), model)
        with self._lock:
            if self._loaded is None or self._loaded.stamp != stamp:
                self._loaded = _load(connection, stamp)
            return self._loaded


def _load(connection: sqlite3.Connection, stamp: tuple[int, str]) -> _Loaded:
    row_of: dict[int, int] = {}
    data = bytearray()
    query = "SELECT b.id, v.vector FROM bodies b JOIN vectors v ON v.model = ? AND v.hash = b.hash"
    for body, vector in connection.execute(query, (stamp[1],)):
        row_of[body] = len(row_of)
        data += vector
    copies = connection.execute(
        "SELECT c.id, d.acl, c.body FROM chunks c JOIN documents d ON d.id = c.document "
        "ORDER BY length(d.origin), c.id"  # of several copies, the one least deep in folders is cited
    )
    table = np.array([(c, acl, row_of[b]) for c, acl, b in copies if b in row_of], np.int64).reshape(-1, 3)
    matrix = np.frombuffer(data, _STORED).reshape(len(row_of), -1 if row_of else 0)
    return _Loaded(stamp, matrix, table[:, 0], table[:, 1], table[:, 2])
