"""Values, protocols and errors that every layer shares."""
