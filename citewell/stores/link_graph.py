"""The graph of documents and the names they share: a rebuildable copy of SQLite's edges."""

import json
from collections.abc import Collection
from typing import Any

from citewell.core.access import Principal
from citewell.core.index import Neighbour
from citewell.stores.arcadedb import EmbeddedArcadeDb, OutdatedCopyError, Session
from citewell.stores.database import Database, meta, readable_acls

_SCHEMA = """
CREATE VERTEX TYPE Doc; CREATE PROPERTY Doc.id LONG; CREATE INDEX ON Doc (id) UNIQUE;
CREATE VERTEX TYPE Name; CREATE PROPERTY Name.key STRING; CREATE INDEX ON Name (key) UNIQUE;
CREATE VERTEX TYPE Stamp; CREATE EDGE TYPE MENTIONS; CREATE EDGE TYPE KNOWN_AS;
"""
_ADD = """
UNWIND $rows AS row CREATE (d:Doc {id: row.id, revision: row.revision, acl: row.acl})
FOREACH (key IN row.KNOWN_AS | MERGE (n:Name {key: key}) CREATE (d)-[:KNOWN_AS]->(n))
FOREACH (key IN row.MENTIONS | MERGE (n:Name {key: key}) CREATE (d)-[:MENTIONS]->(n))
"""
_TIED = "WHERE d.acl IN $acls RETURN n.key AS name, d.id AS document, type(e) AS kind"
_BY_NAME = f"UNWIND $items AS key MATCH (n:Name {{key: key}})<-[e]-(d:Doc) {_TIED}"
_CITING = f"UNWIND $items AS id MATCH (:Doc {{id: id}})-[:KNOWN_AS]->(n:Name)<-[e:MENTIONS]-(d:Doc) {_TIED}"
_CITED = f"UNWIND $items AS id MATCH (:Doc {{id: id}})-[:MENTIONS]->(n:Name)<-[e:KNOWN_AS]-(d:Doc) {_TIED}"
_BATCH = 100


class ArcadeLinkGraph:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._engine = EmbeddedArcadeDb(database.path.with_name("graph"), _SCHEMA)

    def neighbours(self, principal: Principal, names: Collection[str], cited: Collection[int]) -> list[Neighbour]:
        return self._tied(principal, {_BY_NAME: list(names), _CITING: list(cited)})

    def referred_to(self, principal: Principal, documents: Collection[int]) -> list[Neighbour]:
        return self._tied(principal, {_CITED: list(documents)})

    def refresh(self) -> None:
        """Brings the copy up to date now, so that the next search need not."""
        self._engine.on_current_copy(self._catch_up, lambda _: None)

    def _tied(self, principal: Principal, queries: dict[str, list[Any]]) -> list[Neighbour]:
        with self._database.read() as connection:
            acls = readable_acls(connection, principal)

        def run(session: Session) -> list[Neighbour]:
            return [
                Neighbour(row["name"], row["document"], row["kind"] == "KNOWN_AS")
                for cypher, items in queries.items()
                if items
                for row in session.query(cypher, {"items": items, "acls": acls})
            ]

        return self._engine.on_current_copy(self._catch_up, run)

    def _catch_up(self, session: Session) -> None:
        with self._database.read() as connection:
            stamp = {"store": meta(connection, "store_id"), "revision": meta(connection, "revision")}
            found = session.query("MATCH (s:Stamp) RETURN s.store AS store, s.revision AS revision", {})
            if found == [stamp]:
                return
            if found and (found[0]["store"] != stamp["store"] or found[0]["revision"] > stamp["revision"]):
                raise OutdatedCopyError("the graph belongs to another index")
            session.write("MERGE (s:Stamp {store: $store}) SET s.revision = -1", {"store": stamp["store"]})
            wanted = {row["id"]: dict(row) for row in connection.execute("SELECT id, revision, acl FROM documents")}
            stale = []
            for held in session.query("MATCH (d:Doc) RETURN d.id AS id, d.revision AS revision, d.acl AS acl", {}):
                if wanted.get(held["id"]) == held:
                    del wanted[held["id"]]
                else:
                    stale.append(held["id"])
            for start in range(0, len(stale), _BATCH):
                batch = {"ids": stale[start : start + _BATCH]}
                session.write("UNWIND $ids AS id MATCH (d:Doc {id: id}) DETACH DELETE d", batch)
            missing = list(wanted)
            for start in range(0, len(missing), _BATCH):
                rows = {key: {**wanted[key], "KNOWN_AS": [], "MENTIONS": []} for key in missing[start : start + _BATCH]}
                edges = "SELECT * FROM edges WHERE document IN (SELECT value FROM json_each(?))"
                for edge in connection.execute(edges, (json.dumps(list(rows)),)):
                    rows[edge["document"]][edge["kind"]].append(edge["name"])
                session.write(_ADD, {"rows": list(rows.values())})
            if stale:
                session.write("MATCH (n:Name) WHERE NOT (n)<--() DELETE n", {})
            session.write("MATCH (s:Stamp) SET s.revision = $revision", {"revision": stamp["revision"]})
