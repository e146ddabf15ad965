"""Confluence and Jira, in the cloud or in a data center."""
