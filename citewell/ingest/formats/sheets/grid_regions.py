"""Cuts a grid at the empty rows and columns that separate tables, but not at those that only space one out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from citewell.ingest.formats.sheets.grid import Cell, Kind, Row, columns_of, reads_as_header

# Two tables are unlikely to fill exactly the same rows for longer than this.
_ROWS_ALIKE_BY_CHANCE = 6


def regions(rows: Sequence[Row], depth: int = 2) -> Iterator[Sequence[Row]]:
    for side in _side_by_side(rows):
        stack = list(stacked(side))
        for region in stack:
            yield from regions(region, depth - 1) if depth and len(stack) > 1 else [region]


def stacked(rows: Sequence[Row], is_export: bool = False) -> Iterator[Sequence[Row]]:
    """Each table with the titles above it. In an export, only a new header starts a new table."""
    table: list[Row] = []
    kinds: dict[int, Kind | None] = {}
    waiting: list[Row] = []  # lone texts: the next table's titles, or captions within this one
    for band in _bands(rows):
        captions = next((at for at, row in enumerate(band) if not row.is_lone_text), len(band))
        waiting += band[:captions]
        if not (body := band[captions:]):
            continue
        is_apart = bool(waiting) or (bool(table) and body[0].number - table[-1].number > 2)
        if table and (_has_new_header(body, kinds, is_apart, is_export) or not (is_export or _fits(body, kinds))):
            yield table
            table, kinds = [], {}
        is_first = not table
        table += [*waiting, *body]
        waiting = []
        _note_kinds(body, kinds, has_header=is_first and reads_as_header(body[0], None))
    if table or waiting:
        yield table + waiting


def _bands(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    start = 0
    for at in range(1, len(rows) + 1):
        if at == len(rows) or rows[at].number > rows[at - 1].number + 1:
            yield rows[start:at]
            start = at


def _note_kinds(body: Sequence[Row], kinds: dict[int, Kind | None], has_header: bool) -> None:
    for row in body[:1] if has_header else ():
        kinds.update(dict.fromkeys(row.cells))
    for row in body[has_header:]:
        for column, cell in row.cells.items():
            kinds[column] = kinds.get(column) if cell.kind == "unknown" else cell.kind


def _has_new_header(body: Sequence[Row], kinds: dict[int, Kind | None], is_apart: bool, is_export: bool) -> bool:
    row, below = body[0], body[1] if len(body) > 1 else None
    if len(row.cells) < 2 or not reads_as_header(row, below):
        return False
    if any(cell.is_figure for cell in row.cells.values()):
        return True
    above_figures = (
        kinds.get(column) not in (None, "text") for column, cell in row.cells.items() if cell.kind == "text"
    )
    if any(above_figures):
        return below is not None or not is_export
    if below is None:
        return False
    if len(kinds) <= 2 < len(row.cells):
        return True
    if not any(kinds.values()):  # only a header so far
        return False
    gains_figures = any(cell.is_figure and kinds.get(column, "text") == "text" for column, cell in below.cells.items())
    return gains_figures or (row.is_bold and not below.is_bold) or (is_apart and not is_export)


def _fits(body: Sequence[Row], kinds: dict[int, Kind | None]) -> bool:
    """Whether these rows hold what the table's columns hold, since a wrong header would state false facts."""
    if len(columns_of(body)) <= 2 < len(kinds):
        return False
    cells = [(column, cell) for row in body[:3] for column, cell in row.cells.items()]
    agreeing = sum(
        column in kinds and (kinds[column] in (None, cell.kind) or cell.kind == "unknown") for column, cell in cells
    )
    return agreeing >= 0.75 * len(cells)


def _side_by_side(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    columns: defaultdict[int, dict[int, Cell]] = defaultdict(dict)
    for row in rows:
        for column, cell in row.cells.items():
            columns[column][row.number] = cell
    strips: list[list[int]] = []
    for column in sorted(columns):
        if strips and column == strips[-1][-1] + 1:
            strips[-1].append(column)
        else:
            strips.append([column])
    side_of: dict[int, int] = {}
    side, filled, width, headers = 0, set[int](), 0, set[str]()
    for strip in strips:
        own_rows = {number for column in strip for number in columns[column]}
        own_headers = {next(iter(columns[column].values())).text for column in strip}
        is_same_table = own_rows == filled and len(filled) > _ROWS_ALIKE_BY_CHANCE and not own_headers & headers
        has_labels = len(strip) > 1 and width > 1 and _holds_labels(columns[strip[0]])
        if width and (own_rows.isdisjoint(filled) or (has_labels and not is_same_table)):
            side, filled, width, headers = side + 1, set(), 0, set()
        filled |= own_rows
        headers |= own_headers
        width += len(strip)
        side_of.update(dict.fromkeys(strip, side))
    if not side:
        yield rows
        return
    sides: defaultdict[int, defaultdict[int, dict[int, Cell]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        for column, cell in row.cells.items():
            sides[side_of[column]][row.number][column] = cell
    for _, found in sorted(sides.items()):
        yield [Row(number, cells) for number, cells in found.items()]


def _holds_labels(column: dict[int, Cell]) -> bool:
    kinds = Counter(cell.kind for cell in islice(column.values(), len(column) > 1, 50))
    return 2 * (kinds["text"] + kinds["date"]) > kinds.total()
