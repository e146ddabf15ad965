"""The `google-drive` server."""

from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from citewell.connectors.drive import GoogleDrive
from citewell.connectors.live import Live
from citewell.core.evidence import SearchResult
from citewell.servers.base import LIVE, explained_to_caller, new_live_server


def google_drive_server(live: Live) -> MCPServer:
    server = new_live_server("google-drive", "Searches Google Drive as the user.", live)

    @server.tool(
        annotations=LIVE,
        description=(
            "Search Google Drive as it is now: Docs, Sheets, Slides and uploaded files. "
            "Use it for plans, budgets, forecasts, reports, presentations, policies and meeting notes, "
            "and for recent edits that the index may lack."
        ),
    )
    async def search_drive(
        query: Annotated[str, Field(description="What to look for, in plain words. Keep identifiers whole.")],
        limit: Annotated[int, Field(ge=1, le=20, description="How many files to read.")] = 5,
    ) -> SearchResult:
        with explained_to_caller():
            return await live.search(GoogleDrive, query, lambda drive: drive.find(query, limit))

    return server
