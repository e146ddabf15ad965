"""The Jira tools of the `atlassian` server."""

from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from citewell.connectors.atlassian.jira import Jira, finding
from citewell.connectors.live import Live
from citewell.core.evidence import SearchResult
from citewell.servers.base import LIVE, explained_to_caller

IssueKey = Annotated[
    str, Field(pattern=finding.ISSUE_KEY, max_length=100, description="The issue's key, such as DQ-1017.")
]


def add_jira_tools(server: MCPServer, live: Live) -> None:
    @server.tool(
        annotations=LIVE,
        description=(
            "Search Jira as it is now for issues (tickets, bugs, incidents, tasks) by the words in their summary, "
            "description and comments. Use it for why something changed, known problems, decisions, and who works on "
            "what, with its status."
        ),
    )
    async def search_jira(
        query: Annotated[
            str, Field(max_length=4000, description="What to look for, in plain words; JQL is read as words too.")
        ],
        limit: Annotated[int, Field(ge=1, le=20, description="How many issues to read.")] = 5,
    ) -> SearchResult:
        with explained_to_caller():
            return await live.search(Jira, query, lambda jira: finding.search(jira, query, limit))

    @server.tool(
        annotations=LIVE,
        description=(
            "Read one Jira issue (ticket) as it is now: its status, assignee, description, comments and links, the "
            "history of its status with dates, its sprints, and the work logged on it. Use it when its key is known."
        ),
    )
    async def get_issue(key: IssueKey) -> SearchResult:
        with explained_to_caller():
            return await live.search(Jira, None, lambda jira: finding.details(jira, key))
