"""Finds where two sources give different values for the same thing."""
