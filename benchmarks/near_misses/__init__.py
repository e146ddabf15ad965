"""True claims about SQL, diffs and tickets, each with a near miss, for measuring the reviewer."""
