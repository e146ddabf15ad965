"""Streams the cells of one sheet out of its XML.

openpyxl's loader gives a cell's formula or its value but not both, and makes a cell for every position in a stated
dimension or merged range. One pass over the cells that exist takes time only for what the sheet holds.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from lxml import etree
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import from_ISO8601
from openpyxl.utils.escape import unescape

from citewell.ingest.formats.office.package import TRUE, Part, number
from citewell.ingest.formats.office.text import Run, joined
from citewell.ingest.formats.sheets.formula_text import Pattern, as_shown
from citewell.ingest.formats.sheets.grid import Cell, Position, typed
from citewell.ingest.formats.sheets.sheet import NO_SAVED_VALUE, Formula, Sheet, area_at, data_table
from citewell.ingest.formats.sheets.sheet_values import Style, iso_form, shown, truth
from citewell.ingest.formats.values import CUT, UnreadableError

_PLAIN = Style()
_BLANK_CELL = re.compile(rb"<c r=[^<>]*/>")
_BLANK_ROW = re.compile(rb"<row r=[^<>]*(?:/>|></row>)")
_ROWS_BETWEEN_SIGNS_OF_LIFE = 10_000


@dataclass(frozen=True)
class Shared:
    """What all sheets of a workbook refer to."""

    strings: Sequence[str]
    styles: Sequence[Style]
    linked_books: Sequence[str]
    counts_from_1904: bool
    has_placeholder_zeros: bool


def shared_strings(data: bytes) -> list[str]:
    return [_string(item) for item in _elements(data, "si")]


class CellReader:
    def __init__(self, sheet: Sheet, shared: Shared, note_progress: Callable[[], None]) -> None:
        self._sheet, self._shared, self._note_progress = sheet, shared, note_progress
        self._styles = {str(at): style for at, style in enumerate(shared.styles)}
        self._patterns: dict[str | None, Pattern] = {}  # of the formulas that are saved once for many cells

    def read(self, part: Part) -> None:
        row = 0
        for count, element in enumerate(_elements(_without_blanks(part.data()), "row", "mergeCell", "hyperlink")):
            if element.tag.endswith("row"):
                row = number(element.get("r"), row + 1)
                self._read_row(element, row)
            else:
                area = area_at(element.get("ref", "A1"))
                if element.tag.endswith("mergeCell"):
                    self._sheet.merges[area.top, area.left] = area
                else:
                    link = next((value for key, value in element.items() if str(key).endswith("}id")), "")
                    self._sheet.link((area.top, area.left), part.address(str(link)))
            if count % _ROWS_BETWEEN_SIGNS_OF_LIFE == 0:
                self._note_progress()

    def _read_row(self, element: etree._Element, row: int) -> None:
        column = 0
        for cell in element:
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_index_from_string(letters) if letters else column + 1
            if len(cell):
                self._read_cell(cell, (row, column))

    def _read_cell(self, element: etree._Element, position: Position) -> None:
        saved, formula, kind = None, None, element.get("t", "n")
        for child in element:
            if child.tag.endswith("}v"):
                saved = child.text or ("" if kind == "str" else saved)
            elif child.tag.endswith("}is"):
                saved, kind = _string(child), "str"
            elif child.tag.endswith("}f"):
                formula = self._formula(child, position, is_spilled=element.get("cm") is not None)
        if formula:
            self._sheet.formulas[position] = formula
            if saved is None or (saved == "0" and kind == "n" and self._shared.has_placeholder_zeros):
                self._sheet.cells[position] = NO_SAVED_VALUE
                return
        style = self._styles.get(element.get("s", "0"), _PLAIN)
        if saved and (cell := self._value(saved, kind, style)).text:
            self._sheet.cells[position] = style.applied_to(cell)

    def _value(self, saved: str, kind: str, style: Style) -> Cell:
        if kind == "s":
            if not 0 <= (at := number(saved.strip(), -1)) < len(self._shared.strings):
                raise UnreadableError(CUT)
            return typed(self._shared.strings[at], style.is_bold)
        if kind == "b":
            return truth(saved in TRUE, style)
        if kind == "e":
            return Cell(saved, "unknown")
        with suppress(ValueError):
            if kind == "n":
                return shown(float(saved), style, self._shared.counts_from_1904)
            if kind == "d":
                return Cell(iso_form(from_ISO8601(saved)), "date", style.is_bold)
        return typed(unescape(saved), style.is_bold)

    def _formula(self, element: etree._Element, position: Position, is_spilled: bool) -> Formula | None:
        kind, text = element.get("t"), as_shown(element.text or "", self._shared.linked_books).removeprefix("=")
        if kind in ("array", "dataTable"):
            area = area_at(element.get("ref", "A1"))
            result_area = area if area[:2] == position and area[2:] != position else None
            if kind == "dataTable":
                is_by_row = element.get("dtr") in TRUE or element.get("dt2D") in TRUE
                second = element.get("r2", "") if element.get("dt2D") in TRUE else ""
                return Formula(data_table(element.get("r1", ""), second, is_by_row), result_area)
            return Formula(f"={text}" if is_spilled else f"{{={text}}}", result_area)
        if kind == "shared" and text:
            self._patterns[element.get("si")] = Pattern.of(text, position)
        elif kind == "shared" and (pattern := self._patterns.get(element.get("si"))):
            text = pattern.at(position)
        return Formula(f"={text}") if text else None


def _without_blanks(data: bytes) -> bytes:
    """Styling whole columns leaves a million empty rows. They can go unless others are placed by counting them."""
    if all(data.count(tag + b" ") == data.count(tag + b" r=") and tag + b">" not in data for tag in (b"<c", b"<row")):
        return _BLANK_ROW.sub(b"", _BLANK_CELL.sub(b"", data))
    return data


def _elements(data: bytes, *names: str) -> Iterator[etree._Element]:
    """Each is dropped once it has been read."""
    tags = [f"{{*}}{name}" for name in names]
    events = etree.iterparse(io.BytesIO(data), tag=tags, resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        for _, element in events:
            yield element
            element.clear()
            if (earlier := element.getprevious()) is not None:
                element.getparent().remove(earlier)
    except etree.XMLSyntaxError:
        raise UnreadableError(CUT) from None


def _string(item: etree._Element) -> str:
    """Without the phonetic guides that Japanese text may carry."""
    if len(item) == 1 and item[0].tag.endswith("}t"):  # as nearly all are
        return str(unescape(item[0].text or ""))
    return joined(map(_run, item.iterchildren("{*}t", "{*}r")))


def _run(element: etree._Element) -> Run:
    strike, height = (element.find(f"{{*}}rPr/{{*}}{name}") for name in ("strike", "vertAlign"))
    return Run(
        unescape(element.findtext("{*}t", element.text or "")),
        is_struck=strike is not None and strike.get("val", "1") in TRUE,
        is_raised=height is not None and height.get("val") == "superscript",
    )
