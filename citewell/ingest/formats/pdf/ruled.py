"""Finds the tables whose cells are drawn with lines."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from citewell.ingest.formats.pdf.shapes import Box, Span, Table, Text, around, covered, is_figure, lines_of, phrases_of

_SNAP = 3.0  # lines this near are one line
_MOST_CROSSINGS = 500_000  # more is graph paper or a map
_TALLEST_CELL = 30  # lines; a taller one is a frame around prose
_TALLEST_LABEL = 3
_DOTS = re.compile(r"\.{2,}")
_ENDS_IN_FIGURE = re.compile(r"\d[%).]{0,2}$")


@dataclass(frozen=True)
class _Rule:
    at: float
    start: float
    end: float


@dataclass(frozen=True)
class _Cell:
    """The positions of its four sides among the grid's lines."""

    top: int
    left: int
    bottom: int
    right: int


_Row = dict[_Cell, list[Text]]


def ruled_tables(rules: Sequence[Box], words: Sequence[Text]) -> tuple[list[Table], set[int]]:
    """The tables, and the `order` of each word in them."""
    across = _merged([_Rule(rule.centre[1], rule.left, rule.right) for rule in rules if rule.width > rule.height])
    down = _merged([_Rule(rule.centre[0], rule.top, rule.bottom) for rule in rules if rule.width <= rule.height])
    tables: list[Table] = []
    taken: set[int] = set()
    if len(across) * len(down) <= _MOST_CROSSINGS:
        for grid in sorted(_grids(across, down), key=lambda grid: grid.box.width * grid.box.height):
            if any(grid.box.holds(table) for table in tables):
                continue  # a frame around a table
            for rows in _runs(grid.rows([word for word in words if word.order not in taken and grid.box.holds(word)])):
                if table := _table(rows, grid):
                    tables.append(table)
                    taken.update(word.order for row in rows for held in row.values() for word in held)
    return tables, taken


class _Grid:
    def __init__(self, across: Sequence[_Rule], down: Sequence[_Rule]) -> None:
        left, right = min(rule.start for rule in across), max(rule.end for rule in across)
        top, bottom = min(rule.start for rule in down), max(rule.end for rule in down)
        self.box = Box(left, top, right, bottom)
        self.ys, self._across = _positions(across, top, bottom)
        self.xs, self._down = _positions(down, left, right)

    def rows(self, words: Sequence[Text]) -> list[_Row]:
        cells: _Row = defaultdict(list)
        for word in words:
            x, y = word.centre
            (top, bottom), (left, right) = _sides(self.ys, self._across, y, x), _sides(self.xs, self._down, x, y)
            cells[_Cell(top, left, bottom, right)].append(word)
        rows: dict[int, _Row] = defaultdict(dict)
        for cell, held in cells.items():
            rows[cell.top] |= self._parted(cell, held) if cell.right - cell.left > 1 else {cell: held}
        return [rows[top] for top in sorted(rows)]

    def _parted(self, cell: _Cell, words: list[Text]) -> _Row:
        """A shaded row may keep to the columns without drawing the lines between them."""
        parts: _Row = defaultdict(list)
        for word in words:
            left = min(max(bisect_right(self.xs, word.centre[0]) - 1, cell.left), cell.right - 1)
            parts[replace(cell, left=left, right=left + 1)].append(word)
        inner = self.xs[cell.left + 1 : cell.right]
        is_crossed = any(phrase.left + 1 < x < phrase.right - 1 for phrase in phrases_of(words) for x in inner)
        return {cell: words} if is_crossed or len(parts) < 2 else parts


def _merged(rules: list[_Rule]) -> list[_Rule]:
    """Pieces of one line become one rule."""
    levels: list[list[_Rule]] = []
    for rule in sorted(rules, key=lambda rule: rule.at):
        if not levels or rule.at - levels[-1][0].at > _SNAP:
            levels.append([])
        levels[-1].append(rule)
    return [
        _Rule(level[0].at, start, end)
        for level in levels
        for start, end in covered((Box(rule.start, 0, rule.end, 0) for rule in level), _SNAP)
        if end - start > 2 * _SNAP
    ]


def _grids(across: list[_Rule], down: list[_Rule]) -> Iterator[_Grid]:
    """Each set of rules that touch one another."""
    heights = [rule.at for rule in across]
    touching: dict[int, list[int]] = defaultdict(list)
    for position, rule in enumerate(down, len(across)):
        for other in range(bisect_left(heights, rule.start - _SNAP), bisect_right(heights, rule.end + _SNAP)):
            if across[other].start - _SNAP <= rule.at <= across[other].end + _SNAP:
                touching[position].append(other)
                touching[other].append(position)
    while touching:
        members, waiting = set(), [next(iter(touching))]
        while waiting:
            members.add(member := waiting.pop())
            waiting += touching.pop(member, [])
        upright = [down[member - len(across)] for member in members if member >= len(across)]
        grid = _Grid([across[member] for member in members if member < len(across)], upright)
        if len(grid.xs) > 2:
            yield grid


def _positions(rules: Sequence[_Rule], low: float, high: float) -> tuple[list[float], dict[float, list[_Rule]]]:
    """Where the rules lie. A table's outer sides need not be drawn."""
    at: dict[float, list[_Rule]] = defaultdict(list)
    for rule in rules:
        at[rule.at].append(rule)
    return sorted({*at, *(edge for edge in (low, high) if not min(at) - _SNAP <= edge <= max(at) + _SNAP)}), at


def _sides(positions: list[float], rules: dict[float, list[_Rule]], at: float, along: float) -> tuple[int, int]:
    """The nearest lines on each side that are really drawn beside this point."""

    def is_drawn(position: int) -> bool:
        return any(rule.start <= along <= rule.end for rule in rules[positions[position]])

    last = len(positions) - 1
    after = min(max(bisect_right(positions, at), 1), last)
    return next(filter(is_drawn, range(after - 1, 0, -1)), 0), next(filter(is_drawn, range(after, last)), last)


def _runs(rows: list[_Row]) -> Iterator[list[_Row]]:
    """Titles, notes and prose that share the table's frame are left to be read as text."""

    def is_prose(row: _Row) -> bool:
        return len(row) == 1 and any(c.right - c.left > 1 and len(lines_of(row[c])) > _TALLEST_LABEL for c in row)

    def is_caption(row: _Row) -> bool:
        return len(row) == 1 and all(cell.left == 0 and cell.right > 1 for cell in row)

    for is_left_out, group in groupby(rows, is_prose):
        run = list(group)
        kept = [position for position, row in enumerate(run) if not is_caption(row)]
        if kept and not is_left_out:
            yield run[kept[0] : kept[-1] + 1]


def _table(rows: list[_Row], grid: _Grid) -> Table | None:
    cells = {cell: held for row in rows for cell, held in row.items()}
    starts = sorted({cell.left for cell in cells})
    if len(starts) < 2 or not _is_tabular(rows, len(starts)):
        return None
    lined = [{cell: _lines(held) for cell, held in row.items()} for row in rows]
    texts: list[list[tuple[str, ...]]] = []
    above: dict[_Cell, list[Text]] = {}
    for row in lined:
        top = next(iter(row)).top
        above = {cell: lines for cell, lines in above.items() if cell.bottom > top} | row  # a tall cell is repeated
        by_start = {cell.left: lines for cell, lines in above.items()}
        texts += _records([by_start.get(start, []) for start in starts], is_whole_body=len(rows) <= 2)
    tallest = max(len(cell) for row in texts for cell in row)
    if tallest > (_TALLEST_CELL if len(texts) > 1 else _TALLEST_LABEL):
        return None
    if len(texts) > 2 and (header := _two_level_header(lined[0], texts[1], starts)):
        texts[:2] = [header]
    words = [word for held in cells.values() for word in held]
    edges = [grid.xs[side] for side in (*starts, max(cell.right for cell in cells))]
    columns: tuple[Span, ...] = tuple(pairwise(edges))
    is_bold = all(word.is_bold for held in rows[0].values() for word in held)
    return Table(*around(words), tuple(map(tuple, texts)), columns, min(word.order for word in words), is_bold)


def _lines(words: list[Text]) -> list[Text]:
    """Without the dots that lead the eye to the next cell."""
    return lines_of([word for word in words if not _DOTS.fullmatch(word.text)] or words)


def _is_tabular(rows: list[_Row], width: int) -> bool:
    """A chart's grid is mostly empty, and a frame's boxes hold columns of their own."""
    cells = [held for row in rows for held in row.values()]
    if len(cells) < 0.25 * len(rows) * width or 3 * sum(len(row) > 1 for row in rows) < len(rows):
        return False
    parted = sum(len(held) for held in cells if len(held) > 3 and len(covered(held, 1.5 * held[0].size)) > 2)
    return parted < 0.4 * sum(map(len, cells))


def _records(cells: list[list[Text]], is_whole_body: bool) -> list[list[tuple[str, ...]]]:
    """Several records may share a ruled row, each on a line of its own."""
    keys, *others = [lines for lines in cells if lines]
    stacked = [lines for lines in others if len(lines) > 1]
    figures = [lines for lines in stacked if all(is_figure(line.text) for line in lines)]
    amounts = [lines for lines in stacked if all(_ENDS_IN_FIGURE.search(line.text) for line in lines)]
    is_even = is_whole_body and len(keys) > 3 and all(len(lines) == len(keys) for lines in cells)
    is_listed = figures or len(amounts) > 1 or (is_even and all(len(key.text.split()) < 4 for key in keys))
    if len(keys) < 2 or not is_listed:
        return [[tuple(line.text for line in lines) for lines in cells]]
    valued = {
        round(line.bottom) + slack for lines in figures + amounts or others for line in lines for slack in (-1, 0, 1)
    }
    tops = [keys[0].top] + [key.top for key in keys[1:] if round(key.bottom) in valued or key.text[0].isupper()]
    records: list[list[tuple[str, ...]]] = [[()] * len(cells) for _ in tops]
    for column, lines in enumerate(cells):
        for line in lines:
            records[max(bisect_right(tops, line.bottom) - 1, 0)][column] += (line.text,)
    return records


def _two_level_header(first: _Row, second: list[tuple[str, ...]], starts: list[int]) -> list[tuple[str, ...]] | None:
    """With "Q1" over "Plan" and "Actual", the columns are "Q1 Plan" and "Q1 Actual"."""
    over = [next((cell for cell in first if cell.left <= start < cell.right), None) for start in starts]
    shared = [below for cell, below in zip(over, second, strict=True) if cell and over.count(cell) > 1]
    if len(shared) < 2 or not all(shared) or any(is_figure(below[0]) and len(below[0]) != 4 for below in shared):
        return None
    upper = [tuple(line.text for line in first[cell]) if cell else () for cell in over]
    return [name if name == below else name + below for name, below in zip(upper, second, strict=True)]
