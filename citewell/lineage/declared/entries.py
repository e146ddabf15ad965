"""Parsed YAML and JSON that remembers its lines, read without trusting its shape."""

from collections.abc import Iterable, Mapping
from typing import Any

from citewell.core.words import well_formed
from citewell.lineage.declarations import Lines


class Entry(dict[str, Any]):
    """A mapping whose accessors give an empty value for a part that is missing or of another type."""

    def __init__(self, values: Mapping[str, Any] | None = None, lines: Lines = (1, 1)) -> None:
        super().__init__(values or {})
        self.lines = lines
        self.key_lines: dict[str, Lines] = {}  # each key with its value, where the parser tells

    def text(self, *keys: str) -> str:
        """The first of these keys that holds some text."""
        return next(filter(None, (text_of(self.get(key)) for key in keys)), "")

    def texts(self, key: str) -> list[str]:
        return [text for item in as_list(self.get(key)) if (text := text_of(item))]

    def child(self, *path: str) -> "Entry":
        entry = self
        for key in path:
            entry = entry._nested(entry.get(key))
        return entry

    def children(self, key: str) -> list["Entry"]:
        return [self._nested(item) for item in as_list(self.get(key)) if isinstance(item, dict)]

    def lines_of(self, key: str) -> Lines:
        return self.key_lines.get(key, self.lines)

    def _nested(self, value: object) -> "Entry":
        return value if isinstance(value, Entry) else Entry(value if isinstance(value, dict) else None, self.lines)


def text_of(value: object) -> str:
    return well_formed(str(value)).strip() if isinstance(value, str | int | float) else ""


def as_list(value: object) -> list[Any]:
    """People write one item without the list around it."""
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def distinct(texts: Iterable[str], besides: str = "") -> tuple[str, ...]:
    """The first spelling of each, in order."""
    found: dict[str, str] = {}
    for text in texts:
        if text and text.casefold() != besides.casefold():
            found.setdefault(text.casefold(), text)
    return tuple(found.values())


def problem(line: int, cause: str) -> str:
    return f"line {line}: {cause}"


def line_of(problem: str) -> int:
    return int(problem.removeprefix("line ").partition(":")[0])
