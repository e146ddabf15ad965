"""Checks of the index and the graph."""

from typing import TYPE_CHECKING

from citewell.app.workspace import Workspace
from citewell.connectors.values import Check
from citewell.core.access import OWNER
from citewell.core.counts import counted
from citewell.core.errors import GraphUnavailableError
from citewell.stores.graph.copies import FixableGraphError

if TYPE_CHECKING:
    from citewell.stores.graph.server import ServerArcadeDb


def check_index(workspace: Workspace) -> list[Check]:
    workspace.database.verify()
    workspace.check()
    counts = workspace.catalog.counts(OWNER)
    checks = [Check(f"{workspace.database.name} is sound, and holds {counted(counts['documents'], 'document')}.")]
    if failed := workspace.jobs.counts().get("failed"):
        fix = "`citewell jobs` says why, and --retry tries again."
        checks.append(Check(f"{counted(failed, 'job')} failed.", fix, is_warning=True))
    elif pending := counts["pending_vectors"]:
        detail = f"Only keywords find {counted(pending, 'passage')} so far."
        checks.append(Check(detail, "Run `citewell ingest` or `citewell worker`.", is_warning=True))
    return checks


def check_graph(workspace: Workspace) -> list[Check]:
    if not workspace.settings.retrieval.graph_hops:
        return [Check("It is turned off, by retrieval.graph_hops = 0.")]
    if workspace.graphs.server:
        return _check_graph_server(workspace, workspace.graphs.server)
    try:
        workspace.graphs.refresh()
    except GraphUnavailableError as error:
        fix = "Set retrieval.graph_hops = 0 to do without it."
        return [Check(f"Searches skip graph expansion, as {error}.", fix, is_warning=True)]
    return [Check("ArcadeDB opens, and is level with the index.")]


def _check_graph_server(workspace: Workspace, server: "ServerArcadeDb") -> list[Check]:
    graphs, settings, checks = workspace.graphs, workspace.settings.graph, []
    try:
        graphs.refresh()
    except FixableGraphError as error:
        checks.append(Check(f"The graph cannot be refreshed from here, as {error}.", error.fix, is_warning=True))
    fix = "Name an account that can only read in graph.reader_url_env."
    try:
        can_write = server.reader_can_write(graphs.links)
        graphs.lineage.around(OWNER, [], 0)
    except FixableGraphError as error:
        return [*checks, Check(f"Searches skip graph expansion, as {error}.", error.fix, is_warning=True)]
    checks = checks or [Check("The ArcadeDB server answers, and is level with the index.")]
    if can_write or not (settings and settings.reader_url_env):
        checks.append(Check("Searches use an account that can write to the graph.", fix, is_warning=True))
    return checks
