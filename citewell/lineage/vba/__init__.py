"""Finds the SQL that VBA builds, without running it."""
