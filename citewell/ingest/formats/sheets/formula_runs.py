"""Finds the runs of cells that one formula was filled into, and the cells that interrupt them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from citewell.ingest.formats.sheets.formula_text import Pattern
from citewell.ingest.formats.sheets.grid import Position, positions_within
from citewell.ingest.formats.sheets.sheet import Sheet

DOWN, _ACROSS = (1, 0), (0, 1)
_SHORTEST_RUN = 3
_LONGEST_INTERRUPTION = 5
_MOST_EXCEPTIONS = 6


class Run(NamedTuple):
    cells: Sequence[Position]  # a formula that stands alone is a run of one
    step: Position = DOWN
    exceptions: Sequence[Position] = ()  # filled cells between them that hold something else


class Runs:
    def __init__(self, sheet: Sheet, is_header: Callable[[Position], bool]) -> None:
        self._sheet, self._is_header = sheet, is_header
        numbers: dict[tuple[Pattern, Position | None], int] = {}
        self._patterns = {
            position: numbers.setdefault(
                (Pattern.of(formula.text, position), position if formula.result_area else None), len(numbers)
            )
            for position, formula in sorted(sheet.formulas.items())
        }
        areas = [formula.result_area for formula in sheet.formulas.values() if formula.result_area]
        self._results = {position for within in positions_within(sheet.cells, areas) for position in within}
        self.all = sorted(self._folded(), key=lambda run: run.cells[0])

    def typed_over(self) -> dict[Position, Position]:
        """Cells that hold a value where the pattern has a formula, each with a neighbour that has the formula."""
        found = {}
        for position, pattern in self._patterns.items():
            for step in (DOWN, _ACROSS):
                gap = self._typed_after(position, step)
                resumed = _moved(position, step, len(gap) + 1)
                if gap and self._patterns.get(resumed) == pattern:
                    outer = (_moved(position, step, -1), _moved(resumed, step, 1))
                    if pattern in map(self._patterns.get, outer):  # else formulas and values merely alternate
                        found.update(dict.fromkeys(gap, position))
        for run in self.all:
            if run.step == DOWN and len(run.cells) > 1:
                for end, step in ((run.cells[0], (-1, 0)), (run.cells[-1], DOWN)):
                    figures = [cell for cell in self._typed_after(end, step) if self._sheet.cells[cell].is_figure]
                    if figures == [_moved(end, step, 1)]:
                        found.setdefault(figures[0], end)
        return found

    def _typed_after(self, position: Position, step: Position) -> list[Position]:
        gap: list[Position] = []
        while len(gap) < _LONGEST_INTERRUPTION:
            position = _moved(position, step, 1)
            if position in self._patterns or position in self._results or position not in self._sheet.cells:
                break
            gap.append(position)
        return gap

    def _folded(self) -> Iterator[Run]:
        """A cell that was filled both ways goes with the longer run."""
        across = {cell: len(run.cells) for run in self._joined(self._patterns, _ACROSS) for cell in run.cells}
        down = {cell: len(run.cells) for run in self._joined(self._patterns, DOWN) for cell in run.cells}
        for step in (DOWN, _ACROSS):
            own = {
                cell: pattern
                for cell, pattern in self._patterns.items()
                if (down[cell] >= across[cell]) == (step == DOWN)
            }
            for run in self._joined(own, step):
                yield from [run] if len(run.cells) >= _SHORTEST_RUN else (Run([cell]) for cell in run.cells)

    def _joined(self, patterns: Mapping[Position, int], step: Position) -> Iterator[Run]:
        """A run goes on past other cells, if they are few enough to be exceptions and to be named."""
        unbroken = {cells[0]: cells for cells in _runs(patterns, step)}
        for start in list(unbroken):
            if start not in unbroken:
                continue
            pieces, exceptions = [unbroken.pop(start)], list[Position]()
            while (gap := self._gap_after(pieces[-1][-1], step)) and (resumed := _moved(gap[-1], step, 1)) in unbroken:
                pieces.append(unbroken.pop(resumed))
                exceptions += gap
            cells = [cell for piece in pieces for cell in piece]
            if len(exceptions) <= _MOST_EXCEPTIONS and 2 * len(exceptions) < len(cells):
                yield Run(cells, step, exceptions)
            else:
                yield from (Run(piece, step) for piece in pieces)

    def _gap_after(self, end: Position, step: Position) -> list[Position]:
        """The cells up to where the same formula resumes, within one table; none if it does not."""
        gap: list[Position] = []
        while self._patterns.get(position := _moved(end, step, len(gap) + 1)) != self._patterns[end]:
            is_filled = position in self._sheet.cells or position in self._patterns
            if not is_filled or self._is_header(position) or len(gap) == _LONGEST_INTERRUPTION:
                return []
            gap.append(position)
        return gap


def _runs(patterns: Mapping[Position, int], step: Position) -> Iterator[list[Position]]:
    for start, pattern in patterns.items():
        if patterns.get(_moved(start, step, -1)) != pattern:
            cells = [start]
            while patterns.get(following := _moved(cells[-1], step, 1)) == pattern:
                cells.append(following)
            yield cells


def _moved(position: Position, step: Position, times: int) -> Position:
    return position[0] + step[0] * times, position[1] + step[1] * times
