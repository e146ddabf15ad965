"""One database: where it is, and the only way to query it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from citewell.core.errors import CitewellError, UsageError
from citewell.telemetry.spans import span
from citewell.warehouse.formats import format_of
from citewell.warehouse.isolation import run_apart
from citewell.warehouse.postgres_url import parse_postgres_url
from citewell.warehouse.values import MAX_RESULT_CHARACTERS, Kind, QueryError, Request, Rows, Schema

DIALECT_NAMES = {"duckdb": "DuckDB", "sqlite": "SQLite", "postgres": "PostgreSQL"}


@dataclass(frozen=True)
class Database:
    """Holds no connection and looks at nothing until asked, as a file may be replaced between two calls."""

    name: str
    max_rows: int
    timeout_seconds: float
    path: Path | None = None
    url_env: str | None = None
    url: str | None = field(default=None, repr=False)

    @property
    def uri(self) -> str:
        return self.path.as_uri() if self.path else parse_postgres_url(self._address()).public

    def dialect(self) -> str:
        """The name that sqlglot knows it by."""
        kind = self._kind()
        return "duckdb" if kind == "files" else kind

    @span("SQL query", "CLIENT")
    def query(self, sql: str, max_characters: int = MAX_RESULT_CHARACTERS) -> Rows:
        from citewell.warehouse.guard import check

        kind = self._kind()
        files = check(sql, kind)
        request = Request(kind, self._address(), sql, files, self.max_rows, max_characters, self.timeout_seconds)
        return run_apart(request, Rows)

    @span("SQL schema", "CLIENT")
    def schema(self) -> Schema:
        return run_apart(Request(self._kind(), self._address(), timeout_seconds=self.timeout_seconds), Schema)

    def check(self) -> None:
        try:
            self.query("SELECT 1")
        except CitewellError as error:
            raise QueryError(f"Database '{self.name}': {error}") from error

    def _address(self) -> str:
        if self.path:
            return str(self.path)
        if url := self.url or os.environ.get(self.url_env or ""):
            return url
        raise UsageError(f"The variable that databases.{self.name}.url_env names is not set. Put the URL in it.")

    def _kind(self) -> Kind:
        if self.path is None:
            return "postgres"
        try:
            if self.path.is_dir():
                return "files"
            self.path.stat()
            found = format_of(self.path)
        except OSError as error:
            raise QueryError(f"Cannot open {self.path}: {error.strerror}. Check the path.") from error
        if found is None:
            raise QueryError(f"{self.path} is not a DuckDB, SQLite, Parquet or CSV file. Check the path.")
        return "files" if found == "parquet" or found == "csv" else found
