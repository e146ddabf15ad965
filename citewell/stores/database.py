"""The counters, conditions and rules of access that the stores' queries share."""

import json
import os
from functools import lru_cache
from typing import Any

from citewell.core.access import Principal, Readers
from citewell.stores.engine import Connection

COUNTERS = ("generation", "revision", "lineage_revision", "linked_revision")


def meta(connection: Connection, key: str) -> Any:
    row = connection.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return row and (int(row[0]) if key in COUNTERS else row[0])


def advance(connection: Connection, counter: str) -> int:
    query = "UPDATE meta SET value = CAST(value AS BIGINT) + 1 WHERE key = ? RETURNING value"
    return int(connection.execute(query, (counter,)).fetchall()[0][0])


def next_revision(connection: Connection) -> int:
    advance(connection, "generation")
    return advance(connection, "revision")


@lru_cache(maxsize=100_000)
def readers_from(stored: str) -> Readers:
    return tuple(map(tuple, json.loads(stored)))


def readable_acls(connection: Connection, principal: Principal) -> list[int]:
    """The one place where readers are applied. Queries then filter on these ids, before any limit."""
    stamp = connection.execute(
        "SELECT (SELECT value FROM meta WHERE key = 'store_id'), (SELECT value FROM meta WHERE key = 'generation'), "
        "(SELECT max(id) FROM acls)"
    ).fetchone()
    return connection.memory.recall(("readable", principal, *stamp), lambda: _acls_of(connection, principal))


def _acls_of(connection: Connection, principal: Principal) -> list[int]:
    if principal.is_owner:
        return [row["id"] for row in connection.execute("SELECT id FROM acls WHERE tenant = ?", (principal.tenant,))]
    query = "SELECT grantee FROM memberships WHERE name IN ?"
    granted = {row[0] for row in connection.execute(query, (list(principal.names_in_sources),))}
    rows = connection.execute("SELECT id, tenant, readers FROM acls")
    return [row["id"] for row in rows if principal.may_read(row["tenant"], readers_from(row["readers"]), granted)]


# A condition on `documents d`, whose parameter comes from `readable`.
READABLE = "d.acl IN :acls"

HELD = ("pending", "withdrawn")
SERVED = f"c.state NOT IN {HELD}"  # a condition on `chunks c`
HAS_SERVED_CHUNK = f"EXISTS (SELECT 1 FROM chunks c WHERE c.document = d.id AND {SERVED})"
HAS_HELD_CHUNK = f"EXISTS (SELECT 1 FROM chunks c WHERE c.document = d.id AND c.state IN {HELD})"


def readable(connection: Connection, principal: Principal) -> dict[str, Any]:
    return {"acls": readable_acls(connection, principal)}


# A condition on a conversation or a trace, whose parameters come from `owned_by`.
OWN = "tenant = :tenant AND subject = :subject"


def owned_by(principal: Principal) -> dict[str, str]:
    return {"tenant": principal.tenant, "subject": "" if principal.is_owner else principal.subject}


def under(column: str) -> str:
    """A condition for a path and all beneath it, whose parameters come from `beneath`."""
    return f"({column} = :path OR ({column} >= :first AND {column} < :beyond))"


def beneath(path: str) -> dict[str, str]:
    # A range rather than LIKE, in which a folder's own % and _ would be wildcards.
    stem = path.rstrip(os.sep)
    return {"path": path, "first": stem + os.sep, "beyond": stem + chr(ord(os.sep) + 1)}


def replacing(key: str, columns: str) -> str:
    """Ends an INSERT, which then overwrites these columns of a row that has the same key."""
    assignments = ", ".join(f"{column} = excluded.{column}" for column in columns.split(", "))
    return f"ON CONFLICT ({key}) DO UPDATE SET {assignments}"


def ends_with(column: str) -> str:
    """A condition whose parameter is `ending`."""
    return f"substr({column}, length({column}) + 1 - length(:ending)) = :ending"
