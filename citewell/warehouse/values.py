"""What crosses between Citewell and the process that runs a statement. Plain dataclasses keep that process light."""

from dataclasses import dataclass, field
from typing import Any, Literal

from citewell.core.errors import CitewellError, UsageError

Kind = Literal["duckdb", "sqlite", "postgres", "files"]

MAX_CELL_CHARACTERS = 10_000
MAX_RESULT_CHARACTERS = 32_000_000
MAX_MEMORY_BYTES = 2 * 1024**3
_LOCK_WAIT_SECONDS = 2.0


class RefusedError(UsageError):
    """The statement is not one read-only query."""

    @classmethod
    def because(cls, reason: str) -> "RefusedError":
        return cls(f"Refused: {reason}. Give one read-only query, such as a SELECT.")


class QueryError(CitewellError):
    """The database could not be reached, or could not run the query."""


@dataclass(frozen=True)
class Request:
    kind: Kind
    address: str = field(repr=False)  # a path, or a URL that may hold a password
    sql: str = ""  # empty to list the tables
    files: tuple[str, ...] = ()  # the paths and patterns that the statement reads
    max_rows: int = 1000
    max_characters: int = MAX_RESULT_CHARACTERS
    timeout_seconds: float = 30

    @property
    def lock_wait_seconds(self) -> float:
        return min(_LOCK_WAIT_SECONDS, self.timeout_seconds / 2)

    def timed_out(self) -> QueryError:
        return QueryError(
            f"The query took longer than {self.timeout_seconds:g} seconds. Narrow it, or raise timeout_seconds."
        )

    def locked(self) -> QueryError:
        return QueryError(f"{self.address} is locked by a program that is writing to it. Try again when that is done.")


def out_of_memory() -> QueryError:
    return QueryError("The query needs more memory than it is allowed. Select fewer rows or smaller values.")


@dataclass(frozen=True)
class Rows:
    columns: tuple[str, ...]
    rows: tuple[tuple[Any, ...], ...]  # JSON values
    cuts: tuple[str, ...] = ()  # a sentence for each limit that was reached

    @property
    def truncated(self) -> bool:
        return bool(self.cuts)


@dataclass(frozen=True)
class Column:
    name: str
    type: str


@dataclass(frozen=True)
class Table:
    path: tuple[str, ...]  # the schema, if a query needs it, then the name
    columns: tuple[Column, ...]

    @property
    def name(self) -> str:
        return ".".join(self.path)


@dataclass(frozen=True)
class Schema:
    tables: tuple[Table, ...]
    problems: tuple[str, ...] = ()  # what could not be read as a table
