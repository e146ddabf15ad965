"""Reads questions from a text, CSV or JSON Lines file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from citewell.app.row_files import json_row, numbered_lines, table_rows, text_of_file
from citewell.core.errors import CitewellError
from citewell.core.words import tidied, well_formed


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
        raise _one_array(path)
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
        raise _one_array(path)
    if not (rows := [(number, json_row(line)) for number, line in numbered_lines(text)]):
        raise CitewellError(f"{path} is empty. Put one JSON object on each line.")
    return [(_id_of(position, line, row), line, row) for position, (line, row) in enumerate(rows, 1)]


def _one_array(path: Path) -> CitewellError:
    return CitewellError(f"{path} is one JSON array. Put one object on each line, as `jq -c '.[]'` does.")


def _id_of(position: int, line: int, row: dict[str, Any] | str) -> str | int:
    given = f"line-{line}" if isinstance(row, str) else row.get("id")
    return given if isinstance(given, int) else str(position) if given in (None, "") else well_formed(str(given))


def _question(position: int, line: int, row: dict[str, Any] | str) -> Question:
    key = _id_of(position, line, row)
    if isinstance(row, str):
        return Question(key, error=f"Line {line}: {row}.")
    if not isinstance(row.get("question"), str):
        return Question(key, error=f"Line {line}: 'question' is missing or is not text.")
    return Question(key, tidied(row["question"]), row.get("history") or ())
