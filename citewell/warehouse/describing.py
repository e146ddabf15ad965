"""The tables and columns of databases, cut to a size that a model can read."""

from collections.abc import Sequence

from pydantic import Field

from citewell.core.evidence import Hit, SearchResult, Value
from citewell.warehouse.citing import hit_from
from citewell.warehouse.database import DIALECT_NAMES, Database
from citewell.warehouse.markdown import escaped
from citewell.warehouse.tables import no_such_table, take_inventory
from citewell.warehouse.values import Column, Table

_TABLES = 100
_COLUMNS = 500  # shared among the tables
_FEWEST_COLUMNS = 8
_PROBLEMS = 10


class TableView(Value):
    name: str
    columns: tuple[Column, ...]
    column_count: int


class DatabaseView(Value):
    name: str
    dialect: str
    tables: tuple[TableView, ...]
    table_count: int = Field(description="How many tables fit, including any that are not listed.")


class SchemaResult(SearchResult):
    databases: tuple[DatabaseView, ...] = ()


def describe(databases: Sequence[Database], table: str) -> SchemaResult:
    inventory = take_inventory(databases)
    notes = [*inventory.failures, *inventory.problems[:_PROBLEMS]]
    if len(inventory.problems) > _PROBLEMS:
        notes.append(f"These are {_PROBLEMS} of {len(inventory.problems):,} things that could not be read.")
    found = list(inventory.tables)
    if table:
        containing = [each for each in found if table.casefold() in each.table.name.casefold()]
        found = inventory.best_matches(table) or containing
        if not found:
            return SchemaResult(notes=(no_such_table(table, inventory), *notes))
    width = max(_COLUMNS // (len(found) or 1), _FEWEST_COLUMNS)
    views, hits = [], []
    for database in inventory.databases:
        tables = [each.table for each in found if each.database is database]
        if tables or not table:
            views.append(view := _view(database, tables, width))
            hits.append(_hit(database, view, table))
            notes.extend(_cuts(view))
    return SchemaResult(hits=tuple(hits), notes=tuple(notes), databases=tuple(views))


def _view(database: Database, tables: Sequence[Table], width: int) -> DatabaseView:
    listed = [TableView(name=t.name, columns=t.columns[:width], column_count=len(t.columns)) for t in tables[:_TABLES]]
    return DatabaseView(name=database.name, dialect=database.dialect(), tables=tuple(listed), table_count=len(tables))


def _hit(database: Database, view: DatabaseView, wanted: str) -> Hit:
    count = _some_of(len(view.tables), view.table_count) or f"{view.table_count:,}"
    subject = f"Tables like {escaped(wanted)}" if wanted else "Tables"
    lines = [f"{subject} in {escaped(view.name)} ({DIALECT_NAMES[view.dialect]} SQL): {count}.", ""]
    for table in view.tables:
        columns = ", ".join(escaped(f"{column.name} {column.type}") for column in table.columns)
        cut = _some_of(len(table.columns), table.column_count)
        lines.append(f"- {escaped(table.name)}{cut and f' ({cut} columns)'}: {columns}")
    return hit_from(database, f"schema of {wanted}" if wanted else "schema", "\n".join(lines).strip())


def _cuts(view: DatabaseView) -> list[str]:
    cuts = [(_some_of(len(view.tables), view.table_count), f"tables in {view.name}")]
    cuts += [(_some_of(len(table.columns), table.column_count), f"columns of {table.name}") for table in view.tables]
    return [f"Listed {cut} {what}." for cut, what in cuts if cut]


def _some_of(listed: int, total: int) -> str:
    return f"{listed:,} of {total:,}" if listed < total else ""
