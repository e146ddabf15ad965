"""Stored chunks as passages."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from citewell.core.evidence import Evidence, evidence_id
from citewell.core.filters import LABEL_KINDS
from citewell.core.index import Passage
from citewell.stores.database import SERVED
from citewell.stores.engine import Connection, Row


def passages(connection: Connection, chunks: Sequence[int]) -> list[Passage]:
    rows = connection.execute(
        "SELECT d.*, c.body, c.language, c.heading, c.locator, c.fragment, coalesce(c.spelling, b.text) AS text, "
        "coalesce(b.family, b.hash) AS family, b.model_written, b.entities, c.id AS chunk "
        "FROM chunks c JOIN bodies b ON b.id = c.body JOIN documents d ON d.id = c.document WHERE c.id IN ?",
        (list(chunks),),
    )
    by_chunk = {row["chunk"]: row for row in rows}
    return [
        Passage(
            *(row["body"], row["id"], row["origin"], _evidence(row), row["family"]),
            model_written=row["model_written"] or "",
            entities=tuple(json.loads(row["entities"] or "[]")),
        )
        for row in map(by_chunk.__getitem__, chunks)
    ]


def served_chunks(connection: Connection, documents: Iterable[int]) -> list[int]:
    query = f"SELECT c.id FROM chunks c WHERE c.document = ? AND {SERVED} ORDER BY c.ordinal"
    return [row["id"] for document in documents for row in connection.execute(query, (document,))]


def labels(row: Row, kind: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*json.loads(row[kind]), *json.loads(row[f"given_{kind}"]))))


def _evidence(row: Row) -> Evidence:
    plain = ("source", "title", "locator", "text", "version", "heading", "language", "updated", "collection")
    fields: dict[str, Any] = {name: row[name] for name in plain} | {kind: labels(row, kind) for kind in LABEL_KINDS}
    return Evidence(
        id=evidence_id(row["native_id"], row["version"], row["locator"], row["text"]),
        document_id=row["native_id"],
        uri=row["uri"].partition("#")[0] + row["fragment"] if row["fragment"] else row["uri"],
        **fields,
    )
