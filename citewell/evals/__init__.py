"""`citewell eval`: cases, saved runs, scores and reports."""
