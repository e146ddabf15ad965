"""Reads the parts of an .xlsx workbook and its macro-enabled, template and add-in forms."""

import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from citewell.ingest.formats import limits
from citewell.ingest.formats.office.drawings import Drawings
from citewell.ingest.formats.office.package import TRUE, Package, Part, is_on, number, setting
from citewell.ingest.formats.sheets.formula_text import as_shown
from citewell.ingest.formats.sheets.sheet import Name, Sheet, Table, Workbook, area_at
from citewell.ingest.formats.sheets.sheet_values import Style, built_in_format
from citewell.ingest.formats.sheets.workbook_cells import CellReader, Shared, shared_strings
from citewell.ingest.formats.sheets.workbook_macros import Macros, read_macros
from citewell.ingest.formats.sheets.workbook_notes import comments, drawn_notes
from citewell.ingest.formats.sheets.workbook_queries import read_queries
from citewell.ingest.formats.values import Original, UnreadableError

# XlsxWriter cannot calculate, so it saves 0 for each result it is not given and has Excel recalculate on opening.
_NEVER_CALCULATED = {"calcId": "124519", "fullCalcOnLoad": "1"}


def read_xlsx(original: Original) -> Workbook:
    package = Package(original.data)
    main = package.main
    if main.name.endswith(".bin"):
        raise UnreadableError("it is a binary Excel workbook (.xlsb); open it in Excel and save it as .xlsx")
    book = main.xml()
    entries = [(entry, main.linked(entry.get("r_id"))) for entry in book.iterfind("sheets/sheet")]
    # Counting the ends of values refuses a huge workbook long before parsing it would.
    limits.CELLS.require(sum(_filled_cells(part) for _, part in entries if part))
    shared = Shared(
        strings=next((shared_strings(part.data()) for part in main.all_of("sharedStrings")), []),
        styles=list(_styles(main.xml_of("styles"))),
        linked_books=[_file_name(main.linked(link.get("r_id"))) for link in book.iter("externalReference")],
        counts_from_1904=setting(book, "workbookPr", "date1904") in TRUE,
        has_placeholder_zeros=all(setting(book, "calcPr", key) == value for key, value in _NEVER_CALCULATED.items()),
    )
    drawings = Drawings(package, original.wants_pictures, reads_macros=True)
    sheets = [_sheet(entry, part, main, shared, drawings, original) for entry, part in entries]
    limits.CELLS.require(sum(len(sheet.cells) for sheet in sheets))
    queries = read_queries(main, drawings.notice)
    if any(main.all_of("powerPivotData")):
        drawings.notice("its Power Pivot data model is not read")
    facts = drawings.facts()
    return Workbook(
        sheets,
        list(_names(book, sheets, shared)),
        next((read_macros(part.data()) for part in main.all_of("vbaProject")), Macros()),
        list(facts["notices"]),
        queries,
        facts["attachments"],
        facts["pictures"],
        package.title,
        package.updated,
    )


def _filled_cells(part: Part) -> int:
    data = part.data()
    return data.count(b"</v>") - data.count(b"<v></v>") + data.count(b"</is>")


def _sheet(
    entry: Element, part: Part | None, main: Part, shared: Shared, drawings: Drawings, original: Original
) -> Sheet:
    sheet = Sheet(entry.get("name", ""), entry.get("state", "visible") != "visible", _kind(part))
    if part is None:
        if entry.get("r_id"):  # else it is the trace of an Excel 5 module
            drawings.notice(f"sheet {sheet.name} is missing from the file; open it in Excel and save it again")
        return sheet
    CellReader(sheet, shared, original.note_progress).read(part)
    for table in (linked.xml() for linked in part.all_of("table")):
        name, has_header = table.get("displayName") or table.get("name", ""), table.get("headerRowCount") != "0"
        sheet.tables.append(Table(name, area_at(table.get("ref", "A1")), has_header))
    sheet.notes.extend([*comments(part, main), *drawn_notes(part, sheet, drawings)])
    return sheet


def _kind(part: Part | None) -> Literal["sheet", "chart sheet", "macro sheet"]:
    name = part.name.lower() if part else ""
    return "chart sheet" if "chartsheets/" in name else "macro sheet" if "macrosheets/" in name else "sheet"


def _styles(styles: Element) -> Iterator[Style]:
    formats = {number(own.get("numFmtId")): own.get("formatCode", "") for own in styles.iterfind("numFmts/numFmt")}
    fonts = dict(enumerate(styles.iterfind("fonts/font")))
    for style in styles.iterfind("cellXfs/xf"):
        key, font = number(style.get("numFmtId")), fonts.get(number(style.get("fontId")))
        yield Style(formats.get(key) or built_in_format(key), is_on(font, "b"), is_on(font, "strike"))


def _file_name(link: Part | None) -> str:
    path = link.address(setting(link.xml(), "externalBook", "r_id")) if link else ""
    return unquote(re.split(r"[\\/]", path)[-1]) or "another workbook"


def _names(book: Element, sheets: list[Sheet], shared: Shared) -> Iterator[Name]:
    for defined in book.iterfind("definedNames/definedName"):
        name, scope = defined.get("name", ""), number(defined.get("localSheetId"), -1)
        if not name.startswith(("_xlfn.", "_xlpm.")):  # stand-ins for functions that older programs lack
            yield Name(
                name.removeprefix("_xlnm."),
                as_shown(defined.text or "", shared.linked_books),
                sheets[scope].name if 0 <= scope < len(sheets) else "",
                is_built_in=name.startswith("_xlnm."),
            )
