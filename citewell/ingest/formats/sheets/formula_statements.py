"""Says how a sheet's cells are calculated, in lines that can each be quoted alone."""

import re
from collections.abc import Iterator

from citewell.ingest.formats.sheets.formula_runs import DOWN, Run, Runs
from citewell.ingest.formats.sheets.grid import Area, Position
from citewell.ingest.formats.sheets.sheet import NO_SAVED_VALUE, Sheet, address, area_address, one_cell
from citewell.ingest.formats.sheets.sheet_labels import Labels, shortened

_MOST_VALUES_LISTED = 6
_LIKE_A_SENTENCE_END = re.compile(r"[.!?][\"')]*\s")


class FormulaStatements:
    def __init__(self, sheet: Sheet, labels: Labels) -> None:
        self._sheet, self._labels, self._runs = sheet, labels, Runs(sheet, labels.is_header)
        self._broken_runs = {position: run for run in self._runs.all for position in run.exceptions}

    def lines(self) -> list[tuple[Area, str]]:
        found = [line for run in self._runs.all for line in self._of_run(run)]
        for position, neighbour in self._runs.typed_over().items():
            if not self._labels.is_header(position):
                found.append((one_cell(position), self._of_typed(position, neighbour)))
        return sorted(found, key=lambda line: line[0][:2])

    def listing(self) -> Iterator[str]:
        """Each formula that `lines` does not spell out exactly."""
        for run in self._runs.all:
            for position in run.cells:
                formula = self._sheet.formulas[position].text
                if len(run.cells) > 1 or "\n" in formula:
                    yield f"{address(position)}: {formula} ({self._saved(position)})"

    def _of_run(self, run: Run) -> Iterator[tuple[Area, str]]:
        if len(run.cells) > 1:
            first, is_down = run.cells[0], run.step == DOWN
            area = Area(*first, *run.cells[-1])
            subject = self._labels.located(area, self._labels.column(first) if is_down else self._labels.row(first))
            if run.exceptions:
                subject += f", except {' and '.join(map(address, run.exceptions))},"
            direction = "down" if is_down else "across"
            yield area, f"{subject} is calculated as {self._formula(first)}, filled {direction}; {self._values(run)}"
        for position in run.cells:
            if len(run.cells) == 1 or self._labels.name(position):
                result_area = self._sheet.formulas[position].result_area
                saved = self._saved(position) + (f" in {address(position)}" if result_area else "")
                area = result_area or one_cell(position)
                subject = self._labels.located(area, self._labels.cell(position))
                yield area, f"{subject} is calculated as {self._formula(position)}{self._contrast(position)}; {saved}"

    def _contrast(self, position: Position) -> str:
        run = self._broken_runs.get(position)
        return f", which breaks the pattern of {area_address(Area(*run.cells[0], *run.cells[-1]))}" if run else ""

    def _of_typed(self, position: Position, neighbour: Position) -> str:
        subject = self._labels.subject(position)
        value, formula = shortened(self._sheet.cells[position].text), self._formula(neighbour)
        return f"{subject} holds the typed value {value}, not a formula like {formula} in {address(neighbour)}"

    def _values(self, run: Run) -> str:
        if all(self._sheet.cells.get(position) == NO_SAVED_VALUE for position in run.cells):
            return "no saved values"
        if len(run.cells) > _MOST_VALUES_LISTED:
            first, last = run.cells[0], run.cells[-1]
            return f"saved values: {self._value(first)} in {address(first)}, {self._value(last)} in {address(last)}"
        label = self._labels.row if run.step == DOWN else self._labels.column
        values = (f"{self._value(position)} ({label(position) or address(position)})" for position in run.cells)
        return f"saved values: {', '.join(values)}"

    def _formula(self, position: Position) -> str:
        """As code where its strings would otherwise end the sentence that is quoted."""
        text = re.sub(r"\s*\n\s*", " ", self._sheet.formulas[position].text)
        return f"`{text}`" if _LIKE_A_SENTENCE_END.search(text) else text

    def _saved(self, position: Position) -> str:
        is_unsaved = self._sheet.cells.get(position) == NO_SAVED_VALUE
        return "no saved value" if is_unsaved else f"saved value: {self._value(position)}"

    def _value(self, position: Position) -> str:
        cell = self._sheet.cells.get(position)
        return "empty text" if cell is None else "none" if cell == NO_SAVED_VALUE else shortened(cell.text)
