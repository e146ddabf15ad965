"""What people call a cell: the label of its row, the header of its column, and its defined name."""

from collections.abc import Mapping, Sequence

from citewell.ingest.formats.sheets.grid import Area, Position, Row
from citewell.ingest.formats.sheets.grid_blocks import Block
from citewell.ingest.formats.sheets.sheet import Sheet, one_cell

_LONGEST_LABEL = 120


class Labels:
    def __init__(self, sheet: Sheet, blocks: Sequence[Block], names: Mapping[Position, str]) -> None:
        self._sheet, self._names = sheet, names
        self._homes: dict[int, list[tuple[Block, Row]]] = {}
        self._headers: set[Position] = set()
        for block in blocks:
            self._headers.update((row.number, column) for row in block.header_rows for column in row.cells)
            for row in block.body:
                self._homes.setdefault(row.number, []).append((block, row))

    def cell(self, position: Position) -> str:
        words = dict.fromkeys(filter(None, (self.row(position), self.column(position))))
        name = self.name(position)
        return ", ".join(filter(None, [*(words or [self._above(position)]), name and f"named {name}"]))

    def subject(self, position: Position) -> str:
        return self.located(one_cell(position), self.cell(position))

    def located(self, area: Area, label: str) -> str:
        return f"{self._sheet.locate(area)} ({label})" if label else self._sheet.locate(area)

    def name(self, position: Position) -> str:
        return self._names.get(position, "")

    def is_header(self, position: Position) -> bool:
        return position in self._headers

    def column(self, position: Position) -> str:
        home = self._home(position)
        return _label(home[0].header.get(position[1], "")) if home else ""

    def row(self, position: Position) -> str:
        """In a table, its first cell. Elsewhere, the nearest words to the left."""
        if not (home := self._home(position)):
            return ""
        block, row = home
        before = [cell for column, cell in row.cells.items() if column < position[1] and cell.kind != "unknown"]
        words = [cell for cell in before if cell.kind == "text"]
        if not block.header:
            return _label(words[-1].text) if words else ""
        if words or (before and before[0].kind == "date"):
            return _label((words or before)[0].text)
        return ""

    def _above(self, position: Position) -> str:
        cell = self._sheet.cells.get((position[0] - 1, position[1]))
        return _label(cell.text) if cell and cell.kind == "text" and not self.is_header(position) else ""

    def _home(self, position: Position) -> tuple[Block, Row] | None:
        homes = self._homes.get(position[0], ())
        return next((home for home in homes if position[1] in home[1].cells or position[1] in home[0].header), None)


def shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"


def _label(text: str) -> str:
    return shortened(text).rstrip(": ")
