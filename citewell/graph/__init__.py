"""The LangGraph loop that answers a question."""
