"""The two graphs, which are copies of the store's edges in an embedded ArcadeDB or on a server."""
