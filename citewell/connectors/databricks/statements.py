"""One read-only query on a SQL warehouse, as the user."""

import json
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from citewell.connectors.databricks.settings import DatabricksSettings
from citewell.connectors.databricks.site import WorkspaceSite
from citewell.connectors.databricks.tables import records, text
from citewell.connectors.errors import SourceError
from citewell.connectors.http import Caller
from citewell.connectors.paging import rows_of
from citewell.connectors.paths import path
from citewell.connectors.site import Site
from citewell.core.errors import one_line
from citewell.core.json_values import object_at
from citewell.warehouse.cells import bounded
from citewell.warehouse.values import QueryError, RefusedError, Rows

_API = "/api/2.0/sql/statements"
_MOST_ROWS = 1000
_MOST_BYTES = 4 * 2**20
_SHORTEST_WAIT, _LONGEST_WAIT = 5, 50  # what the service accepts
_SECONDS_TO_REPLY = 10
_READERS: Mapping[str, Callable[[str], Any]] = {
    **dict.fromkeys(("BYTE", "SHORT", "INT", "LONG"), int),
    **dict.fromkeys(("FLOAT", "DOUBLE"), float),
    **dict.fromkeys(("ARRAY", "MAP", "STRUCT", "BOOLEAN"), json.loads),
    "DECIMAL": Decimal,
}


@dataclass(frozen=True)
class SqlWarehouse:
    name: str
    settings: DatabricksSettings

    @property
    def uri(self) -> str:
        return f"{self.settings.url}/sql/warehouses/{self.settings.warehouse_id}"

    def check(self, sql: str) -> None:
        """The service has no read-only mode, so this and the user's grants are all that keep a query to reading."""
        from citewell.warehouse.guard import check_databricks

        named, chosen = check_databricks(sql), self.settings.catalogs
        if chosen and (others := [catalog for catalog in named if catalog not in chosen]):
            raise RefusedError(f"Refused: {one_line(others[0], 80)} is not among the catalogs {', '.join(chosen)}.")

    async def query(self, caller: Caller, sql: str, max_characters: int) -> Rows:
        """The service itself cancels it when the time is up, so it ends even if this process does."""
        seconds = min(max(math.ceil(self.settings.timeout_seconds), _SHORTEST_WAIT), _LONGEST_WAIT)
        body = {
            "warehouse_id": self.settings.warehouse_id,
            "statement": sql,
            "row_limit": _MOST_ROWS + 1,
            "byte_limit": _MOST_BYTES,
            "wait_timeout": f"{seconds}s",
            "on_wait_timeout": "CANCEL",
            "disposition": "INLINE",
            "format": "JSON_ARRAY",
            **({"catalog": self.settings.catalogs[0]} if self.settings.catalogs else {}),
        }
        async with Caller(caller.credential, caller.patience, seconds + _SECONDS_TO_REPLY) as waiting:
            site = WorkspaceSite(self.settings.url, waiting)
            reply = (await site.send("POST", _API, body=body, is_repeatable=False)).json
            await _require_success(site, reply, seconds)
            return await _rows(site, reply, max_characters)


async def _require_success(site: Site, reply: Any, seconds: int) -> None:
    """A query that failed comes with HTTP 200 too."""
    status = object_at(reply, "status")
    if not (state := text(status, "state")):
        raise site.unexpected("the query's state")
    if state in ("PENDING", "RUNNING") and (key := text(reply, "statement_id")):
        with suppress(SourceError):  # it was already told to cancel it
            await site.post(_API + path("/{}/cancel", key), {})
    if state in ("PENDING", "RUNNING", "CANCELED"):
        raise QueryError(
            f"The query was cancelled, as it did not finish in {seconds} seconds. "
            "Narrow it, or try again if the warehouse was starting."
        )
    if state != "SUCCEEDED":
        raise QueryError(f"The query failed: {one_line(text(status.get('error'), 'message') or state, 500)}")


async def _rows(site: Site, reply: dict[str, Any], max_characters: int) -> Rows:
    manifest = object_at(reply, "manifest")
    if not (columns := records(manifest.get("schema"), "columns")):
        raise site.unexpected("the query's columns")
    chunk, rows, followed = reply.get("result") or {}, list[Any](), set[str]()
    while True:
        rows += rows_of(site, chunk, "data_array", may_be_absent=True)
        if not (link := text(chunk, "next_chunk_internal_link")) or link in followed or len(rows) > _MOST_ROWS:
            break
        followed.add(link)
        chunk = await site.get(link)
    total = manifest.get("total_row_count")
    is_short = bool(link) or (isinstance(total, int) and len(rows) < total)
    is_ragged = any(not isinstance(row, list) or len(row) != len(columns) for row in rows)
    if is_ragged or (is_short and len(rows) <= _MOST_ROWS):
        raise site.unexpected("all of the query's rows")
    kinds = [text(column, "type_name") for column in columns]
    typed = (list(map(_value, row, kinds)) for row in rows)
    result = bounded(typed, (text(column, "name") for column in columns), _MOST_ROWS, max_characters)
    if manifest.get("truncated") and len(result.rows) == len(rows):
        return Rows(result.columns, result.rows, (*result.cuts, "Cut by Databricks; the query gives more rows."))
    return result


def _value(cell: Any, kind: str) -> Any:
    """Every cell comes as text."""
    try:
        return _READERS[kind](cell) if isinstance(cell, str) and kind in _READERS else cell
    except (ValueError, ArithmeticError, RecursionError):
        return cell
