"""Reads an Excel workbook: its values, and the logic in its formulas, names, queries and macros."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from citewell.core.evidence import line_range
from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.sheets.grid import Position
from citewell.ingest.formats.sheets.sheet import NO_SAVED_VALUE, Name, Sheet, Workbook, area_at, quoted
from citewell.ingest.formats.sheets.sheet_labels import shortened
from citewell.ingest.formats.sheets.sheet_writer import SheetWriter
from citewell.ingest.formats.sheets.vba import add_module
from citewell.ingest.formats.sheets.workbook_xls import read_xls
from citewell.ingest.formats.sheets.workbook_xlsx import read_xlsx
from citewell.ingest.formats.values import Converted, Original, Place

_ONE_CELL = re.compile(r"(?:'((?:[^']|'')+)'|([^'!:]+))!(\$[A-Z]{1,3}\$\d+)")


def convert(original: Original) -> Iterator[Converted]:
    book = read_xlsx(original) if original.data.startswith(b"PK") else read_xls(original)
    yield written(book, original.note_progress)


def written(book: Workbook, note_progress: Callable[[], None] = lambda: None) -> Converted:
    composer = Composer()
    named_cells: dict[str, dict[Position, str]] = {}
    for name in book.names:
        if not name.is_built_in and (target := _target(name)):
            named_cells.setdefault(target[0], {}).setdefault(target[1], name.name)
    for sheet in book.sheets:
        SheetWriter(composer, sheet).write(named_cells.get(sheet.name, {}), note_progress)
        note_progress()
    _add_names(composer, book.names, {sheet.name: sheet for sheet in book.sheets})
    _add_code(composer, book)
    return composer.finish(
        title=book.title,
        updated=book.updated,
        macros=book.macros.sources,
        attachments=book.attachments,
        pictures=book.pictures,
        notices=(*book.notices, *book.macros.notices),
    )


def _target(name: Name) -> tuple[str, Position] | None:
    if not (match := _ONE_CELL.fullmatch(name.formula)):
        return None
    area = area_at(match[3])
    return (match[1] or match[2]).replace("''", "'"), (area.top, area.left)


def _add_names(composer: Composer, names: Sequence[Name], sheets: Mapping[str, Sheet]) -> None:
    if not names:
        return
    composer.heading("Named ranges", 1)
    own = [name for name in names if not name.is_built_in]

    def place(first: int, last: int) -> Place:
        return Place(f"name {own[first].name}" if first == last else f"names {own[first].name} to {own[last].name}")

    composer.lines([_about(name, sheets) for name in own], place)
    # Print areas and filters answer no question.
    composer.text_only("\n".join(_about(name, sheets) for name in names if name.is_built_in))


def _about(name: Name, sheets: Mapping[str, Sheet]) -> str:
    subject = f"- The name {name.name}" + (f" (on {quoted(name.sheet)} only)" if name.sheet else "")
    if not name.formula:
        return f"{subject} has a definition that could not be read"
    line = f"{subject} refers to ={' '.join(name.formula.splitlines())}"
    if not (target := _target(name)) or target[0] not in sheets:
        return line
    if (cell := sheets[target[0]].cells.get(target[1])) is None:
        return f"{line}, which shows nothing"
    return (
        f"{line}, which has no saved value" if cell == NO_SAVED_VALUE else f"{line}, which holds {shortened(cell.text)}"
    )


def _add_code(composer: Composer, book: Workbook) -> None:
    if book.queries:
        composer.heading("Queries", 1)
    for query in book.queries:
        composer.text_only(f"In {query.name}:")
        place = partial(_place_in_query, query.name)
        composer.code(query.code, query.language, place, query.name)
    if book.macros.sources:
        composer.heading("Macros", 1)
    for module, source in book.macros.sources.items():
        composer.text_only(f"## {module}")
        add_module(composer, module, source)


def _place_in_query(name: str, first: int, last: int) -> Place:
    return Place(f"{name}, {line_range(first, last)}")
