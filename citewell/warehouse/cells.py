"""Fetches rows up to the limits, as JSON values."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import groupby
from typing import Any, Protocol

from citewell.warehouse.values import MAX_CELL_CHARACTERS, Column, Request, Rows, Table

_BATCH = 200


class Cursor(Protocol):
    def fetchmany(self, size: int, /) -> Sequence[Sequence[Any]]: ...


def fetch(cursor: Cursor, columns: Iterable[str], request: Request) -> Rows:
    return bounded(_first_rows(cursor, request.max_rows + 1), columns, request.max_rows, request.max_characters)


def bounded(given: Iterable[Sequence[Any]], columns: Iterable[str], max_rows: int, max_characters: int) -> Rows:
    rows: list[tuple[Any, ...]] = []
    cuts: list[str] = []
    room, long_cells = max_characters, 0
    for fetched in given:
        if len(rows) == max_rows:
            cuts.append(f"Cut at the row limit of {len(rows):,}; the query gives more rows.")
            break
        cells = [_fitted(_json_value(value)) for value in fetched]
        row = tuple(cell for cell, _ in cells)
        room -= len(json.dumps(row))
        if room < 0:
            cuts.append(f"Cut at the size limit of {max_characters:,} characters; the query gives more rows.")
            break
        long_cells += sum(was_cut for _, was_cut in cells)
        rows.append(row)
    if long_cells:
        cuts.append(f"Values cut to {MAX_CELL_CHARACTERS:,} characters, each ending in '…': {long_cells:,}.")
    return Rows(tuple(columns), tuple(rows), tuple(cuts))


def tables_from(listing: Iterable[Sequence[Any]]) -> tuple[Table, ...]:
    """Tables from ordered rows of schema, table, column and type."""
    return tuple(
        Table(path, tuple(Column(*row[2:]) for row in rows))
        for path, rows in groupby(listing, key=lambda row: tuple(row[:2]))
    )


def _json_value(value: Any) -> Any:
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else str(Decimal(value))
        case Decimal():
            return _number_if_exact(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return f"-{-value}" if value < timedelta() else str(value)
        case bytes() | bytearray() | memoryview():
            return f"\\x{value[:MAX_CELL_CHARACTERS].hex()}"
        case Mapping():
            return {as_text(_json_value(key)): _json_value(item) for key, item in value.items()}
        case list() | tuple():
            return [_json_value(item) for item in value]
    return str(value)


def as_text(cell: Any) -> str:
    if cell is None:
        return "NULL"
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


def _first_rows(cursor: Cursor, count: int) -> Iterator[Sequence[Any]]:
    while count and (batch := cursor.fetchmany(min(count, _BATCH))):
        count -= len(batch)
        yield from batch


def _fitted(cell: Any) -> tuple[Any, bool]:
    if isinstance(cell, str | list | dict) and len(text := as_text(cell)) > MAX_CELL_CHARACTERS:
        return text[: MAX_CELL_CHARACTERS - 1] + "…", True
    return cell, False


def _number_if_exact(value: Decimal) -> int | float | str:
    """A float keeps about 15 digits. A decimal that needs more stays text, so that no digit changes."""
    if not value.is_finite() or not math.isfinite(value):
        return f"{value:f}"
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else f"{value:f}"
