"""Vectors in SQLite: cached by model and text, and searched exactly in memory."""

import json
import sqlite3
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from citewell.core.errors import CitewellError
from citewell.core.index import NEAR_COPIES_RANKED
from citewell.core.models import Vectors
from citewell.stores.database import SERVED, Database, advance, meta

_STORED = np.dtype("<f4")
_LACKS_ONE = "NOT EXISTS (SELECT 1 FROM vectors v WHERE v.model = :model AND v.hash = b.vector_key)"
_COPY = np.dtype([(name, np.int64) for name in ("chunk", "acl", "document", "body", "row")])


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


class SqliteVectors:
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

    def lacking(self, model: str) -> list[str]:
        """The keys of the vectors still to be made. Texts not yet grouped may turn out to need none."""
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT vector_key FROM bodies b WHERE family IS NOT NULL AND vector_key IS NOT NULL AND {_LACKS_ONE} "
                "GROUP BY 1 ORDER BY min(length(text))",  # texts of like length share a batch with little padding
                {"model": model},
            )
            return [row["vector_key"] for row in rows]

    def texts(self, model: str, keys: Sequence[str]) -> Mapping[str, tuple[str, str]]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT vector_key, text, coalesce(model_written, ''), min(id) FROM bodies b "
                f"WHERE vector_key IN (SELECT value FROM json_each(:keys)) AND {_LACKS_ONE} GROUP BY 1",
                {"model": model, "keys": json.dumps(list(keys))},
            )
            return {key: (text, model_written) for key, text, model_written, _ in rows}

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
    matrix: Vectors  # a row for each family of texts
    copies: NDArray[np.void]  # of _COPY, for each chunk that is served


class VectorMatrix:
    """The current generation's vectors, loaded once for each process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: _Loaded | None = None

    def nearest(
        self, connection: sqlite3.Connection, model: str, by: str, allowed: Sequence[int], vector: Vectors, limit: int
    ) -> dict[int, float]:
        """The nearest chunks' cosines, one for each text, among those whose "acl" or "document" is allowed."""
        loaded = self._current(connection, model)
        copies = loaded.copies[np.isin(loaded.copies[by], allowed)]
        copies = copies[np.unique(copies["body"], return_index=True)[1]]
        if not len(copies):
            return {}
        _require_width(model, loaded.matrix.shape[1], len(vector))
        chosen: dict[int, float] = {}
        members: Counter[int] = Counter()
        cosines = (loaded.matrix @ vector)[copies["row"]]
        for position in np.argsort(-cosines, kind="stable"):
            members[row := int(copies["row"][position])] += 1
            if members[row] <= NEAR_COPIES_RANKED:
                chosen[int(copies["chunk"][position])] = float(cosines[position])
            if len(chosen) == limit:
                break
        return chosen

    def nearness(
        self, connection: sqlite3.Connection, model: str, documents: Sequence[int], vector: Vectors
    ) -> dict[int, float]:
        loaded = self._current(connection, model)
        copies = loaded.copies[np.isin(loaded.copies["document"], documents)]
        sums = {
            int(document): loaded.matrix[copies["row"][copies["document"] == document]].sum(axis=0)
            for document in np.unique(copies["document"])
        }
        return {document: float(total @ vector / (np.linalg.norm(total) or 1)) for document, total in sums.items()}

    def _current(self, connection: sqlite3.Connection, model: str) -> _Loaded:
        stamp = (meta(connection, "generation"), model)
        with self._lock:
            if self._loaded is None or self._loaded.stamp != stamp:
                self._loaded = _load(connection, stamp)
            return self._loaded


def _load(connection: sqlite3.Connection, stamp: tuple[int, str]) -> _Loaded:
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
