"""Looks for damage. SQLite keeps no checksums, so its own check passes a row whose text has been overwritten."""

import math
import sqlite3
import struct
import zlib
from collections.abc import Iterator

from citewell.core.document import sha256
from citewell.stores.engine import Connection, Row

_PACKED = "SELECT packed FROM versions UNION ALL SELECT packed FROM derived"
_VECTORS = "SELECT vector FROM vectors WHERE model = (SELECT value FROM meta WHERE key = 'embedding_model')"
_JSON = {"exchanges": "body", "traces": "body", "tokens": "body", "connectors": "state", "acls": "readers"}


def flaws(connection: Connection) -> Iterator[str]:
    # Not quick_check, which in SQLite 3.40 sees NULLs in a sound WITHOUT ROWID table.
    if (verdict := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        yield verdict
    if row := connection.execute("PRAGMA foreign_key_check").fetchone():
        yield f"a row of {row[0]} refers to one that is missing"
    if any(sha256(text) != digest for digest, text in connection.stream("SELECT hash, text FROM contents")):
        yield "a document's text is not the one that was stored"
    for table, column in _JSON.items():
        if connection.execute(f"SELECT 1 FROM {table} WHERE NOT json_valid({column})").fetchone():
            yield f"a row of {table} cannot be read"
    for (packed,) in connection.stream(_PACKED):
        zlib.decompress(packed)  # which has a checksum, and raises
    if not all(map(_is_unit_or_zero, connection.stream(_VECTORS))):
        yield "a vector is not the one that was stored"


def keyword_flaws(writing: Connection) -> Iterator[str]:
    """FTS5 takes the request as a write, although it changes nothing."""
    try:
        writing.execute("INSERT INTO keywords (keywords, rank) VALUES ('integrity-check', 1)")
    except sqlite3.DatabaseError as error:
        if not error.sqlite_errorname.startswith("SQLITE_CORRUPT"):
            raise
        yield "its keyword index does not agree with its passages"


def _is_unit_or_zero(row: Row) -> bool:
    length = math.hypot(*struct.unpack_from(f"<{len(row[0]) // 4}f", row[0]))
    return length == 0 or math.isclose(length, 1, abs_tol=0.01)
