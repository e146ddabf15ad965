"""A Google Sheet as the workbook that the reader of Excel files writes out, with each passage opening its own cells."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from openpyxl.utils import absolute_coordinate

from citewell.core.document import Chunk
from citewell.core.json_values import Json, object_at
from citewell.ingest.formats import limits
from citewell.ingest.formats.sheets.grid import Area, Cell, Position, typed
from citewell.ingest.formats.sheets.sheet import Formula, Name, Note, Sheet, Table, Workbook, area_address, quoted
from citewell.ingest.formats.sheets.sheet_values import Style, shown, truth
from citewell.ingest.formats.sheets.workbook import written
from citewell.ingest.formats.sheets.workbook_macros import Macros
from citewell.ingest.formats.values import Converted

# Naming the cells' fields asks for the cells of every sheet, so no sheet's name is ever put in a range.
FIELDS = (
    "namedRanges(name,range),sheets(properties(sheetId,title,hidden,sheetType,gridProperties(rowCount,columnCount)),"
    "merges,tables(name,range),data(startRow,startColumn,rowData(values(userEnteredValue(formulaValue),effectiveValue,"
    "formattedValue,hyperlink,note,effectiveFormat(numberFormat,textFormat(bold,strikethrough))))))"
)
# For a cell that takes its pattern from the spreadsheet's locale.
_PATTERNS = {"DATE": "yyyy-mm-dd", "DATE_TIME": "yyyy-mm-dd hh:mm", "TIME": "hh:mm", "PERCENT": "0%"}


def converted(spreadsheet: Json) -> Converted:
    described = {object_at(each, "properties").get("sheetId") or 0: each for each in spreadsheet["sheets"]}
    sheets = {key: _sheet(each) for key, each in described.items()}
    limits.CELLS.require(sum(len(sheet.cells) for sheet in sheets.values()))
    notices = [
        f"the rows of the connected sheet {sheet.name} are in its data source, and are not read"
        for key, sheet in sheets.items()
        if object_at(described[key], "properties").get("sheetType") == "DATA_SOURCE" and not sheet.cells
    ]
    found = written(Workbook(list(sheets.values()), list(_names(spreadsheet, described)), Macros(), notices))
    ids = {quoted(sheet.name): key for key, sheet in sheets.items()}
    return replace(found, chunks=tuple(_linked(chunk, ids) for chunk in found.chunks))


def _linked(chunk: Chunk, ids: Mapping[str, int]) -> Chunk:
    sheet, _, cells = chunk.locator.rpartition("!")
    return replace(chunk, fragment=f"#gid={ids[sheet]}&range={cells}") if sheet in ids else chunk


def _sheet(described: Json) -> Sheet:
    properties = object_at(described, "properties")
    is_chart = properties.get("sheetType") == "OBJECT"
    sheet = Sheet(properties.get("title") or "", bool(properties.get("hidden")), "chart sheet" if is_chart else "sheet")
    for position, data in _cells(described):
        if (cell := _cell(data)).text:
            sheet.cells[position] = cell
            sheet.link(position, data.get("hyperlink") or "")
        if formula := object_at(data, "userEnteredValue").get("formulaValue"):
            sheet.formulas[position] = Formula(formula)
        if data.get("note"):
            sheet.notes.append(Note(position, data["note"], is_comment=True))
    for merge in described.get("merges") or ():
        area = _area(merge, described)
        sheet.merges[area.top, area.left] = area
    for table in described.get("tables") or ():
        sheet.tables.append(
            Table(table.get("name") or "", _area(object_at(table, "range"), described), has_header=True)
        )
    return sheet


def _cells(described: Json) -> Iterator[tuple[Position, Json]]:
    for grid in described.get("data") or ():
        for row, held in enumerate(grid.get("rowData") or (), (grid.get("startRow") or 0) + 1):
            for column, data in enumerate(object_at(held).get("values") or (), (grid.get("startColumn") or 0) + 1):
                if data:
                    yield (row, column), data


def _cell(data: Json) -> Cell:
    """From the value and not from what is shown, which is rounded, and has its dates in the order of a locale."""
    value, font = object_at(data, "effectiveValue"), object_at(data, "effectiveFormat", "textFormat")
    number_format = object_at(data, "effectiveFormat", "numberFormat")
    pattern = number_format.get("pattern") or _PATTERNS.get(number_format.get("type", ""), "General")
    style = Style(pattern, bool(font.get("bold")), bool(font.get("strikethrough")))
    if isinstance(number := value.get("numberValue"), int | float):
        cell = shown(float(number), style, counts_from_1904=False)
    elif "boolValue" in value:
        cell = truth(value["boolValue"], style)
    elif "errorValue" in value:
        cell = Cell(data.get("formattedValue") or "#ERROR!", "unknown")
    else:
        cell = typed(value.get("stringValue") or data.get("formattedValue") or "", style.is_bold)
    return style.applied_to(cell)


def _names(spreadsheet: Json, described: Mapping[Any, Json]) -> Iterator[Name]:
    for named in spreadsheet.get("namedRanges") or ():
        formula, cells = "", object_at(named, "range")
        if "range" in named and (sheet := described.get(cells.get("sheetId") or 0)):
            title = object_at(sheet, "properties").get("title") or ""
            formula = f"{quoted(title)}!{absolute_coordinate(area_address(_area(cells, sheet)))}"
        yield Name(named.get("name") or "", formula)


def _area(cells: Json, sheet: Json) -> Area:
    """Google counts from 0, and leaves out a 0 and the end of a range that is open."""
    grid = object_at(sheet, "properties", "gridProperties")
    top, left = (cells.get("startRowIndex") or 0) + 1, (cells.get("startColumnIndex") or 0) + 1
    bottom = cells.get("endRowIndex") or grid.get("rowCount") or top
    return Area(top, left, bottom, cells.get("endColumnIndex") or grid.get("columnCount") or left)
