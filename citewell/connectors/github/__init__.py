"""GitHub and GitHub Enterprise, over REST."""

from citewell.connectors.github.connector import GitHub

__all__ = ["GitHub"]
