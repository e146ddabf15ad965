"""A table with merged cells, as rows that can each be read alone beneath one header."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from citewell.ingest.formats import limits
from citewell.ingest.formats.office.text import Block
from citewell.ingest.formats.table_shapes import as_labelled_values, with_groups_in_rows

_LONGEST_REPEATED = 200
_MOST_HEADER_ROWS = 3
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)\W{0,3}\d[\d\W]*")  # a year may head a column


@dataclass(frozen=True)
class Cell:
    text: str = ""
    joins_left: bool = False
    joins_above: bool = False
    is_marked: bool = False  # by bold type or shading


def table_blocks(cells: Sequence[Sequence[Cell]], header_rows: int = 0, is_headed: bool = False) -> Iterator[Block]:
    """`header_rows` is how many the file marks as such. `is_headed` is whether its style sets off the first."""
    grid = [row for row in cells if any(cell.text for cell in row)]
    width = max(map(len, grid), default=0)
    limits.CELLS.require(width * len(grid))
    grid = [[*row, *[Cell()] * (width - len(row))] for row in grid]
    if len(grid) > 1 and width > 1 and all(cell.joins_left for cell in grid[0][1:]):
        yield Block("paragraph", grid.pop(0)[0].text)  # a caption across the top
        header_rows, is_headed = header_rows - 1, False
    if not grid:
        return
    depth = header_rows if 0 < header_rows < len(grid) else _header_depth(grid)
    depth = min(depth, _MOST_HEADER_ROWS)
    rows: list[list[str]] = []
    for row in grid:
        texts: list[str] = []
        for column, cell in enumerate(row):
            # A figure across two columns is not the figure of each, so only headers are repeated sideways.
            sideways = texts[-1] if cell.joins_left and texts and len(rows) < depth else ""
            repeated = rows[-1][column] if cell.joins_above and rows else sideways
            texts.append(cell.text or (repeated if len(repeated) <= _LONGEST_REPEATED else ""))
        rows.append(texts)
    header = [" ".join(dict.fromkeys(filter(None, levels))) for levels in zip(*rows[:depth], strict=True)]
    used = [column for column in range(width) if any(row[column].text or not row[column].joins_left for row in grid)]
    header, *body = ([row[column] for column in used] for row in (header, *rows[depth:]))
    marked = [[row[column].is_marked for column in used] for row in grid]
    is_headed = is_headed or header_rows > 0 or depth > 1
    if not is_headed and (items := as_labelled_values([header, *body], marked)):
        yield from (Block("item", item.removeprefix("- ")) for item in items)
    else:
        merged = [at for at, row in enumerate(grid[depth:]) if all(cell.joins_left for cell in row[1:])]
        yield Block("table", rows=[header, *with_groups_in_rows(body, merged if width > 1 else ())])


def _header_depth(grid: Sequence[Sequence[Cell]]) -> int:
    """A row belongs to the header if it divides a merged cell above it, and does not read as a row of data."""
    depth = 1
    while depth < min(len(grid) - 1, _MOST_HEADER_ROWS):
        upper, lower = grid[depth - 1], grid[depth]
        if not any(above.joins_left and below.text for above, below in zip(upper, lower, strict=True)):
            break
        is_corner_taken = depth > 1 or (upper[0].text and not upper[1].joins_left)
        if lower[0].text and (is_corner_taken or any(_FIGURE.fullmatch(cell.text) for cell in lower)):
            break
        depth += 1
    return depth
