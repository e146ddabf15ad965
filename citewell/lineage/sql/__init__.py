"""What SQL reads and writes, and how two versions of it differ."""
