"""The rows of a YAML, CSV or JSON Lines file, each with its line, and their fields as people write them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from citewell.app.row_files import json_row, numbered_lines, table_header, table_rows, text_of_file
from citewell.core.errors import CitewellError
from citewell.core.words import tidied
from citewell.evals.cases import Alternatives
from citewell.lineage.declared.entries import Entry, as_list
from citewell.lineage.declared.yaml_text import load_entries

_YAML_START = re.compile(r"\A(?:\s*#.*\n)*\s*(?:---|-\s|\[|\w+:\s)")
_MAIN_COLUMNS = ("question", "claim")
_TRUTHS = dict.fromkeys(("true", "yes", "y", "1", "x"), True) | dict.fromkeys(("false", "no", "n", "0"), False)


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    fields: dict[str, Any]
    is_flat: bool = False  # a table's row, whose lists are written within a cell

    def error(self, cause: str) -> CitewellError:
        return CitewellError(f"{self.path}, line {self.line}: {cause}.")

    def has(self, key: str) -> bool:
        return self.fields.get(key) not in (None, "")

    def text(self, key: str) -> str:
        return self._scalar(key, self.fields[key]) if self.has(key) else ""

    def required(self, key: str) -> str:
        if not (text := self.text(key)):
            raise self.error(f"'{key}' is missing or empty")
        return text

    def truth(self, key: str) -> bool:
        if (said := self.text(key).lower()) and said not in _TRUTHS:
            raise self.error(f"'{key}' is '{said}'; write true or false")
        return _TRUTHS.get(said, False)

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(text for alternatives in self.choices(key) for text in alternatives)

    def names(self, key: str) -> tuple[str, ...]:
        """Of a list whose items hold no comma, so that commas may part them."""
        return tuple(name.strip() for text in self.texts(key) for name in text.split(",") if name.strip())

    def choices(self, key: str) -> tuple[Alternatives, ...]:
        """A list, in which an inner list holds alternatives."""
        items = (tuple(filter(None, (self._scalar(key, one) for one in as_list(item)))) for item in self._list(key))
        return tuple(filter(None, items))

    def _list(self, key: str) -> list[Any]:
        value = self.fields.get(key)
        if not (self.is_flat and isinstance(value, str)):
            return as_list(value)
        if not value.startswith("["):
            return re.split(r"[;\n]", value)
        try:
            return as_list(json.loads(value, parse_float=str))
        except (ValueError, RecursionError):
            raise self.error(f"'{key}' starts with [ but is not a JSON list; or part its items with ;") from None

    def _scalar(self, key: str, value: object) -> str:
        if isinstance(value, dict | list):
            raise self.error(f"'{key}' holds a list or a mapping where text belongs; put text with a colon in quotes")
        return "" if value is None else tidied(str(value))


def read_rows(path: Path) -> list[Row]:
    text = text_of_file(path)
    form = _form(path.suffix.lower(), text)
    if not text.strip():
        found: list[tuple[int, Any]] = []
    elif form == "lines":
        found = [(number, json_row(line)) for number, line in numbered_lines(text)]
    elif form == "yaml":
        found = _yaml_rows(path, text)
    else:
        found = _table(path, text)
    if not found:
        raise CitewellError(f"{path} holds no cases.")
    return [_row(path, line, fields, form == "table") for line, fields in found]


def _form(ending: str, text: str) -> Literal["lines", "yaml", "table"]:
    """JSON that is one list, or one object with `cases`, is read as the YAML that it also is."""
    first = json_row(text.lstrip().partition("\n")[0])
    if isinstance(first, dict):
        return "yaml" if "cases" in first else "lines"
    if ending in (".csv", ".tsv"):
        return "table"
    if ending in (".yml", ".yaml", ".json") or _YAML_START.match(text):
        return "yaml"
    return "lines" if ending in (".jsonl", ".ndjson") else "table"


def _table(path: Path, text: str) -> list[tuple[int, Any]]:
    _, line, names = table_header(path, text, _MAIN_COLUMNS)
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise CitewellError(f"{path}, line {line}: the column '{twice}' is there twice. Part a list's items with ;")
    return list(table_rows(path, text, _MAIN_COLUMNS))


def _yaml_rows(path: Path, text: str) -> list[tuple[int, Any]]:
    """Values stay as written: YAML itself would read 3.10 as 3.1, 02:15 as 135 and "no" as false."""
    problems: list[str] = []
    documents = load_entries(text, lambda key: key == "cases", problems)
    if problems:
        raise CitewellError(f"{path}, {problems[0]}.")
    items = [
        item
        for document in documents
        for item in as_list(document.get("cases", document) if isinstance(document, dict) else document)
    ]
    for position, item in enumerate(items, 1):
        if not isinstance(item, Entry):
            line = text[: max(0, text.find(str(item)))].count("\n") + 1
            raise CitewellError(f"{path}, line {line}: item {position} is not a case. Write it as `- question: …`.")
    return [(item.lines[0], item) for item in items]


def _row(path: Path, line: int, fields: dict[str, Any] | str, is_flat: bool) -> Row:
    row = Row(path, line, {}, is_flat)
    if isinstance(fields, str):
        raise row.error(fields)
    for key, value in fields.items():
        name = re.sub(r"[\s_-]+", "_", key.strip().lower()).strip("_").removeprefix("expected_")
        if name and row.has(name) and value not in (None, ""):
            raise row.error(f"'{name}' is given twice")
        if not row.has(name):
            row.fields[name] = value
    return row
