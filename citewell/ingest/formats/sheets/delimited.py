"""Reads CSV and TSV files into tables, with their titles and footers as prose."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from citewell.ingest.formats import limits
from citewell.ingest.formats.atlassian import jira_csv
from citewell.ingest.formats.charsets import plain_text
from citewell.ingest.formats.composer import Composer, as_plain_text
from citewell.ingest.formats.sheets.grid import Row, typed
from citewell.ingest.formats.sheets.grid_blocks import Block, block_of, blocks_of
from citewell.ingest.formats.sheets.grid_groups import with_groups
from citewell.ingest.formats.sheets.grid_records import Record, Records
from citewell.ingest.formats.sheets.grid_regions import stacked
from citewell.ingest.formats.values import Converted, Original, Place, at_lines

_ROWS_BETWEEN_SIGNS_OF_LIFE = 10_000


def convert(original: Original) -> Iterator[Converted]:
    source = Records(plain_text(original.data))
    records = _within_limit(source, original)
    blocks = _blocks(records)
    at = next((row.number for block in blocks for row in block.header_rows or block.body), None)
    if at is not None and jira_csv.is_export(records[at].cells):
        source.require_closed_quotes()
        rows = [(record.first_line, record.cells) for record in records[at + 1 :] if any(record.cells)]
        yield from jira_csv.issues(records[at].cells, rows)
        return
    composer = Composer()
    for block in blocks:
        original.note_progress()
        _add_prose(composer, block.titles, records, source.separator)
        _add_table(composer, block, records)
        _add_prose(composer, block.footers, records, source.separator)
    yield composer.finish(notices=source.notices)


def _within_limit(source: Records, original: Original) -> list[Record]:
    records, filled = [], 0
    for record in source:
        records.append(record)
        filled += len(record.cells) - record.cells.count("")
        limits.CELLS.require(filled)
        if len(records) % _ROWS_BETWEEN_SIGNS_OF_LIFE == 0:
            original.note_progress()
    return records


def _blocks(records: Sequence[Record]) -> list[Block]:
    """A row's number is its position among the records."""
    cell_of = lru_cache(maxsize=10_000)(typed)
    rows = [
        Row(at, cells)
        for at, record in enumerate(records)
        if (cells := {column: cell_of(text) for column, text in enumerate(record.cells, 1) if text.strip()})
    ]
    if rows and all(len(row.cells) == 1 for row in rows):
        return [_one_column(rows)]
    is_wide = any(len(row.cells) > 2 for row in rows)
    blocks = []
    for region in stacked(rows, is_export=True):
        if is_wide and _is_preamble(region):
            blocks.append(Block(titles=region))
        else:
            blocks += [with_groups(block, {}) for block in blocks_of(region, {}, is_export=True)]
    return blocks


def _is_preamble(region: Sequence[Row]) -> bool:
    """Such as "Exported by, Ada": labels and values that stand apart from the table."""
    return all(len(row.cells) <= 2 for row in region) and not block_of(region, {}).header


def _one_column(rows: Sequence[Row]) -> Block:
    """The header is the last word before figures begin, or else the first line that does not stand apart."""
    top = rows[:10]
    start = next((at for at, row in enumerate(top[:-1]) if top[at + 1].number == row.number + 1), 0)
    if all(row.first.kind != "text" for row in rows[-5:][1:]):
        start = max(0, next((at for at, row in enumerate(top) if row.first.is_figure), start + 1) - 1)
    if rows[start].first.is_figure:
        return Block(rows[:start], body=rows[start:])
    header = {column: cell.text for column, cell in rows[start].cells.items()}
    return Block(rows[:start], rows[start : start + 1], header, rows[start + 1 :])


def _add_table(composer: Composer, block: Block, records: Sequence[Record]) -> None:
    placed = block.body or block.header_rows

    def place(first: int, last: int) -> Place:
        return _place(records[placed[first].number], records[placed[last].number])

    if not block.header and len(block.columns) == 2 and block.has_labels:
        pairs = (filter(None, (label.rstrip(": "), value)) for label, value in block.padded_body())
        composer.lines(["- " + " ".join(": ".join(pair).split()) for pair in pairs], place)
    elif placed:
        header = [block.header.get(column) or f"Column {column}" for column in block.columns]
        composer.table(header, block.padded_body(), place)


def _add_prose(composer: Composer, rows: Sequence[Row], records: Sequence[Record], separator: str) -> None:
    if rows:
        gap = " " if separator == "\t" else f"{separator} "
        lines = (gap.join(cell.text for cell in row.cells.values()) for row in rows)
        composer.prose(as_plain_text("\n\n".join(lines)), _place(records[rows[0].number], records[rows[-1].number]))


def _place(first: Record, last: Record) -> Place:
    return at_lines(first.first_line, last.last_line)
