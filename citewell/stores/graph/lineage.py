"""The graph of tables, columns, jobs, terms, commits, tickets, owners and dashboards."""

from collections.abc import Collection

from citewell.core.access import Principal
from citewell.stores.database import readable_acls
from citewell.stores.graph.copies import Copy, Node, Schema, Session
from citewell.stores.lineage import acl_of_paths

_LABELS = ("Table", "Column", "Job", "Term", "Commit", "Ticket", "Owner", "Dashboard")
_KINDS = (
    *("FEEDS", "HAS_COLUMN", "GOES_INTO", "FILTERS", "JOINS", "DEFINED_BY"),
    *("BUILT_BY", "OWNED_BY", "EXPOSES", "CHANGED", "REFERENCES"),
)
_FROM = "UNWIND $keys AS start MATCH (t:`Table` {key: start})"
_UPSTREAM = f"{_FROM}<-[e:FEEDS]-(n:`Table`) WHERE e.acl IN $acls RETURN n.key AS key"
_TERMS = (
    f"{_FROM}-[e:DEFINED_BY]->(n:Term) WHERE e.acl IN $acls RETURN n.key AS key ORDER BY key",
    f"{_FROM}-[h:HAS_COLUMN]->(:`Column`)-[e:DEFINED_BY]->(n:Term) "
    "WHERE h.acl IN $acls AND e.acl IN $acls RETURN n.key AS key ORDER BY key",
)
_TICKETS = (
    f"{_FROM}<-[h:CHANGED]-(c:`Commit`)-[e:`REFERENCES`]->(n:Ticket) WHERE h.acl IN $acls AND e.acl IN $acls "
    "RETURN n.key AS key, c.key AS commit ORDER BY commit DESC, key"
)


class ArcadeLineageGraph(Copy):
    schema = Schema("LineageStamp", dict.fromkeys(_LABELS, ("key", "STRING")), _KINDS)
    counters = ("lineage_revision", "linked_revision")
    may_lag = False  # its edges hold their readers, and loading them all is faster than mending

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

        return self._engine.read(self, run)

    def _fill(self, session: Session) -> None:
        with self._database.read() as connection:
            acl_of = acl_of_paths(connection)
            rows = connection.execute("SELECT kind, source, target, path FROM lineage_links").fetchall()
            edges = [(kind, _node(a), _node(b), acl_of(path) or 0) for kind, a, b, path in rows]
        session.load(edges)


def _node(name: str) -> Node:
    label, _, key = name.partition(":")
    return label, key
