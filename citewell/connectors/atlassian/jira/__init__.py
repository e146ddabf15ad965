"""Jira Cloud and Data Center."""

from citewell.connectors.atlassian.jira.connector import Jira

__all__ = ["Jira"]
