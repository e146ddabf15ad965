"""The `github` server."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from citewell.connectors.github import GitHub
from citewell.connectors.github.search import Search
from citewell.connectors.live import Found, Live
from citewell.core.evidence import SearchResult
from citewell.core.words import checked_question
from citewell.servers.base import LIVE, explained_to_caller, new_live_server

Query = Annotated[
    str,
    Field(description="A few plain words, the most telling first. Keep identifiers as they are. No search operators."),
]
Limit = Annotated[int, Field(ge=1, le=10, description="How many results to read.")]


def github_server(live: Live) -> MCPServer:
    server = new_live_server("github", "Searches the team's GitHub repositories as the user.", live)

    async def search(find: Callable[[Search], Awaitable[Found]], query: str, limit: int) -> SearchResult:
        with explained_to_caller():
            query = checked_question(query)
            return await live.search(GitHub, query, lambda github: find(Search(github.api, query, limit)))

    @server.tool(
        annotations=LIVE,
        description=(
            "Search the files on GitHub as they are now: code, SQL, dbt models, configuration and documentation. "
            "Use it for where or how a table, column, metric or function is defined, calculated or used."
        ),
    )
    async def search_github_code(query: Query, limit: Limit = 4) -> SearchResult:
        return await search(Search.code, query, limit)

    @server.tool(
        annotations=LIVE,
        description=(
            "Search commit messages on GitHub, or look up a commit by its hash, and read each with its diff. "
            "Use it for who changed something in the code, when, and what the change was."
        ),
    )
    async def search_commits(query: Query, limit: Limit = 3) -> SearchResult:
        return await search(Search.commits, query, limit)

    @server.tool(
        annotations=LIVE,
        description=(
            "Search pull requests on GitHub, open or merged, and read each with its reviews and comments. "
            "Use it for why a change was made, who reviewed or approved it, and what is proposed. "
            "Given owner/name#88, it reads that pull request or issue."
        ),
    )
    async def search_pull_requests(query: Query, limit: Limit = 3) -> SearchResult:
        return await search(Search.pull_requests, query, limit)

    return server
