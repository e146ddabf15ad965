"""The `atlassian` server."""

from mcp.server.mcpserver import MCPServer

from citewell.connectors.atlassian.confluence import Confluence
from citewell.connectors.atlassian.jira import Jira
from citewell.connectors.live import Live
from citewell.servers.base import new_live_server
from citewell.servers.confluence_tools import add_confluence_tools
from citewell.servers.jira_tools import add_jira_tools


def atlassian_server(live: Live) -> MCPServer:
    server = new_live_server("atlassian", "Searches Confluence and Jira as the user.", live)
    if live.of(Confluence):
        add_confluence_tools(server, live)
    if live.of(Jira):
        add_jira_tools(server, live)
    return server
