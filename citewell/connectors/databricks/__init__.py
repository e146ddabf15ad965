"""Databricks Unity Catalog: what it says of tables, and never their rows."""

from citewell.connectors.databricks.connector import Databricks

__all__ = ["Databricks"]
