"""Who is calling, and a token of its own for each hop."""
