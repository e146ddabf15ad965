"""The graph of tables, columns, jobs, terms, commits, tickets, owners and dashboards: a copy of SQLite's links."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from citewell.core.access import Principal
from citewell.core.document import sha256
from citewell.stores.arcadedb import EmbeddedArcadeDb, Session
from citewell.stores.database import Database, meta, readable_acls
from citewell.stores.lineage import acl_of_paths

_LABELS = ("Table", "Column", "Job", "Term", "Commit", "Ticket", "Owner", "Dashboard")
_KINDS = (
    *("FEEDS", "HAS_COLUMN", "GOES_INTO", "FILTERS", "JOINS", "DEFINED_BY"),
    *("BUILT_BY", "OWNED_BY", "EXPOSES", "CHANGED", "REFERENCES"),
)
_SCHEMA = " ".join(
    [
        *(
            f"CREATE VERTEX TYPE `{n}`; CREATE PROPERTY `{n}`.key STRING; CREATE INDEX ON `{n}` (key) UNIQUE;"
            for n in _LABELS
        ),
        *(f"CREATE EDGE TYPE `{kind}`;" for kind in _KINDS),
        "CREATE VERTEX TYPE Stamp;",
    ]
)
_FROM = "UNWIND $keys AS key MATCH (t:`Table` {key: key})"
_UPSTREAM = f"{_FROM}<-[e:FEEDS]-(n:`Table`) WHERE e.acl IN $acls RETURN n.key AS key"
_TERMS = (
    f"{_FROM}-[e:DEFINED_BY]->(n:Term) WHERE e.acl IN $acls RETURN n.key AS key",
    f"{_FROM}-[h:HAS_COLUMN]->(:`Column`)-[e:DEFINED_BY]->(n:Term) WHERE h.acl IN $acls AND e.acl IN $acls RETURN n.key AS key",
)
_TICKETS = (
    f"{_FROM}<-[h:CHANGED]-(c:`Commit`)-[e:`REFERENCES`]->(n:Ticket) WHERE h.acl IN $acls AND e.acl IN $acls "
    "RETURN n.key AS key, c.key AS commit ORDER BY commit DESC"
)
_BATCH = 2000
_Incoming = dict[str, list[tuple[str, str, int]]]  # for each node: the kind, source and readers of its edges


class ArcadeLineageGraph:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._engine = EmbeddedArcadeDb(database.path.with_name("lineage-graph"), _SCHEMA)

    def around(self, principal: Principal, tables: Collection[str], hops: int) -> list[str]:
        with self._database.read() as connection:
            acls = readable_acls(connection, principal)

        def run(session: Session) -> list[str]:
            def keys(cypher: str, start: Collection[str]) -> list[str]:
                return (
                    [row["key"] for row in session.query(cypher, {"keys": list(start), "acls": acls})] if start else []
                )

            found = [f"Term:{key}" for cypher in _TERMS for key in keys(cypher, tables)]
            found += [f"Ticket:{key}" for key in keys(_TICKETS, tables)]
            level = tables
            for _ in range(hops):  # a hop at a time, so that readers apply to each
                level = sorted(set(keys(_UPSTREAM, level)) - set(tables))
                found += [f"Table:{key}" for key in level]
            return list(dict.fromkeys(found))

        return self._engine.on_current_copy(self._catch_up, run)

    def refresh(self) -> None:
        self._engine.on_current_copy(self._catch_up, lambda _: None)

    def _catch_up(self, session: Session) -> None:
        """Each node carries a hash of its incoming edges, so that only the nodes that differ are written."""
        with self._database.read() as connection:
            stamp = " ".join(str(meta(connection, key)) for key in ("store_id", "lineage_revision", "linked_revision"))
            if session.query("MATCH (s:Stamp) RETURN s.at AS at", {}) == [{"at": stamp}]:
                return
            incoming = _incoming(connection)
        session.write("MATCH (s:Stamp) DELETE s", {})
        digests = {node: sha256(repr(edges))[:16] for node, edges in incoming.items()}
        stale: list[str] = []
        for label in _LABELS:
            node = f"(n:`{label}` {{key: key}})"
            rows = session.query(f"MATCH (n:`{label}`) RETURN n.key AS key, n.edges AS edges", {})
            held = {f"{label}:{row['key']}": row["edges"] for row in rows}
            wanted = [name for name in digests if name.startswith(f"{label}:")]
            differing = [name for name in wanted if name in held and held[name] != digests[name]]
            _each(session, f"MATCH {node} DETACH DELETE n", _keys(held.keys() - digests.keys()))
            _each(session, f"MATCH {node} SET n.edges = ''", _keys(differing))
            _each(session, f"MATCH {node}<-[e]-() DELETE e", _keys(differing))
            new = [name for name in wanted if name not in held]
            _each(session, f"CREATE (:`{label}` {{key: key, edges: ''}})", _keys(new))
            stale += (*differing, *new)
        _add_edges(session, {node: incoming[node] for node in stale})
        for label in _LABELS:
            rows = [{"key": n.partition(":")[2], "edges": digests[n]} for n in stale if n.startswith(f"{label}:")]
            _each(session, f"MATCH (n:`{label}` {{key: row.key}}) SET n.edges = row.edges", rows, "row")
        session.write("CREATE (:Stamp {at: $at})", {"at": stamp})


def _incoming(connection: sqlite3.Connection) -> _Incoming:
    acl_of, incoming = acl_of_paths(connection), _Incoming()
    for kind, source, target, path in connection.execute("SELECT kind, source, target, path FROM lineage_links"):
        incoming.setdefault(source, [])
        incoming.setdefault(target, []).append((kind, source, acl_of(path) or 0))
    return incoming


def _add_edges(session: Session, incoming: _Incoming) -> None:
    groups = defaultdict(list)
    for node, edges in incoming.items():
        target_label, _, target = node.partition(":")
        for kind, source_node, acl in edges:
            source_label, _, source = source_node.partition(":")
            groups[source_label, kind, target_label].append({"source": source, "target": target, "acl": acl})
    for (source_label, kind, target_label), rows in groups.items():
        ends = f"MATCH (a:`{source_label}` {{key: row.source}}) MATCH (b:`{target_label}` {{key: row.target}})"
        _each(session, f"{ends} CREATE (a)-[:`{kind}` {{acl: row.acl}}]->(b)", rows, "row")


def _keys(nodes: Collection[str]) -> list[str]:
    return [node.partition(":")[2] for node in nodes]


def _each(session: Session, cypher: str, items: Sequence[Any], name: str = "key") -> None:
    for batch in _batches(items):
        session.write(f"UNWIND $items AS {name} {cypher}", {"items": batch})


def _batches(items: Sequence[Any]) -> Iterator[list[Any]]:
    return (list(items[start : start + _BATCH]) for start in range(0, len(items), _BATCH))
