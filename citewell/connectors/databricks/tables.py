"""A table as Unity Catalog describes it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from citewell.connectors.site import Site
from citewell.core.document import sha256
from citewell.core.json_values import at, items_at


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    comment: str
    is_masked: bool
    is_partition: bool


@dataclass(frozen=True)
class Table:
    id: str
    catalog: str
    schema: str
    name: str
    kind: str  # such as MANAGED or VIEW
    owner: str
    comment: str
    columns: tuple[Column, ...]
    has_row_filter: bool
    definition: str  # of a view
    updated_at: int  # in milliseconds
    # The tables that a view reads. None if the reply does not say, as no list does.
    reads: tuple[str, ...] | None = field(repr=False)

    @property
    def full_name(self) -> str:
        return f"{self.catalog}.{self.schema}.{self.name}"

    @property
    def digest(self) -> str:
        return sha256(repr(self))[:16]

    @property
    def updated(self) -> str | None:
        try:
            return datetime.fromtimestamp(self.updated_at / 1000, UTC).date().isoformat() if self.updated_at else None
        except (OverflowError, ValueError, OSError):
            return None


def table_of(site: Site, row: Any) -> Table:
    catalog, schema, name = (text(row, key) for key in ("catalog_name", "schema_name", "name"))
    if not (catalog and schema and name):
        raise site.unexpected("a table's name")
    columns = sorted(records(row, "columns"), key=lambda column: _number(column, "position"))
    return Table(
        id=text(row, "table_id") or f"{catalog}.{schema}.{name}",
        catalog=catalog,
        schema=schema,
        name=name,
        kind=text(row, "table_type"),
        owner=text(row, "owner"),
        comment=text(row, "comment"),
        columns=tuple(_column(column) for column in columns if text(column, "name")),
        has_row_filter=bool(row.get("row_filter")),
        definition=text(row, "view_definition"),
        updated_at=_number(row, "updated_at"),
        reads=_reads(row.get("view_dependencies")),
    )


def text(record: Any, key: str) -> str:
    return value.strip() if isinstance(value := at(record, key), str) else ""


def records(record: Any, key: str) -> list[dict[str, Any]]:
    return [each for each in items_at(record, key) if isinstance(each, dict)]


def _number(record: dict[str, Any], key: str) -> int:
    return value if isinstance(value := record.get(key), int) else 0


def _column(row: dict[str, Any]) -> Column:
    kind = text(row, "type_text") or text(row, "type_name").lower()
    is_partition = row.get("partition_index") is not None
    return Column(text(row, "name"), kind, text(row, "comment"), bool(row.get("mask")), is_partition)


def _reads(stated: Any) -> tuple[str, ...] | None:
    """Only an empty list means that it reads nothing; an absent one means that it is not told."""
    if not isinstance(at(stated, "dependencies"), list):
        return None
    names = (text(each.get("table"), "table_full_name").lower() for each in records(stated, "dependencies"))
    return tuple(sorted(set(filter(None, names))))
