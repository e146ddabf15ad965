"""What a database said, as evidence."""

from collections.abc import Sequence
from datetime import date
from typing import Protocol

from citewell.core.document import sha256
from citewell.core.evidence import Hit, evidence_id
from citewell.core.fences import fenced
from citewell.warehouse.cells import as_text
from citewell.warehouse.markdown import table
from citewell.warehouse.values import Rows

SOURCE = "live-sql"
_QUOTED_ROWS = 50
_QUOTED_CHARACTERS = 12_000


class Queried(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def uri(self) -> str: ...


def hit_from(database: Queried, locator: str, text: str) -> Hit:
    today, uri = date.today().isoformat(), database.uri
    return Hit(
        id=evidence_id(uri, today, locator, text),
        source=SOURCE,
        document_id=uri,
        uri=uri,
        title=f"Database {database.name}",
        locator=locator,
        text=text,
        version=today,
        updated=today,
        score=1.0,
    )


def query_hit(database: Queried, sql: str, result: Rows) -> Hit:
    rows = [[as_text(cell) for cell in row] for row in result.rows[:_QUOTED_ROWS]]
    while len(rows) > 1 and len(table(result.columns, rows)) > _QUOTED_CHARACTERS:
        rows = rows[: len(rows) // 2]
    remarks = " ".join([*_row_count(rows, result), *result.cuts])
    text = "\n\n".join(filter(None, (table(result.columns, rows), remarks, fenced(sql.strip(), "sql"))))
    return hit_from(database, f"query {sha256(sql)[:8]}", text)


def _row_count(shown: Sequence[object], result: Rows) -> list[str]:
    if len(shown) < len(result.rows):
        return [f"The table shows {len(shown)} of {len(result.rows):,} rows fetched."]
    return [] if result.rows or result.truncated else ["The query gives no rows."]
