"""The graph of documents and the names they share."""

from collections.abc import Collection, Iterator
from typing import Any

from citewell.core.access import Principal
from citewell.core.batches import batches
from citewell.core.index import Neighbour
from citewell.stores.database import READABLE, readable, readable_acls
from citewell.stores.graph.copies import Copy, Schema, Session

_ADD = """
UNWIND $rows AS row CREATE (d:Doc {id: row.id, revision: row.revision, acl: row.acl})
FOREACH (key IN row.KNOWN_AS | MERGE (n:Name {key: key}) CREATE (d)-[:KNOWN_AS]->(n))
FOREACH (key IN row.MENTIONS | MERGE (n:Name {key: key}) CREATE (d)-[:MENTIONS]->(n))
"""
_HELD = "MATCH (d:Doc) WHERE d.id > $after RETURN d.id AS id, d.revision AS revision, d.acl AS acl ORDER BY id LIMIT $n"
_TIED = "WHERE d.acl IN $acls RETURN n.key AS name, d.id AS document, d.revision AS revision, type(e) AS kind"
_FROM = "UNWIND $items AS id MATCH (s:Doc {id: id})"
_TIED_FROM = f"{_TIED}, s.id AS start, s.revision AS start_revision"
_BY_NAME = f"UNWIND $items AS key MATCH (n:Name {{key: key}})<-[e]-(d:Doc) {_TIED}"
_CITING = f"{_FROM}-[:KNOWN_AS]->(n:Name)<-[e:MENTIONS]-(d:Doc) {_TIED_FROM}"
_CITED = f"{_FROM}-[:MENTIONS]->(n:Name)<-[e:KNOWN_AS]-(d:Doc) {_TIED_FROM}"
_WITH_EDGES = "SELECT id, revision, acl FROM documents d WHERE EXISTS (SELECT 1 FROM edges WHERE document = d.id)"
_BATCH = 100
_LISTED_AT_ONCE = 100_000


class ArcadeLinkGraph(Copy):
    schema = Schema("LinkStamp", {"Doc": ("id", "LONG"), "Name": ("key", "STRING")}, ("MENTIONS", "KNOWN_AS"))
    counters = ("revision",)
    may_lag = True

    def neighbours(self, principal: Principal, names: Collection[str], cited: Collection[int]) -> list[Neighbour]:
        return self._tied(principal, {_BY_NAME: list(names), _CITING: list(cited)})

    def referred_to(self, principal: Principal, documents: Collection[int]) -> list[Neighbour]:
        return self._tied(principal, {_CITED: list(documents)})

    def _tied(self, principal: Principal, queries: dict[str, list[Any]]) -> list[Neighbour]:
        with self._database.read() as connection:
            acls = readable_acls(connection, principal)

        def run(session: Session) -> list[dict[str, Any]]:
            asked = ((cypher, {"items": items, "acls": acls}) for cypher, items in queries.items() if items)
            return [row for cypher, parameters in asked for row in session.query(cypher, parameters)]

        rows = self._engine.read(self, run)
        # The copy may be behind. A tie counts if the store has its documents, unchanged and readable, now.
        with self._database.read() as connection:
            query = f"SELECT d.id, d.revision FROM documents d WHERE d.id IN :ids AND {READABLE}"
            ids = list({document for row in rows for document, _ in _ends(row)})
            now = {tuple(row) for row in connection.execute(query, {"ids": ids, **readable(connection, principal)})}
        return [Neighbour(row["name"], row["document"], row["kind"] == "KNOWN_AS") for row in rows if _ends(row) <= now]

    def _fill(self, session: Session) -> None:
        """In short reads of the store, which must not wait on the graph. What changes meanwhile moves the revision."""
        with self._database.read() as connection:
            wanted = {row["id"]: dict(row) for row in connection.execute(_WITH_EDGES)}
        stale = []
        for held in _documents_in(session):
            if wanted.get(held["id"]) == held:
                del wanted[held["id"]]
            else:
                stale.append(held["id"])
        for ids in batches(stale, _BATCH):
            session.write("UNWIND $ids AS id MATCH (d:Doc {id: id}) DETACH DELETE d", {"ids": ids})
        for ids in batches(wanted, _BATCH):
            rows = {key: {**wanted[key], "KNOWN_AS": [], "MENTIONS": []} for key in ids}
            with self._database.read() as connection:
                for edge in connection.execute("SELECT * FROM edges WHERE document IN ?", (ids,)):
                    rows[edge["document"]][edge["kind"]].append(edge["name"])
            session.write(_ADD, {"rows": list(rows.values())})
        if stale:
            session.write("MATCH (n:Name) WHERE NOT (n)<--() DELETE n", {})


def _ends(row: dict[str, Any]) -> set[tuple[int, int]]:
    """The documents that a tie passes through, each with its revision in the copy."""
    return {(row[a], row[b]) for a, b in (("document", "revision"), ("start", "start_revision")) if a in row}


def _documents_in(session: Session) -> Iterator[dict[str, Any]]:
    """In pages, as a server limits the size of a result."""
    after = -1
    while page := session.query(_HELD, {"after": after, "n": _LISTED_AT_ONCE}):
        yield from page
        after = page[-1]["id"]
