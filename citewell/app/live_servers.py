"""Which live servers a user has, and what each is given."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from citewell.core.access import OWNER, Principal
from citewell.core.errors import UsageError
from citewell.core.filters import NO_FILTERS, Filters
from citewell.stores.approvals import DbApprovals
from citewell.stores.tokens import DbVault

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer

    from citewell.app.workspace import Workspace
    from citewell.connectors.registry import Connection

# Each server, with the types of connector that it calls.
RESEARCH_SERVERS = {
    "atlassian": ("confluence", "jira"),
    "github": ("github",),
    "databricks": ("databricks",),
    "google-drive": ("google-drive",),
}
_TRACKER_WRITE = "tracker-write"
LIVE_SERVERS = {**RESEARCH_SERVERS, _TRACKER_WRITE: ("jira",)}


def live_connections(
    workspace: "Workspace", server: str, principal: Principal, filters: Filters = NO_FILTERS
) -> Sequence["Connection"]:
    """A live call would go around approval, so a connector whose collection requires it makes none."""
    if not any(table.type in LIVE_SERVERS[server] for table in workspace.settings.connectors.values()):
        return ()
    found = [
        each
        for each in workspace.connections.values()
        if each.settings.type in LIVE_SERVERS[server]
        and workspace.credentials.serves(principal, each.name, each.settings)
    ]
    if server == _TRACKER_WRITE:
        return [each for each in found if getattr(each.settings, "allow_writes", False)]
    guarded = {collection.name for collection in workspace.collections.listed(OWNER) if collection.requires_approval}
    return [
        each
        for each in found
        if each.settings.live and each.settings.collection not in guarded and each.passes(filters)
    ]


def live_server(workspace: "Workspace", name: str, principal: Principal, filters: Filters) -> "MCPServer":
    from citewell.connectors.live import Live

    if not (connections := live_connections(workspace, name, principal)):
        wanted = " with allow_writes = true" if name == _TRACKER_WRITE else " that is live"
        raise UsageError(
            f"The {name} server needs a connector of type {' or '.join(LIVE_SERVERS[name])}{wanted}, "
            "and a token of the user's own. See [connectors] in citewell.toml."
        )
    withdrawn = partial(DbApprovals(workspace.database).withdrawn_among, principal.tenant)
    live = Live(connections, principal, workspace.credentials, withdrawn, DbVault(workspace.database), filters)
    module = name.replace("-", "_")
    server: MCPServer = getattr(import_module(f"citewell.servers.{module}"), f"{module}_server")(live)
    return server
