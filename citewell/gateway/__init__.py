"""One door for every MCP server."""
