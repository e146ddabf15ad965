"""Tells a region's titles, header, body and footers apart."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from citewell.ingest.formats import limits
from citewell.ingest.formats.sheets.grid import Area, Cell, Position, Row, columns_of, reads_as_header
from citewell.ingest.formats.sheets.grid_headers import later_tables
from citewell.ingest.formats.table_shapes import as_labelled_values

Merges = Mapping[Position, Area]  # by top left cell

_MOST_HEADER_ROWS = 4
_MOST_PREAMBLE_ROWS = 20
_LONGEST_GROUP_NAME = 20
_LONGEST_FORM = 50
_FIELD_NAME = re.compile(r"[a-z][a-z0-9_]*")


@dataclass(frozen=True)
class Block:
    titles: Sequence[Row] = ()
    header_rows: Sequence[Row] = ()
    header: Mapping[int, str] = field(default_factory=dict)  # all levels of each column's name
    body: Sequence[Row] = ()
    footers: Sequence[Row] = ()
    name: str = ""  # of an Excel table

    @cached_property
    def columns(self) -> list[int]:
        return columns_of([*self.header_rows, *self.body])

    def padded_body(self) -> list[list[str]]:
        """Scattered cells can make a table far larger than they are, so its size is checked first."""
        limits.CHARACTERS.require(len(" | ") * len(self.body) * len(self.columns))
        return [[row.cells[column].text if column in row.cells else "" for column in self.columns] for row in self.body]

    @property
    def has_labels(self) -> bool:
        return 2 * sum(row.first.kind == "text" for row in self.body) > len(self.body)

    @property
    def rows(self) -> list[Row]:
        return [*self.titles, *self.header_rows, *self.body, *self.footers]


def blocks_of(region: Sequence[Row], merges: Merges, is_export: bool = False) -> Iterator[Block]:
    """One for each header in the region."""
    whole = block_of(region, merges, is_export)
    above = len(whole.titles) + len(whole.header_rows)
    starts = [above + at for at in later_tables(whole.header_rows, whole.body)] if whole.header else []
    if not starts:
        yield whole
        return
    for start, end in pairwise([0, *starts, len(region)]):
        yield block_of(region[start:end], merges, is_export, has_header=True)


def block_of(rows: Sequence[Row], merges: Merges, is_export: bool = False, has_header: bool = False) -> Block:
    """An export is expected to have a header, but two columns are often labels and values."""
    if all(row.is_lone_text for row in rows):
        return Block(footers=rows)
    end = _end_of_table(rows)
    start = _start_of_table(rows[:end], merges)
    table = rows[start:end]
    if start and rows[start - 1].number + 1 == table[0].number and len(columns_of(rows[start - 1 : end])) == 1:
        top = rows[start - 1 : start]
        return Block(rows[: start - 1], top, _names(top, {}), table, rows[end:])
    levels = _header_levels(table, merges, is_export, has_header)
    return Block(rows[:start], table[:levels], _names(table[:levels], merges), table[levels:], rows[end:])


def _end_of_table(rows: Sequence[Row]) -> int:
    """A single word right beneath the table is a row with empty cells, not a footer."""
    end = len(rows)
    while rows[end - 1].is_lone_text:
        end -= 1
    while end < len(rows) and rows[end].number == rows[end - 1].number + 1 and " " not in rows[end].first.text:
        end += 1
    return end


def _start_of_table(rows: Sequence[Row], merges: Merges) -> int:
    start = next(at for at, row in enumerate(rows) if not row.is_lone_text)
    # "Exported | 2026-03-01" above a wider header.
    for at in range(start, min(start + _MOST_PREAMBLE_ROWS, len(rows) - 1)):
        if len(rows[at].cells) > 2:
            is_preamble = not any(_is_spaced_out(row) for row in rows[start:at])
            if is_preamble and _tops_figures(rows[at], rows[at + 1]) and not _has_repeats(rows[at]):
                start = at
            break
    while start and _names_a_group(rows[start - 1], rows[start:], merges):
        start -= 1
    return start


def _names_a_group(row: Row, table: Sequence[Row], merges: Merges) -> bool:
    """Whether a lone text is the upper level of a header, as "Q1" is over "Plan" and "Actual"."""
    column, below = next(iter(row.cells)), table[0]
    if row.number + 1 != below.number or len(row.cells) > 1 or not reads_as_header(below, None):
        return False
    if not (area := merges.get((row.number, column))):
        return column > min(columns_of(table[:3])) and _has_repeats(below)
    if column > min(columns_of(table[:3])):
        return True
    is_all_figures = all(cell.is_figure for cell in table[-1].cells.values())
    return len(row.first.text) <= _LONGEST_GROUP_NAME and (area.right < max(below.cells) or is_all_figures)


def _header_levels(table: Sequence[Row], merges: Merges, is_export: bool, has_header: bool) -> int:
    first, below = table[0], table[1] if len(table) > 1 else None
    if not reads_as_header(first, below):
        return 0
    if below is None:
        return int(is_export)
    tops = range(1, min(_MOST_HEADER_ROWS, len(table) - 1))
    levels = 1 + max((at for at in tops if _is_lowest_level(table[:at], table[at], table[at + 1])), default=0)
    while levels in tops and _is_under_merges(table[levels - 1], table[levels], table[levels + 1], merges):
        levels += 1
    if levels > 1 or has_header:
        return levels
    if first.is_bold and not below.is_bold:
        return 1
    width = len(columns_of(table[:_LONGEST_FORM]))
    if width == 2:
        return int(not _is_form(table, is_export))
    return int(is_export or (2 * len(first.cells) >= width and not first.first.text.endswith(":")))


def _is_form(table: Sequence[Row], is_export: bool) -> bool:
    """Whether two columns hold labels and values from the first row on. In doubt they do: that says nothing false."""
    first, *body = top = table[:_LONGEST_FORM]
    if first.first.text.endswith(":") or (body[0].first.is_bold and not body[0].is_bold):
        return True
    if is_export and (len(table) > _LONGEST_FORM or _heads_records(first, body)):
        return False
    kinds = {cell.kind for row in body for cell in list(row.cells.values())[1:]} - {"unknown"}
    is_varied = not is_export if "text" in kinds else len(kinds) > 1
    if is_varied:
        return True
    columns = columns_of(top)
    return as_labelled_values([[row.cells.get(column, Cell("")).text for column in columns] for row in top]) is not None


def _heads_records(first: Row, body: Sequence[Row]) -> bool:
    """A form's labels are words, all different, and written like the first."""
    labels = [row.first.text for row in body]
    if first.first.text in labels:
        return False
    are_field_names = all(_FIELD_NAME.fullmatch(cell.text) for cell in first.cells.values())
    return (
        len(set(labels)) < len(labels)
        or all(any(map(str.isdigit, label)) for label in labels)
        or (are_field_names and not any(map(_FIELD_NAME.fullmatch, labels)))
    )


def _is_lowest_level(uppers: Sequence[Row], row: Row, below: Row) -> bool:
    """Whether the row names more columns than each row above it, and figures follow."""
    return (
        row.number == uppers[0].number + len(uppers)
        and _tops_figures(row, below)
        and all(reads_as_header(upper, below) for upper in uppers)
        and max(len(upper.cells) for upper in uppers)
        <= (len(row.cells) - 1 if _has_repeats(row) else len(row.cells) / 2)
    )


def _is_under_merges(upper: Row, row: Row, below: Row, merges: Merges) -> bool:
    if row.number != upper.number + 1 or not reads_as_header(row, below):
        return False
    areas = [area for column in upper.cells if (area := merges.get((upper.number, column)))]
    return any(
        area.bottom > upper.number or sum(area.left <= column <= area.right for column in row.cells) > 1
        for area in areas
    )


def _names(levels: Sequence[Row], merges: Merges) -> dict[int, str]:
    parts: dict[int, list[str]] = {column: [] for column in columns_of(levels)}
    for row in levels:
        # A name may cover the columns up to the next one without being merged.
        has_merges = any((row.number, column) in merges for column in row.cells)
        is_spread = row is not levels[-1] and not has_merges and (_is_spaced_out(row) or _has_repeats(levels[-1]))
        cell, reach = Cell(""), 0
        for column, names in parts.items():
            if column in row.cells:
                area = merges.get((row.number, column))
                cell, reach = row.cells[column], area.right if area else max(parts) if is_spread else column
            if column <= reach and names[-1:] != [cell.text]:
                names.append(cell.text)
    return {column: " ".join(" ".join(names).split()) for column, names in parts.items()}


def _tops_figures(row: Row, below: Row) -> bool:
    return reads_as_header(row, below) and any(cell.is_figure for cell in below.cells.values())


def _is_spaced_out(row: Row) -> bool:
    return max(row.cells) - min(row.cells) >= len(row.cells)


def _has_repeats(row: Row) -> bool:
    return len({cell.text for cell in row.cells.values()}) < len(row.cells)
