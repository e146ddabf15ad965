"""The filled cells of a sheet or a delimited file, and what kind of value each holds."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

Kind = Literal["text", "number", "percent", "date", "truth", "unknown"]
Position = tuple[int, int]  # row and column, from 1

_FIGURE = re.compile(
    r"(?P<date>(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d|\d\d?[-/. ](?:\d\d?|[a-z]{3})[-/. ]\d{2,4})"
    r"(?:[ T]\d[\d:.+Z -]*)?)"
    r"|(?P<percent>[-+−]?[\d.,]+ ?%)"
    r"|(?P<number>[-+−(]?[$£€¥]? ?-?[.,]?\d[\d.,'’\s]*(?:e[-+]?\d+)?[$£€¥]?[-)]?)"
    r"|(?P<truth>true|false)"
    r"|(?P<unknown>[-–—?]|n/?a|nan|null|none|\\N|#[a-z/0]+[!?]?)",
    re.IGNORECASE,
)
_KINDS: Mapping[str | None, Kind] = {kind: kind for kind in ("date", "percent", "number", "truth", "unknown")}
_YEAR = re.compile(r"(?:19|20)\d\d")
_LONGEST_FIGURE = 40


class Cell(NamedTuple):
    text: str
    kind: Kind = "text"
    is_bold: bool = False

    @property
    def is_figure(self) -> bool:
        return self.kind not in ("text", "unknown")


class Row(NamedTuple):
    number: int
    cells: Mapping[int, Cell]  # by column, from left to right; never empty

    @property
    def first(self) -> Cell:
        return next(iter(self.cells.values()))

    @property
    def is_lone_text(self) -> bool:
        return len(self.cells) == 1 and self.first.kind == "text"

    @property
    def is_bold(self) -> bool:
        return all(cell.is_bold for cell in self.cells.values())


class Area(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int


def typed(text: str, is_bold: bool = False) -> Cell:
    """A cell that was saved as text, which may still spell a figure."""
    text = text.strip()
    match = _FIGURE.fullmatch(text) if len(text) <= _LONGEST_FIGURE else None
    return Cell(text, _KINDS[match.lastgroup] if match else "text", is_bold)


def rows_of(cells: Mapping[Position, Cell]) -> list[Row]:
    return [
        Row(number, {position[1]: cells[position] for position in positions})
        for number, positions in groupby(sorted(cells), key=lambda position: position[0])
    ]


def positions_within(positions: Iterable[Position], areas: Sequence[Area]) -> Iterator[list[Position]]:
    """For each area. The work depends on what is filled, however large an area claims to be."""
    ordered = sorted(positions) if areas else []
    for area in areas:
        nearby = ordered[bisect_left(ordered, (area.top, area.left)) : bisect_right(ordered, (area.bottom, area.right))]
        yield [position for position in nearby if area.left <= position[1] <= area.right]


def columns_of(rows: Iterable[Row]) -> list[int]:
    return sorted({column for row in rows for column in row.cells})


def reads_as_header(row: Row, below: Row | None) -> bool:
    """Whether the row could name columns: with words, or with periods such as 2024, 2025, 2026."""
    figures = {column: cell for column, cell in row.cells.items() if cell.is_figure}
    if not figures:
        return True
    beneath = below.cells if below else {}
    texts = [cell.text for cell in figures.values()]
    if len(texts) > 1 and all(map(_YEAR.fullmatch, texts)):
        is_series = all(abs(int(later) - int(earlier)) <= 1 for earlier, later in pairwise(texts))
        return is_series and not all(_YEAR.fullmatch(beneath.get(column, Cell("")).text) for column in figures)
    if len(texts) > 1 and all(cell.kind == "date" for cell in figures.values()):
        kinds = {beneath[column].kind for column in figures if column in beneath}
        return bool(kinds) and "date" not in kinds
    if row.first.is_figure:
        return False
    words = (column for column, cell in row.cells.items() if cell.kind == "text")
    return sum(column in beneath and beneath[column].is_figure for column in words) >= len(figures)
