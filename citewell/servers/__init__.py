"""Thin, read-only MCP servers."""
