"""Confluence Cloud and Data Center."""

from citewell.connectors.atlassian.confluence.connector import Confluence

__all__ = ["Confluence"]
