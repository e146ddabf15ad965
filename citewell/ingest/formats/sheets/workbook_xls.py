"""Reads an Excel 97-2003 workbook: values with xlrd, and from its records what xlrd passes over."""

import io
import struct
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import olefile
import xlrd
from xlrd.formula import FormulaError

from citewell.core.counts import counted
from citewell.ingest.formats import limits
from citewell.ingest.formats.office.text import Run, joined
from citewell.ingest.formats.sheets.grid import Area, Cell, typed
from citewell.ingest.formats.sheets.sheet import Note, Sheet, Workbook, address
from citewell.ingest.formats.sheets.sheet_values import Style, built_in_format, shown, truth
from citewell.ingest.formats.sheets.workbook_macros import Macros, read_macros
from citewell.ingest.formats.sheets.workbook_records import BookRecords
from citewell.ingest.formats.values import CUT, ENCRYPTED, Original, UnreadableError

_PROJECT = "_VBA_PROJECT_CUR"
_EXCEL_97 = b"\x09\x08\x00\x06"  # the first record's code, and its version
_FIRST_OWN_FORMAT = 164
_RAISED = 1
_ADVICE = "save it as .xlsx or .xlsm"


def read_xls(original: Original) -> Workbook:
    try:
        stream, macros = _contents(original.data)
        if stream[:2] + stream[4:6] != _EXCEL_97:
            notice = f"it is older than Excel 97, so its formulas and names are not read; {_ADVICE}"
            return Workbook(list(_sheets(stream, original).values()), [], macros, [notice])
        records = BookRecords(stream)
        values = _sheets(records.without_names(), original)
        sheets = [records.completed(entry, values.get(entry.name)) for entry in records.entries]
    except (xlrd.XLRDError, FormulaError, OSError, struct.error, IndexError, AssertionError, UnicodeError) as error:
        raise UnreadableError(ENCRYPTED if "encrypted" in str(error) else CUT) from None
    return Workbook(sheets, list(records.names()), macros, list(_notices(sheets, records)))


def _contents(data: bytes) -> tuple[bytes, Macros]:
    """The oldest workbooks are bare records, with no OLE file around them."""
    stream, has_project = data, False
    if data.startswith(olefile.MAGIC):
        with olefile.OleFileIO(io.BytesIO(data)) as compound:
            stream = compound.openstream("Workbook" if compound.exists("Workbook") else "Book").read()
            has_project = compound.exists(_PROJECT)
    if not stream:  # xlrd would look for a file to open
        raise UnreadableError(CUT)
    return stream, read_macros(data, f"{_PROJECT}/") if has_project else Macros()


def _sheets(stream: bytes, original: Original) -> dict[str, Sheet]:
    book = xlrd.open_workbook(
        file_contents=stream, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
    )
    styles = [_style(book, style) for style in book.xf_list]
    sheets, filled = {}, 0
    for at in range(book.nsheets):
        source = book.sheet_by_index(at)
        sheet = sheets[source.name] = Sheet(source.name, bool(source.visibility))
        for row in range(source.nrows):
            for column, kind in enumerate(source.row_types(row)):
                if kind not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                    key = source.cell_xf_index(row, column)
                    style = styles[key] if key < len(styles) else Style()
                    value = source.cell_value(row, column)
                    if changes := source.rich_text_runlist_map.get((row, column)):
                        value = _rich_text(value, changes, book.font_list)
                    if (cell := _cell(kind, value, style, book)).text:
                        sheet.cells[row + 1, column + 1] = style.applied_to(cell)
            limits.CELLS.require(filled + len(sheet.cells))
        for top, beyond, left, right in source.merged_cells:
            sheet.merges[top + 1, left + 1] = Area(top + 1, left + 1, beyond, right)
        for link in source.hyperlink_list:
            sheet.link((link.frowx + 1, link.fcolx + 1), link.url_or_path if link.type == "url" else "")
        for (row, column), note in source.cell_note_map.items():
            sheet.notes.append(Note((row + 1, column + 1), note.text, is_comment=True))
        filled += len(sheet.cells)
        book.unload_sheet(at)
        original.note_progress()
    return sheets


def _style(book: Any, style: Any) -> Style:
    own = book.format_map.get(style.format_key)
    number_format = own.format_str if own and own.format_str else built_in_format(style.format_key)
    if style.format_key < _FIRST_OWN_FORMAT and "$" in number_format:
        number_format = built_in_format(style.format_key)
    if style.font_index >= len(book.font_list):
        return Style(number_format)
    font = book.font_list[style.font_index]
    return Style(number_format, font.weight >= 700, bool(font.struck_out))


def _rich_text(text: str, changes: Sequence[tuple[int, int]], fonts: Sequence[Any]) -> str:
    """`changes` are the positions at which the font changes, each with the number of the new one."""
    runs = [Run(text[: changes[0][0]])]
    for (start, key), (beyond, _) in pairwise([*changes, (len(text), 0)]):
        font = fonts[key] if key < len(fonts) else xlrd.formatting.Font()
        runs.append(Run(text[start:beyond], is_struck=bool(font.struck_out), is_raised=font.escapement == _RAISED))
    return joined(runs)


def _cell(kind: int, value: Any, style: Style, book: Any) -> Cell:
    if kind == xlrd.XL_CELL_TEXT:
        return typed(value, style.is_bold)
    if kind == xlrd.XL_CELL_BOOLEAN:
        return truth(bool(value), style)
    if kind == xlrd.XL_CELL_ERROR:
        return Cell(xlrd.error_text_from_code.get(value, "#N/A"), "unknown")
    return shown(float(value), style, bool(book.datemode))


def _notices(sheets: list[Sheet], records: BookRecords) -> Iterator[str]:
    if records.unread:
        name, position = records.unread[0]
        count = counted(len(records.unread), "formula")
        yield f"only the saved value is read of {count}, first at {address(position)} on sheet {name}; {_ADVICE}"
    for sheet in sheets:
        if sheet.kind == "macro sheet":
            yield f"sheet {sheet.name} holds Excel 4 macros, which are not read; save it as .xlsm"
    if records.has_queries:
        yield f"its data connections are not read; {_ADVICE}"
