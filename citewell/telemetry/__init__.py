"""Traces of questions, and the health and metrics of services."""
