"""Adapters for local and remote models."""
