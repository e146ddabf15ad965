"""How far the index can be trusted to mirror each connector's service."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from citewell.core.access import Principal
from citewell.core.filters import NO_FILTERS, Filters
from citewell.core.syncing import SyncState
from citewell.stores.sync_status import sync_states, synced_documents

if TYPE_CHECKING:
    from citewell.app.workspace import Workspace


def sync_doubts(workspace: "Workspace", principal: Principal, filters: Filters = NO_FILTERS) -> list[str]:
    """Why a search of the index may miss something."""
    if not workspace.settings.connectors:
        return []
    states = sync_states(workspace.database)
    return [
        doubt
        for name, each in workspace.connections.items()
        if each.settings.sync and each.passes(filters)
        if (doubt := _doubt(name, states.get(name, SyncState()), principal))
    ]


def sync_standing(workspace: "Workspace", principal: Principal) -> list[dict[str, Any]]:
    """Each connector that syncs, or did."""
    states, tables = sync_states(workspace.database), workspace.settings.connectors
    documents = synced_documents(workspace.database, principal) if states else {}
    synced = [name for name, each in workspace.connections.items() if each.settings.sync]
    return [
        {
            "name": name,
            "type": tables[name].type if name in tables else None,
            "documents": documents.get(name, 0),
            "synced": _iso(state.synced),
            "readers_refreshed": _iso(state.refreshed),
            "problem": _doubt(name, state, principal) if name in synced else left_over(name) * principal.is_owner,
        }
        for name in dict.fromkeys([*synced, *states])
        for state in [states.get(name, SyncState())]
    ]


def left_over(name: str) -> str:
    return (
        f"{name} is no longer synced, and its documents keep their old readers. "
        f"Delete them with `citewell sync --forget {name}`."
    )


def _doubt(name: str, state: SyncState, principal: Principal) -> str:
    """An error may name a space or a repository, so only the owner hears it."""
    if state.error:
        told = f"The last sync of {name} is incomplete, so its documents may be missing or out of date"
        return f"{told}: {state.error.rstrip('.')}." if principal.is_owner else f"{told}."
    if state.synced:
        return ""
    advice = f" Run `citewell sync`, or set sync = false in [connectors.{name}]."
    return f"{name} has not been synced, so its documents are not in the index.{advice * principal.is_owner}"


def _iso(seconds: float) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None
