"""The only layer that chooses implementations."""
