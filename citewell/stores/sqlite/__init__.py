"""The store as one SQLite file in the home."""
