"""Measurements too long for the test suite. Each takes the path of its data."""
