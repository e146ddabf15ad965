"""A document's rows, with repeated text stored once."""

import json
from collections.abc import Mapping
from typing import Any

from citewell.core.boilerplate import without_boilerplate
from citewell.core.document import Chunk, Document, sha256
from citewell.core.filters import LABEL_KINDS
from citewell.stores.database import HELD, next_revision
from citewell.stores.engine import Connection, Row
from citewell.stores.enrichment import link_entities
from citewell.stores.terms import extra_terms

# Where a document is filed, as columns of both `roots` and `documents`.
FILING = ("acl", "collection", *(f"given_{kind}" for kind in LABEL_KINDS))

States = Mapping[tuple[int, str], str]  # by body and context: a passage under an edited heading is a new one


def is_stored_as(connection: Connection, row: Row, document: Document) -> bool:
    """The chunks count too, as a newer reader may cut the same file differently."""
    if row["version"] != document.version:
        return False
    stored = connection.execute(
        "SELECT c.locator, c.fragment, coalesce(c.spelling, b.text) FROM chunks c JOIN bodies b ON b.id = c.body "
        "WHERE c.document = ? ORDER BY c.ordinal",
        (row["id"],),
    )
    return list(map(tuple, stored)) == [(chunk.locator, chunk.fragment, chunk.text) for chunk in document.chunks]


def insert(connection: Connection, document: Document, filing: Mapping[str, Any], before: States, state: str) -> bool:
    """A passage keeps the state it had `before`, and a new one gets `state`. True if any is held back."""
    content_hash = sha256(document.text)
    query = "INSERT INTO contents (hash, text) VALUES (?, ?) ON CONFLICT DO NOTHING"
    connection.execute(query, (content_hash, document.text))
    plain = ("source", "origin", "native_id", "version", "uri", "title", "updated", "is_converted")
    row = {
        **{name: getattr(document, name) for name in plain},
        **{name: json.dumps(getattr(document, name)) for name in LABEL_KINDS},
        **{name: filing[name] for name in FILING},
        "revision": next_revision(connection),
        "content": connection.execute("SELECT id FROM contents WHERE hash = ?", (content_hash,)).fetchone()[0],
    }
    query = f"INSERT INTO documents ({', '.join(row)}) VALUES ({', '.join(f':{name}' for name in row)}) RETURNING id"
    (key,) = connection.execute(query, row).fetchone()
    states, chunks = [], []
    for ordinal, chunk in enumerate(document.chunks):
        body, stored_text = _body(connection, chunk)
        context = "\n".join(dict.fromkeys([document.title, *chunk.heading.split(" > "), document.label]))
        context = f"{context} {extra_terms(context)}"
        states.append(before.get((body, context)) or ("withdrawn" if _is_withdrawn(connection, key, body) else state))
        spelling = None if stored_text == chunk.text else chunk.text
        place = (chunk.language, chunk.heading, chunk.locator, chunk.fragment)
        chunks.append((key, ordinal, body, spelling, *place, context, states[-1]))
    connection.executemany(
        "INSERT INTO chunks (document, ordinal, body, spelling, language, heading, locator, fragment, context, state) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        chunks,
    )
    connection.keywords.add("document", key)
    edges = [("KNOWN_AS", name) for name in document.known_as]
    edges += [("MENTIONS", name) for name in document.mentions - document.known_as]
    connection.executemany("INSERT INTO edges VALUES (?, ?, ?)", [(key, *edge) for edge in edges])
    link_entities(connection, "document", key)
    return any(state in HELD for state in states)


def take_out(connection: Connection, document: int) -> States:
    """Deletes a document but for its bodies, and gives the state that each of them had in it."""
    connection.keywords.remove("document", document)
    query = "DELETE FROM chunks WHERE document = ? RETURNING body, context, state"
    chunks = connection.execute(query, (document,)).fetchall()
    connection.execute("DELETE FROM edges WHERE document = ?", (document,))
    contents = connection.execute("DELETE FROM documents WHERE id = ? RETURNING content", (document,)).fetchall()
    connection.executemany(
        "DELETE FROM contents WHERE id = ? AND NOT EXISTS (SELECT 1 FROM documents WHERE content = contents.id)",
        contents,
    )
    return {(body, context): state for body, context, state in sorted(chunks, key=lambda row: row["state"] in HELD)}


def prune(connection: Connection, taken_out: States) -> None:
    """Text goes with its last copy. Its vector stays cached, for when the text returns."""
    families = connection.execute(
        "DELETE FROM bodies WHERE id IN ? "
        "AND NOT EXISTS (SELECT 1 FROM chunks WHERE body = bodies.id) RETURNING family",
        ([body for body, _ in taken_out],),
    ).fetchall()
    connection.executemany(
        "DELETE FROM buckets WHERE family = ? AND NOT EXISTS (SELECT 1 FROM bodies WHERE family = buckets.family)",
        families,
    )


def _is_withdrawn(connection: Connection, document: int, body: int) -> bool:
    query = (
        "SELECT 1 FROM documents d JOIN acls a ON a.id = d.acl JOIN bodies b ON b.id = ? "
        "JOIN withdrawals w ON w.tenant = a.tenant AND w.hash = b.hash WHERE d.id = ?"
    )
    return connection.execute(query, (body, document)).fetchone() is not None


def _body(connection: Connection, chunk: Chunk) -> tuple[int, str]:
    digest = chunk.digest
    row = connection.execute("SELECT id, text, vector_key FROM bodies WHERE hash = ?", (digest,)).fetchone()
    if row and row["vector_key"]:
        return row["id"], row["text"]
    vector_key = digest if chunk.is_embedded and without_boilerplate(chunk.text).strip() else None
    body, text = connection.execute(
        "INSERT INTO bodies (hash, text, extra_terms, vector_key) VALUES (?, ?, ?, ?) "
        "ON CONFLICT (hash) DO UPDATE SET vector_key = excluded.vector_key RETURNING id, text",
        (digest, chunk.text, extra_terms(chunk.text), vector_key),
    ).fetchone()
    if chunk.picture and not row:
        connection.execute("INSERT INTO pictures VALUES (?, ?)", (body, chunk.picture))
    return body, text
