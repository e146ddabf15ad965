"""What a workbook holds, whichever format it was saved in, and how its cells are addressed."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import quote

from openpyxl.utils import get_column_letter, range_boundaries

from citewell.ingest.formats.sheets.grid import Area, Cell, Position
from citewell.ingest.formats.sheets.workbook_macros import Macros
from citewell.ingest.formats.values import Attachment, Picture

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384
NO_SAVED_VALUE = Cell("(no saved value)", "unknown")

_URL_MARKS = "%/:=&?~#+!$,;'@*"
_PLAIN_NAME = re.compile(r"(?![A-Za-z]{1,3}\d+$|[Rr]\d*(?:[Cc]\d*)?$|[Cc]\d*$)[^\W\d]\w*")


class Formula(NamedTuple):
    text: str  # as the formula bar shows it
    result_area: Area | None = None  # of one that fills several cells


class Note(NamedTuple):
    position: Position
    text: str
    is_comment: bool = False  # else it is drawn over the cells, and its text says what it is


class Table(NamedTuple):
    name: str
    area: Area
    has_header: bool


class Name(NamedTuple):
    name: str
    formula: str  # without "="; empty if it could not be read
    sheet: str = ""  # the one sheet on which it is known
    is_built_in: bool = False  # such as the print area


class Query(NamedTuple):
    name: str  # such as "connection Sales"
    language: str
    code: str


@dataclass(frozen=True)
class Sheet:
    name: str
    is_hidden: bool = False
    kind: Literal["sheet", "chart sheet", "macro sheet"] = "sheet"
    cells: dict[Position, Cell] = field(default_factory=dict)  # only those that show something
    formulas: dict[Position, Formula] = field(default_factory=dict)
    merges: dict[Position, Area] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def link(self, position: Position, url: str) -> None:
        cell = self.cells.get(position)
        if cell and cell.text != url and url.lower().startswith(("http://", "https://")):
            self.cells[position] = cell._replace(text=f"[{cell.text}]({quote(url, safe=_URL_MARKS)})")

    def locate(self, area: Area) -> str:
        return f"{quoted(self.name)}!{area_address(area)}"


@dataclass(frozen=True)
class Workbook:
    sheets: list[Sheet]
    names: list[Name]
    macros: Macros
    notices: list[str]
    queries: list[Query] = field(default_factory=list)
    attachments: tuple[Attachment, ...] = ()
    pictures: tuple[Picture, ...] = ()
    title: str = ""
    updated: str | None = None


def quoted(sheet_name: str) -> str:
    return sheet_name if _PLAIN_NAME.fullmatch(sheet_name) else "'" + sheet_name.replace("'", "''") + "'"


def address(position: Position) -> str:
    return f"{get_column_letter(position[1])}{position[0]}"


def area_address(area: Area) -> str:
    first, last = address((area.top, area.left)), address((area.bottom, area.right))
    return first if first == last else f"{first}:{last}"


def area_at(reference: str) -> Area:
    left, top, right, bottom = range_boundaries(reference)
    return Area(top or 1, left or 1, bottom or LAST_ROW, right or LAST_COLUMN)


def one_cell(position: Position) -> Area:
    return Area(*position, *position)


def data_table(first_input: str, second_input: str, is_by_row: bool) -> str:
    return f"{{=TABLE({first_input},{second_input})}}" if is_by_row else f"{{=TABLE(,{first_input})}}"
