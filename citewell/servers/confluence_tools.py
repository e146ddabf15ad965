"""The `atlassian` server's tool for Confluence."""

from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from citewell.connectors.atlassian.confluence import Confluence
from citewell.connectors.live import Live
from citewell.core.evidence import SearchResult
from citewell.servers.base import LIVE, explained_to_caller


def add_confluence_tools(server: MCPServer, live: Live) -> None:
    @server.tool(
        annotations=LIVE,
        description=(
            "Search the Confluence wiki as it is now: pages, blog posts, comments and attachments. "
            "Use it for definitions, business rules, policies, runbooks, decisions, owners and meeting notes, "
            "and for recent edits that the index may lack."
        ),
    )
    async def search_confluence(
        query: Annotated[str, Field(description="What to look for, in plain words, not CQL. Keep identifiers whole.")],
        space: Annotated[str, Field(max_length=255, description="Only the space with this key, such as DATA.")] = "",
        limit: Annotated[int, Field(ge=1, le=20, description="How many pages and attachments to read.")] = 5,
    ) -> SearchResult:
        with explained_to_caller():
            return await live.search(Confluence, query, lambda wiki: wiki.find(query, space.strip(), limit))
