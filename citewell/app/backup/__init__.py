"""A home as one file, which any later version can read into either kind of store."""
