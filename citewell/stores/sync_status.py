"""How each connector's sync stands."""

from collections.abc import Mapping

from citewell.core.access import Principal
from citewell.core.syncing import SyncState
from citewell.stores.database import HAS_SERVED_CHUNK, READABLE, readable
from citewell.stores.engine import Database
from citewell.stores.synced import STATE


def sync_states(database: Database) -> Mapping[str, SyncState]:
    """Without their cursors."""
    with database.read() as connection:
        rows = connection.execute("SELECT name, state FROM connectors ORDER BY name")
        return {row["name"]: STATE.validate_json(row["state"]) for row in rows}


def synced_documents(database: Database, principal: Principal) -> Mapping[str, int]:
    with database.read() as connection:
        rows = connection.execute(
            "SELECT i.connector, count(*) FROM documents d JOIN synced_items i ON i.id = d.item "
            f"WHERE {READABLE} {'' if principal.is_owner else f'AND {HAS_SERVED_CHUNK}'} GROUP BY 1",
            readable(connection, principal),
        )
        return dict(map(tuple, rows))


def sync_problems(database: Database) -> list[dict[str, str]]:
    """In the shape of problems with files. They name documents whoever may read them, so they are the owner's."""
    with database.read() as connection:
        rows = connection.execute(
            "SELECT connector || ': ' || label AS path, kind, reason FROM sync_problems "
            "ORDER BY kind != 'failed', 1, rowid"
        )
        return [dict(row) for row in rows]
