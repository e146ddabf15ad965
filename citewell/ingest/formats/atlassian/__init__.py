"""What Confluence and Jira export."""
