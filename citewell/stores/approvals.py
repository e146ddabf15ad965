"""Approving passages and withdrawing them."""

import re
from collections.abc import Collection, Sequence

from citewell.core.access import Principal
from citewell.core.errors import NoDocumentError
from citewell.core.evidence import Evidence, evidence_id
from citewell.stores.database import HELD, READABLE, advance, readable
from citewell.stores.engine import Connection, Database, Row
from citewell.stores.lineage_writer import note_lineage_change_of
from citewell.stores.passages import passages
from citewell.stores.references import documents_named

_PASSAGE_ID = re.compile(r"[0-9a-f]{16}")
_CHUNKS = (
    "SELECT c.id, c.state, c.document, d.origin, b.hash{more} FROM documents d JOIN chunks c ON c.document = d.id "
    f"JOIN bodies b ON b.id = c.body WHERE {READABLE} "
    "AND (CAST(:collection AS TEXT) IS NULL OR d.collection = :collection)"
)


class DbApprovals:
    """A reference names a document, or one passage by its id. With none, the whole collection or home is meant."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def held(
        self, principal: Principal, references: Sequence[str], collection: str | None
    ) -> list[tuple[str, Evidence]]:
        """What is not served, with its state."""
        with self._database.read() as connection:
            chunks = [
                chunk for chunk, _ in _chosen(connection, principal, references, collection) if chunk["state"] in HELD
            ]
            found = passages(connection, [chunk["id"] for chunk in chunks])
            return [(chunk["state"], passage.evidence) for chunk, passage in zip(chunks, found, strict=True)]

    def approve(self, principal: Principal, references: Sequence[str], collection: str | None) -> int:
        """A withdrawn passage returns only if it is named, or its document is and holds nothing else."""
        with self._database.write() as connection:
            chosen = _chosen(connection, principal, references, collection)
            mixed = {chunk["document"] for chunk, _ in chosen if chunk["state"] != "withdrawn" or not references}
            chunks = [
                chunk
                for chunk, is_named in chosen
                if chunk["state"] == "pending"
                or (chunk["state"] == "withdrawn" and (is_named or chunk["document"] not in mixed))
            ]
            return _set_state(connection, principal.tenant, chunks, "approved")

    def withdrawn_among(self, tenant: str, digests: Collection[str]) -> set[str]:
        with self._database.read() as connection:
            query = "SELECT hash FROM withdrawals WHERE tenant = ? AND hash IN ?"
            return {row["hash"] for row in connection.execute(query, (tenant, list(digests)))}

    def withdraw(self, principal: Principal, references: Sequence[str]) -> int:
        with self._database.write() as connection:
            chosen = _chosen(connection, principal, references, None)
            chunks = [chunk for chunk, _ in chosen if chunk["state"] != "withdrawn"]
            return _set_state(connection, principal.tenant, chunks, "withdrawn")


def _chosen(
    connection: Connection, principal: Principal, references: Sequence[str], collection: str | None
) -> list[tuple[Row, bool]]:
    """Chunks, and whether each was named by its own id."""
    parameters = {**readable(connection, principal), "collection": collection}
    query, order = _CHUNKS.format(more=""), "ORDER BY d.origin, d.id, c.ordinal"
    if not references:
        return [(row, False) for row in connection.execute(f"{query} {order}", parameters)]
    chosen: dict[int, tuple[Row, bool]] = {}
    unmatched = dict.fromkeys(references)
    if any(map(_PASSAGE_ID.fullmatch, references)):
        # Ids are derived rather than stored, so each chunk's is worked out.
        more = ", d.native_id, d.version, c.locator, coalesce(c.spelling, b.text)"
        for row in connection.execute(_CHUNKS.format(more=more), parameters):
            if (key := evidence_id(*row[5:])) in references:
                chosen[row["id"]] = (row, True)
                unmatched.pop(key, None)
    for reference in unmatched:
        try:
            documents = [row["id"] for row in documents_named(connection, principal, reference, held_too=True)]
        except NoDocumentError:
            if _PASSAGE_ID.fullmatch(reference):
                raise NoDocumentError(
                    f"No passage has the id {reference}. Ids change when a document is edited; list it again."
                ) from None
            raise
        among = {**parameters, "documents": documents}
        for row in connection.execute(f"{query} AND d.id IN :documents {order}", among):
            chosen.setdefault(row["id"], (row, False))
    return list(chosen.values())


def _set_state(connection: Connection, tenant: str, chunks: Sequence[Row], state: str) -> int:
    connection.executemany("UPDATE chunks SET state = ? WHERE id = ?", [(state, chunk["id"]) for chunk in chunks])
    connection.executemany(
        "INSERT INTO withdrawals VALUES (?, ?) ON CONFLICT DO NOTHING"
        if state == "withdrawn"
        else "DELETE FROM withdrawals WHERE tenant = ? AND hash = ?",
        [(tenant, chunk["hash"]) for chunk in chunks if "withdrawn" in (state, chunk["state"])],
    )
    advance(connection, "generation")
    note_lineage_change_of(connection, {chunk["origin"] for chunk in chunks})
    return len(chunks)
