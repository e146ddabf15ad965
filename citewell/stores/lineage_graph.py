"""The graph of tables, columns, jobs, terms, commits, tickets, owners and dashboards: a copy of SQLite's links."""

from collections.abc import Collection

from citewell.core.access import Principal
from citewell.stores.arcadedb import EmbeddedArcadeDb, Node, OutdatedCopyError, Session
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
    f"{_FROM}-[h:HAS_COLUMN]->(:`Column`)-[e:DEFINED_BY]->(n:Term) "
    "WHERE h.acl IN $acls AND e.acl IN $acls RETURN n.key AS key",
)
_TICKETS = (
    f"{_FROM}<-[h:CHANGED]-(c:`Commit`)-[e:`REFERENCES`]->(n:Ticket) WHERE h.acl IN $acls AND e.acl IN $acls "
    "RETURN n.key AS key, c.key AS commit ORDER BY commit DESC"
)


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
        """A copy that is behind is loaded afresh, which the bulk loader does faster than Cypher could mend it."""
        with self._database.read() as connection:
            stamp = " ".join(str(meta(connection, key)) for key in ("store_id", "lineage_revision", "linked_revision"))
            held = session.query("MATCH (s:Stamp) RETURN s.at AS at", {})
            if held == [{"at": stamp}]:
                return
            if held:
                raise OutdatedCopyError("the lineage graph is out of date")
            acl_of = acl_of_paths(connection)
            rows = connection.execute("SELECT kind, source, target, path FROM lineage_links")
            edges = [(kind, _node(a), _node(b), {"acl": acl_of(path) or 0}) for kind, a, b, path in rows]
        session.write("CREATE (:Stamp {at: 'loading'})", {})
        session.load(edges)
        session.write("MATCH (s:Stamp) SET s.at = $at", {"at": stamp})


def _node(name: str) -> Node:
    label, _, key = name.partition(":")
    return label, key
