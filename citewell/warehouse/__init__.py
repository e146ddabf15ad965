"""Live, read-only SQL over databases and folders of data files."""
