"""The HTTP API: collections, uploads, jobs and search."""
