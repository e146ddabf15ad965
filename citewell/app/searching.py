"""One search: of this home, or through the gateway that it is signed in to."""

from dataclasses import asdict

from citewell.app.workspace import Workspace
from citewell.core.access import Principal
from citewell.core.errors import UsageError
from citewell.core.evidence import SearchResult
from citewell.core.filters import Filters
from citewell.core.words import checked_question

_MOST_HITS = 1000


def search(
    workspace: Workspace, principal: Principal, query: str, k: int, filters: Filters, min_score: float | None
) -> SearchResult:
    if not 1 <= k <= _MOST_HITS:
        raise UsageError(f"k must be between 1 and {_MOST_HITS}.")
    if not (gateway := workspace.gateway_for(principal)):
        return workspace.search(principal, query, k, filters, min_score)
    from citewell.mcp_clients.gateway_sources import search_through

    arguments = {"query": checked_question(query), "limit": k, "min_score": min_score or 0, **asdict(filters)}
    return workspace.loop.run(search_through(gateway, arguments, workspace.settings.answer.source_timeout_seconds))


def has_nothing_to_search(workspace: Workspace, principal: Principal) -> bool:
    return not (workspace.is_logged_in or workspace.catalog.has_documents(principal))
