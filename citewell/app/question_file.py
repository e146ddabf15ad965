"""Reads questions from a text, CSV or JSON Lines file."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from citewell.core.decoding import NotTextError, decode
from citewell.core.errors import CitewellError
from citewell.core.words import tidied, well_formed

_TITLE_ROWS = 10


@dataclass(frozen=True)
class Question:
    id: str | int
    text: str = ""
    history: Any = ()
    error: str | None = None  # why its line could not be read


def read_questions(path: Path) -> list[Question]:
    """A question without an id gets its position. A bad line becomes a question with an error."""
    text = text_of_file(path)
    ending = path.suffix.lower()
    rows: list[tuple[int, dict[str, Any] | str]]
    if ending in (".csv", ".tsv"):
        rows = list(table_rows(path, text))
    elif ending in (".jsonl", ".json") and text.lstrip().startswith("["):
        raise CitewellError(f"{path} is one JSON array. Put one object on each line, as `jq -c '.[]'` does.")
    elif ending in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith("{"):
        rows = [(number, json_row(line)) for number, line in numbered_lines(text)]
    else:
        rows = [(number, {"question": line}) for number, line in numbered_lines(text)]
    questions = [_question(position, *row) for position, row in enumerate(rows, 1)]
    if not questions:
        raise CitewellError(f"{path} holds no questions. Put one on each line.")
    first_line: dict[str, int] = {}
    for (line, _), question in zip(rows, questions, strict=True):
        if (first := first_line.setdefault(str(question.id), line)) != line:
            raise CitewellError(f"{path}: lines {first} and {line} have the id '{question.id}'. Make ids unique.")
    return questions


def read_json_lines(path: Path) -> list[tuple[str | int, int, dict[str, Any] | str]]:
    """For each line: its id or else its position, its number, and its object or why it has none."""
    text = text_of_file(path)
    if text.lstrip().startswith("["):
        raise CitewellError(f"{path} is one JSON array. Put one object on each line, as `jq -c '.[]'` does.")
    if not (rows := [(number, json_row(line)) for number, line in numbered_lines(text)]):
        raise CitewellError(f"{path} is empty. Put one JSON object on each line.")
    return [(_id_of(position, line, row), line, row) for position, (line, row) in enumerate(rows, 1)]


def text_of_file(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except (OSError, NotTextError) as error:
        raise CitewellError(f"Cannot read {path}: {getattr(error, 'strerror', error)}. Check the file.") from error


def _id_of(position: int, line: int, row: dict[str, Any] | str) -> str | int:
    given = f"line-{line}" if isinstance(row, str) else row.get("id")
    return given if isinstance(given, int) else str(position) if given in (None, "") else well_formed(str(given))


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
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if reader.line_num <= header_line or not any(cell.strip() for cell in cells):
                continue
            if header == ["question"]:
                cells = [f"{delimiter} ".join(cells)]  # one column, whose commas nobody quoted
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


def _question(position: int, line: int, row: dict[str, Any] | str) -> Question:
    key = _id_of(position, line, row)
    if isinstance(row, str):
        return Question(key, error=f"Line {line}: {row}.")
    if not isinstance(row.get("question"), str):
        return Question(key, error=f"Line {line}: 'question' is missing or is not text.")
    return Question(key, tidied(row["question"]), row.get("history") or ())
