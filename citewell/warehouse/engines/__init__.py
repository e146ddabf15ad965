"""The second layer: a read-only connection for each kind of database, which does not rely on the parser."""
