"""Finds the header rows further down a table, each of which starts a new table with no empty row before it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from citewell.ingest.formats.sheets.grid import Cell, Row, reads_as_header

_PERIOD = re.compile(
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
    r"(?:[ '-]*\d{2,4})?|(?:q|h|fy|wk?|week) ?\d{1,4}(?:[ '/-]+\w{2,6})?",
    re.IGNORECASE,
)
_NAME = re.compile(r"[^\W\d][\w ()%/£$€.-]{0,29}")
_IN_PLACE_OF_A_FIGURE = re.compile(
    r"\b(?:tb[acd]|pending|unknown|missing|closed|cancell?ed|discontinued|free|nil|not?|out|see|on request)\b",
    re.IGNORECASE,
)
# In a long list of records, a row of words is more likely a spoilt record than a header.
_LONGEST_TYPED_TABLE = 50


def later_tables(header_rows: Sequence[Row], body: Sequence[Row]) -> Iterator[int]:
    """Where in `body` each starts, counting its title and the upper levels of its header."""
    header, start = list(header_rows), 0
    above: Row | None = None  # the latest row of data
    for at, (row, below) in enumerate(pairwise(body)):
        if above and _is_header(row, above, below, header, is_short=len(body) <= _LONGEST_TYPED_TABLE):
            first = at
            while first - 1 > start and body[first - 1] is not above:
                first -= 1
            yield first
            header, start, above = [level for level in body[first : at + 1] if len(level.cells) > 1], at, None
        elif not row.is_lone_text and (len(header) == 1 or _has_figures(row)):
            above = row


def _is_header(row: Row, above: Row, below: Row, header: Sequence[Row], is_short: bool) -> bool:
    if len(row.cells) < 2 or not reads_as_header(row, below):
        return False
    known = header[-1].cells
    repeated = [column for column, cell in row.cells.items() if column in known and known[column].text == cell.text]
    if len(repeated) == len(row.cells) == len(known):
        return True
    is_set_off = row.is_bold and not (above.is_bold or below.is_bold)
    is_named_alike = min(row.cells) in repeated and row.first.text not in (above.first.text, below.first.text)
    names = {
        column: cell for column, cell in row.cells.items() if column in above.cells and above.cells[column].is_figure
    }
    if not names or any(cell.kind == "unknown" for cell in names.values()):
        return is_set_off and is_named_alike
    if is_named_alike or (is_set_off and _has_figures(below)):
        return True
    if len({cell.text for cell in names.values()}) < max(2, len(names)) or not _has_figures(below):
        return False
    if not row.cells.keys() >= known.keys():
        return False
    return all(_could_replace(cell, known.get(column), above.cells[column], is_short) for column, cell in names.items())


def _could_replace(cell: Cell, name: Cell | None, value: Cell, is_short: bool) -> bool:
    """Whether the cell is more like its column's name than like a remark that stands in for a value."""
    if name is None:
        return False
    if cell.is_figure:
        return cell.kind == name.kind and (
            cell.kind != value.kind or len(cell.text) == len(name.text) != len(value.text)
        )
    if _PERIOD.fullmatch(cell.text):
        return value.kind != "date"
    is_written_alike = bool(_NAME.fullmatch(cell.text)) and cell.text[0].isupper() == name.text[0].isupper()
    return is_short and is_written_alike and not _IN_PLACE_OF_A_FIGURE.search(cell.text)


def _has_figures(row: Row) -> bool:
    return any(cell.is_figure for cell in row.cells.values())
