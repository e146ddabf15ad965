"""The rows of a JSON Lines or CSV file, each with its line."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from citewell.core.decoding import NotTextError, decode
from citewell.core.errors import CitewellError

_TITLE_ROWS = 10
_INDENT = re.compile(r"^ +", re.MULTILINE)


def text_of_file(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except (OSError, NotTextError) as error:
        raise CitewellError(f"Cannot read {path}: {getattr(error, 'strerror', error)}. Check the file.") from error


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that are not blank."""
    return ((number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def json_row(line: str) -> dict[str, Any] | str:
    """The line's object, or why it has none."""
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return "it is not valid JSON"
    return row if isinstance(row, dict) else "it is not a JSON object"


def table_rows(
    path: Path, text: str, columns: Sequence[str] = ("question",)
) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """Each row's line, and its cells or why it has none. The header is the row that names one of the columns."""
    delimiter, header_line, header = table_header(path, text, columns)
    # A lone column's commas are seldom quoted, so its cells are joined again, with their spaces.
    is_lone = header == ["question"]
    lines = io.StringIO(_INDENT.sub("", text) if is_lone else text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=not is_lone, strict=True)
    try:
        for cells in reader:
            if reader.line_num <= header_line or not any(cell.strip() for cell in cells):
                continue
            if is_lone:
                cells = [delimiter.join(cells)]
            row: dict[str, Any] = {name: cell.strip() for name, cell in zip(header, cells, strict=False)}
            if any(cell.strip() for cell in cells[len(header) :]):
                yield reader.line_num, "it has more cells than the header; put the question in quotes"
                continue
            if row.get("history"):
                parsed = json_row(f'{{"history": {row["history"]}}}')
                row |= parsed if isinstance(parsed, dict) else {}
            yield reader.line_num, row
    except csv.Error as error:
        raise CitewellError(f"{path}, line {reader.line_num}: {error}. Check the quotation marks.") from error


def table_header(path: Path, text: str, columns: Sequence[str]) -> tuple[str, int, list[str]]:
    """Its separator, which is whichever makes one of the columns appear; its line; and its names."""
    for number, line in enumerate(text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            if any(column in names for column in columns):
                return delimiter, number, names
    raise CitewellError(f"{path} has no column named '{columns[0]}'. Add a header row such as: id,{columns[0]}")
