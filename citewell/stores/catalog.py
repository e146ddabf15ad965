"""Whole documents and counts, for `get`, `status` and health checks."""

from collections.abc import Collection
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from citewell.core.access import Principal
from citewell.core.catalog import FilterValues, Root
from citewell.core.evidence import ChunkView, DocumentView, Evidence
from citewell.core.filters import LABEL_KINDS
from citewell.stores.database import (
    HAS_HELD_CHUNK,
    HAS_SERVED_CHUNK,
    READABLE,
    SERVED,
    beneath,
    meta,
    readable,
    under,
)
from citewell.stores.engine import Connection, Database, Row
from citewell.stores.lineage import may_read_paths
from citewell.stores.passages import passages, served_chunks
from citewell.stores.references import documents_named
from citewell.stores.vectors import require_model

_VISIBLE = f"{READABLE} AND {HAS_SERVED_CHUNK}"


class DbCatalog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, principal: Principal, reference: str) -> DocumentView:
        with self._database.read() as connection:
            rows = documents_named(connection, principal, reference)
            first, *others = views = [_view(connection, row) for row in rows]
        if not others:
            return first
        origin, is_synced = rows[0]["origin"], rows[0]["item"] is not None
        file = (PurePosixPath if origin.startswith("/") else PureWindowsPath)(origin)  # a store may outlive its system
        return DocumentView(
            id=origin,
            title=first.title if first.id == origin or is_synced else file.name,
            uri=first.uri if is_synced else file.as_uri(),
            text="\n\n".join(f"# {view.title}\n\n{view.text}" for view in views),
            chunks=tuple(chunk for view in views for chunk in view.chunks),
        )

    def cited(self, principal: Principal, evidence: Evidence) -> DocumentView | None:
        """The very document that a passage came from, as it is now. None too if that passage may be held back."""
        with self._database.read() as connection:
            query = (
                f"SELECT d.*, {HAS_HELD_CHUNK} AS is_partly_held FROM documents d "
                f"WHERE d.native_id = :id AND d.source = :source AND {_VISIBLE}"
            )
            given = {**readable(connection, principal), "id": evidence.document_id, "source": evidence.source}
            for row in connection.execute(query, given).fetchall():
                if row["uri"].partition("#")[0] == evidence.uri.partition("#")[0]:
                    view = _view(connection, row)
                    return None if row["is_partly_held"] and evidence.text not in view.text else view
        return None

    def latest_passages(self, principal: Principal, languages: Collection[str], limit: int) -> list[Evidence]:
        """The first few of each document, the newest document first."""
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT c.id FROM documents d JOIN chunks c ON c.document = d.id WHERE {READABLE} AND {SERVED} "
                "AND c.ordinal < 4 AND c.language IN :languages "
                "ORDER BY d.updated DESC NULLS LAST, d.id DESC, c.ordinal LIMIT :limit",
                {**readable(connection, principal), "languages": list(languages), "limit": limit},
            )
            return [passage.evidence for passage in passages(connection, [row["id"] for row in rows])]

    def roots(self, principal: Principal) -> list[Root]:
        with self._database.read() as connection:
            given = readable(connection, principal)
            count = f"SELECT count(*) FROM documents d WHERE {under('origin')} AND {_VISIBLE}"
            return [
                Root(
                    path=row["path"],
                    collection=row["collection"],
                    documents=connection.execute(count, {**given, **beneath(row["path"])}).fetchone()[0],
                    synced=row["synced"],
                )
                for row in connection.execute(f"SELECT * FROM roots d WHERE {READABLE} ORDER BY path", given).fetchall()
            ]

    def passages(self, principal: Principal, reference: str, offset: int, limit: int) -> tuple[list[Evidence], int]:
        with self._database.read() as connection:
            chunks = served_chunks(connection, [row["id"] for row in documents_named(connection, principal, reference)])
            return [passage.evidence for passage in passages(connection, chunks[offset : offset + limit])], len(chunks)

    def filter_values(self, principal: Principal) -> FilterValues:
        with self._database.read() as connection:

            def counted(value: str, source: str, alike: str) -> list[Row]:
                return connection.execute(
                    f"SELECT min({value}), count(DISTINCT d.id) FROM {source} WHERE {_VISIBLE} "
                    f"GROUP BY {alike} ORDER BY 2 DESC, 1",
                    readable(connection, principal),
                ).fetchall()

            found = {"collections": counted("d.collection", "documents d", "d.collection")}
            for kind in LABEL_KINDS:
                labelled = " UNION ALL ".join(
                    f"SELECT d.id, d.acl, value FROM documents d, json_each(d.{column}) WHERE d.{column} != '[]'"
                    for column in (kind, f"given_{kind}")
                )
                found[kind] = counted("value", f"({labelled}) d", "folded(value)")
        return FilterValues(**{kind: dict(map(tuple, rows)) for kind, rows in found.items()})

    def located(self, principal: Principal, reference: str | None, collection: str | None) -> dict[int, str]:
        """Documents, served or not, with the file that each came from: those named, or all of a collection."""
        with self._database.read() as connection:
            if reference is not None:
                rows = documents_named(connection, principal, reference, held_too=True)
            else:
                query = f"SELECT id, origin FROM documents d WHERE {READABLE} AND collection = :collection ORDER BY id"
                parameters = {**readable(connection, principal), "collection": collection}
                rows = connection.execute(query, parameters).fetchall()
            return {row["id"]: row["origin"] for row in rows}

    def has_documents(self, principal: Principal) -> bool:
        with self._database.read() as connection:
            query = f"SELECT 1 FROM documents d WHERE {_VISIBLE} LIMIT 1"
            return connection.execute(query, readable(connection, principal)).fetchone() is not None

    def fingerprints(self, paths: Collection[str]) -> dict[str, str]:
        """The fingerprint that each of these files had when it was last read whole."""
        with self._database.read() as connection:
            rows = (connection.execute("SELECT * FROM files WHERE path = ?", (p,)).fetchone() for p in paths)
            return {row["path"]: row["fingerprint"] for row in rows if row}

    def file_problems(self, principal: Principal) -> list[dict[str, str]]:
        """Files that were not read, or not all of them."""
        with self._database.read() as connection:
            may_read = may_read_paths(connection, principal)
            rows = connection.execute(
                "SELECT path, kind, reason FROM file_problems ORDER BY kind != 'failed', path, rowid"
            )
            return [dict(row) for row in rows if principal.is_owner or may_read(row["path"])]

    def check(self, model: str) -> None:
        """Raises unless the index can be searched with this embedding model."""
        self._database.require_present()
        with self._database.read() as connection:
            connection.keywords.check()
            require_model(connection, model)

    def counts(self, principal: Principal) -> dict[str, Any]:
        """The owner's include what is withdrawn or waits for approval."""
        documents, chunks = (READABLE, READABLE) if principal.is_owner else (_VISIBLE, f"{READABLE} AND {SERVED}")
        with self._database.read() as connection:
            model = meta(connection, "embedding_model")
            parameters = {**readable(connection, principal), "model": model}
            total, texts, pending = connection.execute(
                "SELECT count(*), count(DISTINCT b.id), count(DISTINCT b.vector_key) - count(DISTINCT v.hash) "
                "FROM documents d JOIN chunks c ON c.document = d.id JOIN bodies b ON b.id = c.body "
                f"LEFT JOIN vectors v ON v.model = :model AND v.hash = b.vector_key WHERE {chunks}",
                parameters,
            ).fetchone()
            (count,) = connection.execute(f"SELECT count(*) FROM documents d WHERE {documents}", parameters).fetchone()
            query = f"SELECT path FROM roots d WHERE {READABLE} ORDER BY 1"
            return {
                "documents": count,
                "chunks": total,
                "distinct_chunks": texts,
                "pending_vectors": pending,
                "paths": [row["path"] for row in connection.execute(query, parameters)],
                "embedding_model": model,
            }


def _view(connection: Connection, row: Row) -> DocumentView:
    chunks = tuple(
        ChunkView(locator=locator, text=text, model_written=model_written or "")
        for locator, text, model_written in connection.execute(
            "SELECT c.locator, coalesce(c.spelling, b.text), b.model_written FROM chunks c "
            f"JOIN bodies b ON b.id = c.body WHERE c.document = ? AND {SERVED} ORDER BY c.ordinal",
            (row["id"],),
        )
    )
    query = f"SELECT t.text, {HAS_HELD_CHUNK} FROM documents d JOIN contents t ON t.id = d.content WHERE d.id = ?"
    whole, is_partly_held = connection.execute(query, (row["id"],)).fetchone()
    text = "\n\n".join(chunk.text for chunk in chunks) if is_partly_held else whole
    return DocumentView(id=row["native_id"], title=row["title"], uri=row["uri"], text=text, chunks=chunks)
