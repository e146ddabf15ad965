"""Families of near-copies: grouping new texts, and what that has saved."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from citewell.core.access import Principal
from citewell.core.document import PROSE_LANGUAGES
from citewell.core.index import Sketch
from citewell.stores.database import READABLE, SERVED, Database, advance, readable

_AT_ONCE = 200
_MOST_CANDIDATES = 10
_PLACES_LISTED = 20


class SqliteFamilies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def group(self, sketch_of: Callable[[str, bool], Sketch], progress: Callable[[int, int], None]) -> None:
        """Gives a family to each text that has none. `sketch_of` is told whether the text is prose."""
        with self._database.read() as connection:
            new = [row["id"] for row in connection.execute("SELECT id FROM bodies WHERE family IS NULL ORDER BY id")]
        for start in range(0, len(new), _AT_ONCE):
            progress(start, len(new))
            with self._database.read() as connection:
                rows = connection.execute(
                    "SELECT id, text, vector_key, (SELECT language FROM chunks WHERE body = bodies.id) AS language "
                    "FROM bodies WHERE id IN (SELECT value FROM json_each(?))",
                    (json.dumps(new[start : start + _AT_ONCE]),),
                ).fetchall()
            sketches = {
                row["id"]: sketch_of(row["text"], row["language"] in PROSE_LANGUAGES) if row["vector_key"] else None
                for row in rows
            }
            with self._database.write() as connection:
                for body, sketch in sketches.items():
                    _join_or_found(connection, body, sketch)
                advance(connection, "generation")
        if new:
            progress(len(new), len(new))

    def savings(self, principal: Principal, most_groups: int | None) -> dict[str, Any]:
        """Among what the principal may read. A group is a set of documents that share passages."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT * FROM (SELECT coalesce(b.family, b.hash) AS family, b.id AS body, b.vector_key, "
                "length(CAST(b.text AS BLOB)) AS size, d.native_id, d.origin, c.locator, "
                "count(*) OVER (PARTITION BY coalesce(b.family, b.hash)) AS copies "
                "FROM documents d JOIN chunks c ON c.document = d.id JOIN bodies b ON b.id = c.body "
                f"WHERE {READABLE} AND {SERVED} ORDER BY d.origin, d.id, c.ordinal) WHERE copies > 1",
                readable(connection, principal),
            ).fetchall()
        families = defaultdict(list)
        for row in rows:
            families[row["family"]].append(row)
        shared = defaultdict(list)
        for copies in families.values():
            shared[tuple(sorted({(copy["origin"], copy["native_id"]) for copy in copies}))].append(copies)
        sizes = {row["body"]: row["size"] for row in rows}
        embedded = [row["vector_key"] for row in rows if row["vector_key"]]
        groups = sorted(shared.values(), key=lambda group: -sum(copy["size"] for c in group for copy in c[1:]))
        return {
            "copies": len(rows) - len(families),
            "near_copies": len(sizes) - len(families),
            "embeddings_saved": len(embedded) - len(set(embedded)),
            "bytes_saved": sum(row["size"] for row in rows) - sum(sizes.values()),
            "group_count": len(groups),
            "groups": [_described(group, most_groups and _PLACES_LISTED) for group in groups[:most_groups]],
        }


def _join_or_found(connection: sqlite3.Connection, body: int, sketch: Sketch | None) -> None:
    own = connection.execute("SELECT hash FROM bodies WHERE id = ? AND family IS NULL", (body,)).fetchone()
    if own is None:  # another process has grouped or deleted it
        return
    buckets = sketch.buckets if sketch else ()
    candidates = connection.execute(
        "SELECT family, (SELECT text FROM bodies b WHERE b.family = buckets.family ORDER BY b.id) AS text "
        "FROM buckets WHERE bucket IN (SELECT value FROM json_each(?)) GROUP BY family ORDER BY count(*) DESC LIMIT ?",
        (json.dumps(buckets), _MOST_CANDIDATES),
    ).fetchall()
    family = next((row["family"] for row in candidates if sketch and sketch.is_copy_of(row["text"])), None)
    if family is None:
        connection.executemany("INSERT OR IGNORE INTO buckets VALUES (?, ?)", [(b, own["hash"]) for b in buckets])
    # A text that already has a vector keeps it.
    connection.execute(
        "UPDATE bodies SET family = :family, vector_key = CASE WHEN vector_key IS NULL OR EXISTS (SELECT 1 FROM "
        "vectors WHERE model = (SELECT value FROM meta WHERE key = 'embedding_model') AND hash = vector_key) "
        "THEN vector_key ELSE :family END WHERE id = :body",
        {"family": family or own["hash"], "body": body},
    )


def _described(group: list[list[sqlite3.Row]], most_places: int | None) -> dict[str, Any]:
    """Where the first of the shared passages stands in each document."""
    places = [{"document_id": c["native_id"], "path": c["origin"], "locator": c["locator"]} for c in group[0]]
    return {
        "passages": len(group),
        "is_exact": all(len({copy["body"] for copy in copies}) == 1 for copies in group),
        "place_count": len(places),
        "places": places[:most_places],
    }
