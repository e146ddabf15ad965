"""Checks of the index and the graph."""

from citewell.app.workspace import Workspace
from citewell.connectors.values import Check
from citewell.core.access import OWNER
from citewell.core.counts import counted
from citewell.core.errors import GraphUnavailableError


def check_index(workspace: Workspace) -> list[Check]:
    workspace.database.verify()
    workspace.check()
    counts = workspace.catalog.counts(OWNER)
    checks = [Check(f"{workspace.database.path} is sound, and holds {counted(counts['documents'], 'document')}.")]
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
    try:
        workspace.graph.refresh()
    except GraphUnavailableError as error:
        fix = "Set retrieval.graph_hops = 0 to do without it."
        return [Check(f"Searches skip graph expansion, as {error}.", fix, is_warning=True)]
    return [Check("ArcadeDB opens, and is level with the index.")]
