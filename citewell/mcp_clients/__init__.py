"""MCP tools as sources of evidence."""
