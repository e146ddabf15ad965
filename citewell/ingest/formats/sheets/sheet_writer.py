"""Writes one sheet: its tables and texts, its formulas, and its comments."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from openpyxl.utils import get_column_letter

from citewell.core.fences import fenced
from citewell.ingest.formats.composer import Composer, as_plain_text
from citewell.ingest.formats.sheets.formula_statements import FormulaStatements
from citewell.ingest.formats.sheets.grid import Area, Cell, Position, Row, positions_within, rows_of
from citewell.ingest.formats.sheets.grid_blocks import Block, blocks_of
from citewell.ingest.formats.sheets.grid_groups import with_groups
from citewell.ingest.formats.sheets.grid_regions import regions
from citewell.ingest.formats.sheets.sheet import Sheet, area_address, one_cell
from citewell.ingest.formats.sheets.sheet_labels import Labels
from citewell.ingest.formats.values import Place

_LONGEST_HEADING = 80


class SheetWriter:
    def __init__(self, composer: Composer, sheet: Sheet) -> None:
        self._composer, self._sheet = composer, sheet
        self._is_under_title = False
        self._waiting: list[tuple[Area, str]] = []  # loose texts, which share chunks

    def write(self, names: Mapping[Position, str], note_progress: Callable[[], None]) -> None:
        sheet = self._sheet
        kind = f"hidden {sheet.kind}" if sheet.is_hidden else sheet.kind
        self._composer.heading(sheet.name if kind == "sheet" else f"{sheet.name} ({kind})", 1)
        if not (sheet.cells or sheet.formulas or sheet.notes) and sheet.kind == "sheet":
            self._composer.text_only("This sheet has no filled cells.")
        blocks = sorted(self._blocks(), key=lambda block: _area_of(block.rows)[:2])
        for block in blocks:
            note_progress()
            self._add_block(block)
        self._flush()
        labels = Labels(sheet, blocks, names)
        if sheet.formulas:
            note_progress()
            statements = FormulaStatements(sheet, labels)
            note_progress()
            self._add_list("Formulas", statements.lines())
            if listing := "\n".join(statements.listing()):
                self._composer.text_only(fenced(listing))
        self._add_list("Notes", list(self._notes(labels)))

    def _blocks(self) -> Iterator[Block]:
        sheet = self._sheet
        loose = dict(sheet.cells)
        within = positions_within(sheet.cells, [table.area for table in sheet.tables])
        for table, positions in zip(sheet.tables, within, strict=True):
            if rows := rows_of({position: loose.pop(position) for position in positions if position in loose}):
                levels = int(table.has_header and rows[0].number == table.area.top)
                header = {column: cell.text for column, cell in rows[0].cells.items()} if levels else {}
                yield Block(_take_title(loose, table.area), rows[:levels], header, rows[levels:], name=table.name)
        for region in regions(rows_of(loose)):
            for block in blocks_of(region, sheet.merges):
                body = self._with_merged_labels(block.body) if sheet.merges else block.body
                yield with_groups(replace(block, body=body), sheet.merges)

    def _with_merged_labels(self, body: Sequence[Row]) -> list[Row]:
        """A label merged down over several rows belongs to each. A figure is not repeated, as it would count twice."""
        carried: dict[int, tuple[int, Cell]] = {}
        rows = []
        for row in body:
            carried = {column: merged for column, merged in carried.items() if merged[0] >= row.number}
            cells = {column: cell for column, (_, cell) in carried.items()} | dict(row.cells)
            rows.append(Row(row.number, dict(sorted(cells.items()))))
            for column, cell in row.cells.items():
                if (area := self._sheet.merges.get((row.number, column))) and cell.kind in ("text", "date"):
                    carried[column] = (area.bottom, cell)
        return rows

    def _add_block(self, block: Block) -> None:
        is_table = bool(block.header) or (len(block.body) > 1 and not block.has_labels)
        if is_table:
            self._flush()
            nearest = block.titles if len(block.titles) <= 2 else block.titles[-1:]
            titles = [row.first.text.rstrip(": ") for row in nearest if _is_title(row)]
            name = [f"Table {block.name}"] if block.name else []
            self._enter(" - ".join([*titles, *name]))
            if len(block.titles) > 1 or not titles:
                self._wait(block.titles)
                self._flush()
            self._add_table(block)
        else:
            self._enter("")
            self._wait([*block.titles, *block.body])
        self._wait(block.footers)

    def _enter(self, title: str) -> None:
        """A table's title heads each of its chunks. What comes later must not stand under it."""
        if title or self._is_under_title:
            self._flush()
            self._composer.heading(title or "Other cells", 2)
        self._is_under_title = bool(title)

    def _add_table(self, block: Block) -> None:
        columns, placed = block.columns, block.body or block.header_rows

        def place(first: int, last: int) -> Place:
            top = block.header_rows[0] if block.header_rows and not first else placed[first]
            return Place(self._sheet.locate(Area(top.number, columns[0], placed[last].number, columns[-1])))

        header = [block.header.get(column) or f"Column {get_column_letter(column)}" for column in columns]
        rows = [[*cells, str(row.number)] for cells, row in zip(block.padded_body(), block.body, strict=True)]
        self._composer.table([*header, "Sheet row"], rows, place)

    def _wait(self, rows: Sequence[Row]) -> None:
        for row in rows:
            area = _area_of([row])
            self._waiting.append((area, as_plain_text(row.first.text) if row.is_lone_text else _item(row, area)))

    def _flush(self) -> None:
        self._add_placed(self._waiting, "\n\n")
        self._waiting = []

    def _add_list(self, heading: str, items: Sequence[tuple[Area, str]]) -> None:
        if items:
            self._composer.heading(heading, 2)
            self._add_placed([(area, f"- {text}") for area, text in items], "\n")

    def _add_placed(self, lines: Sequence[tuple[Area, str]], gap: str) -> None:
        def place(first: int, last: int) -> Place:
            tops, lefts, bottoms, rights = zip(*(area for area, _ in lines[first : last + 1]), strict=True)
            return Place(self._sheet.locate(Area(min(tops), min(lefts), max(bottoms), max(rights))))

        self._composer.lines([text for _, text in lines], place, gap)

    def _notes(self, labels: Labels) -> Iterator[tuple[Area, str]]:
        for note in sorted(dict.fromkeys(self._sheet.notes), key=lambda note: note.position):
            text = " ".join(note.text.split())
            if text:
                yield (
                    one_cell(note.position),
                    f"Comment on {labels.subject(note.position)}: {text}" if note.is_comment else text,
                )


def _take_title(cells: dict[Position, Cell], table: Area) -> list[Row]:
    row = table.top - 1
    above = [(row, column) for column in range(table.left, table.right + 1) if (row, column) in cells]
    is_title = above == [(row, table.left)] and cells[above[0]].kind == "text"
    return rows_of({above[0]: cells.pop(above[0])}) if is_title else []


def _is_title(row: Row) -> bool:
    """A sentence or a "Source: ledger" states a fact, so it stays where it can be quoted."""
    text = row.first.text
    return row.is_lone_text and len(text) <= _LONGEST_HEADING and not text.endswith(".") and ": " not in text


def _item(row: Row, area: Area) -> str:
    """Such as "- Growth: 3%; per year (B4:C4)". Each label that is followed by a figure is joined to it."""
    cells = list(row.cells.values())
    text = cells[0].text
    for at, (earlier, cell) in enumerate(pairwise(cells)):
        is_label = earlier.kind == "text" and (len(cells) == 2 or cell.kind != "text" or earlier.text.endswith(":"))
        text = f"{text.removesuffix(':')}: {cell.text}" if is_label else f"{text}; {cell.text}"
        if is_label and not at:
            area = area._replace(left=list(row.cells)[1])
    return f"- {' '.join(text.split())} ({area_address(area)})"


def _area_of(rows: Sequence[Row]) -> Area:
    left, right = min(min(row.cells) for row in rows), max(max(row.cells) for row in rows)
    return Area(rows[0].number, left, rows[-1].number, right)
