"""Whole documents and counts, for `get`, `status` and health checks."""

import os
import sqlite3
from collections.abc import Collection
from pathlib import Path
from typing import Any

from citewell.core.access import Principal
from citewell.core.errors import CitewellError, NoDocumentError
from citewell.core.evidence import ChunkView, DocumentView
from citewell.stores.database import READABLE, Database, meta, readable
from citewell.stores.vectors import require_model

# From the most exact reading of a reference to the loosest; the first that matches decides.
_READINGS = (
    "d.native_id = :reference",
    "d.uri = :reference",
    "d.origin = :path",
    "d.uri = :uri",
    "substr(d.origin, -length(:ending)) = :ending",
)


class SqliteCatalog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, principal: Principal, reference: str) -> DocumentView:
        with self._database.read() as connection:
            parameters = {
                **readable(connection, principal),
                "reference": reference,
                "path": os.path.realpath(os.path.expanduser(reference)),
                "uri": reference.partition("#")[0],
                "ending": os.sep + reference.replace("/", os.sep),
            }
            for reading in _READINGS:
                rows = connection.execute(
                    "SELECT d.*, t.text FROM documents d JOIN contents t ON t.id = d.content "
                    f"WHERE {READABLE} AND {reading} ORDER BY d.id",
                    parameters,
                ).fetchall()
                if rows:
                    return _view(connection, reference, rows)
        raise NoDocumentError(
            f"No document '{reference}' is in the index. Give a document_id from `citewell search`, "
            "or the path of an ingested file."
        )

    def has_documents(self, principal: Principal) -> bool:
        with self._database.read() as connection:
            query = f"SELECT 1 FROM documents d WHERE {READABLE}"
            return connection.execute(query, readable(connection, principal)).fetchone() is not None

    def fingerprints(self, paths: Collection[str]) -> dict[str, str]:
        """The fingerprint that each of these files had when it was last read whole."""
        with self._database.read() as connection:
            rows = (connection.execute("SELECT * FROM files WHERE path = ?", (p,)).fetchone() for p in paths)
            return {row["path"]: row["fingerprint"] for row in rows if row}

    def check(self, model: str) -> None:
        """Raises unless the index can be searched with this embedding model."""
        if not self._database.path.exists():
            raise CitewellError(f"The index at {self._database.path} is gone. Restore it or ingest again.")
        with self._database.read() as connection:
            connection.execute("SELECT rowid FROM keywords WHERE keywords MATCH 'health' LIMIT 1").fetchall()
            require_model(connection, model)

    def counts(self, principal: Principal) -> dict[str, Any]:
        with self._database.read() as connection:
            model = meta(connection, "embedding_model")
            parameters = {**readable(connection, principal), "model": model}
            chunks, texts, embedded = connection.execute(
                "SELECT count(*), count(DISTINCT b.id), count(DISTINCT v.hash) FROM documents d "
                "JOIN chunks c ON c.document = d.id JOIN bodies b ON b.id = c.body "
                f"LEFT JOIN vectors v ON v.model = :model AND v.hash = b.hash WHERE {READABLE}",
                parameters,
            ).fetchone()
            query = f"SELECT collection, count(*) FROM documents d WHERE {READABLE} GROUP BY 1"
            collections = dict(map(tuple, connection.execute(query, parameters)))
            query = f"SELECT path FROM roots d WHERE {READABLE} ORDER BY 1"
            return {
                "documents": sum(collections.values()),
                "chunks": chunks,
                "distinct_chunks": texts,
                "pending_vectors": texts - embedded,
                "collections": collections,
                "paths": [row["path"] for row in connection.execute(query, parameters)],
                "embedding_model": model,
            }


def _view(connection: sqlite3.Connection, reference: str, rows: list[sqlite3.Row]) -> DocumentView:
    origins = list(dict.fromkeys(row["origin"] for row in rows))
    if len(origins) > 1:
        raise CitewellError(
            f"'{reference}' fits documents in {len(origins)} files, among them {origins[0]} and {origins[1]}. "
            "Give the full path, or the URI from `citewell search`."
        )
    chunks = tuple(
        ChunkView(locator=locator, text=text)
        for row in rows
        for locator, text in connection.execute(
            "SELECT locator, coalesce(spelling, text) FROM chunks JOIN bodies ON bodies.id = body "
            "WHERE document = ? ORDER BY ordinal",
            (row["id"],),
        )
    )
    if len(rows) == 1:
        row = rows[0]
        return DocumentView(id=row["native_id"], title=row["title"], uri=row["uri"], text=row["text"], chunks=chunks)
    path = Path(origins[0])
    text = "\n\n".join(f"# {row['title']}\n\n{row['text']}" for row in rows)
    return DocumentView(id=str(path), title=path.name, uri=path.as_uri(), text=text, chunks=chunks)
