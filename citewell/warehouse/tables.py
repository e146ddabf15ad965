"""Finds a table whose name another system spells differently."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from citewell.core.errors import CitewellError
from citewell.warehouse.database import Database
from citewell.warehouse.values import QueryError, Table


@dataclass(frozen=True)
class Located:
    database: Database
    table: Table

    def __str__(self) -> str:
        return f"{self.table.name} in {self.database.name}"


@dataclass(frozen=True)
class Inventory:
    databases: tuple[Database, ...]  # those that could be read
    tables: tuple[Located, ...]
    problems: tuple[str, ...]
    failures: tuple[str, ...]

    def best_matches(self, name: str) -> list[Located]:
        """The tables that share the longest ending with a dotted name. A failure is never passed off as no match."""
        wanted = _parts(name)
        scores = [_shared_ending(wanted, _parts(found.table.name)) for found in self.tables]
        if best := max(scores, default=0):
            return [found for found, score in zip(self.tables, scores, strict=True) if score == best]
        about = re.compile(rf": (?:\S*[/\\])?{re.escape(wanted[-1])}[ .]")  # a table, or a file or folder named for it
        unread = [problem for problem in self.problems if about.search(problem.casefold())]
        if reasons := [*self.failures, *unread]:
            raise QueryError(f"Cannot tell whether {name} exists. {' '.join(reasons)}")
        return []


def take_inventory(databases: Sequence[Database]) -> Inventory:
    """One database that cannot be read does not hide the others."""
    readable: list[Database] = []
    tables: list[Located] = []
    problems: list[str] = []
    failures: list[str] = []
    for database in databases:
        try:
            schema = database.schema()
        except CitewellError as error:
            failures.append(f"Database '{database.name}' could not be read: {error}")
            continue
        readable.append(database)
        tables.extend(Located(database, table) for table in schema.tables)
        problems.extend(f"{database.name}: {problem}" for problem in schema.problems)
    if not readable:
        raise QueryError(" ".join(failures))
    return Inventory(tuple(readable), tuple(tables), tuple(problems), tuple(failures))


def no_such_table(name: str, inventory: Inventory) -> str:
    return f"No table is named {name} in {' or '.join(database.name for database in inventory.databases)}."


def _parts(name: str) -> list[str]:
    return [part.strip(' "`[]') for part in name.casefold().split(".")]


def _shared_ending(wanted: Sequence[str], actual: Sequence[str]) -> float:
    """How many last parts agree. dbt puts a prefix before a schema, so `main_marts` is half a match for `marts`."""
    shared = 0
    for mine, theirs in zip(reversed(wanted), reversed(actual), strict=False):
        if mine != theirs:
            is_prefixed = theirs.endswith(f"_{mine}") or mine.endswith(f"_{theirs}")
            return shared + 0.5 if shared and is_prefixed else shared
        shared += 1
    return shared
