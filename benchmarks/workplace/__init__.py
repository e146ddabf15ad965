"""An invented data team's chat logs, meeting notes and pull requests, with questions, for measuring retrieval."""
