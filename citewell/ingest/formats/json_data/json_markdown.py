"""Any JSON as lists and tables, each passage found by its JSON path."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from citewell.core.fences import fenced
from citewell.core.json_values import text_at
from citewell.ingest.formats import limits
from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.json_data.json_text import Number, Parsed
from citewell.ingest.formats.values import Converted, Place, at_lines
from citewell.ingest.spans import MAX_CHARACTERS

_PLAIN_KEY = re.compile(r"[^\W\d]\w*")
_LOOK_ALIKES = ("", "null", "true", "false", "[]", "{}")
_LONGEST_CELL = 300
_LONGEST_NAME = 80

_Path = tuple[str | int, ...]


def document(parsed: Parsed) -> Converted:
    is_lines = len(parsed.values) > 1
    writer = _Writer(parsed.lines if is_lines else ())
    if parsed.values:
        writer.write(list(parsed.values) if is_lines else parsed.values[0], (), "")
    if parsed.comments:
        writer.composer.heading("Comments", 2)
        lines = [line for line, _ in parsed.comments]
        rows = [(str(line), words) for line, words in parsed.comments]
        writer.composer.table(("Line", "Comment"), rows, lambda first, last: at_lines(lines[first], lines[last]))
    return writer.composer.finish()


class _Writer:
    def __init__(self, lines: Sequence[int]) -> None:
        self.composer = Composer()
        self._lines = lines  # of each value, in JSON Lines
        self._heading = ""

    def write(self, value: Any, path: _Path, name: str) -> None:
        """`name` is that of the nearest object with one, without which a part of it would say little."""
        name = _name_of(value) or name
        if header := _columns(value):
            limits.CELLS.require(sum(map(len, value)))
            self._enter(path, name)
            rows = [[_short(item[key]) or "" if key in item else "" for key in header] for item in value]
            self.composer.table(header, rows, lambda first, last: self._place((*path, first), (*path, last)))
        elif isinstance(value, dict | list) and value:
            self._write_entries(value, path, name)
        elif isinstance(value, str) and "\n" in value.strip():
            self._enter(path, name)
            self.composer.code(value, "text", lambda first, last: self._place(path, path))
        else:
            self._add([_scalar(value)], path, self._place(path, path), name)

    def _write_entries(self, value: dict[str, Any] | list[Any], path: _Path, name: str) -> None:
        """Small entries are gathered into passages. A record in a list, or a large entry, is written on its own."""
        keys: list[str | int] = []
        texts: list[str] = []
        size = 0

        def flush() -> None:
            if texts:
                is_whole = len(keys) == len(value) and bool(path or not self._lines)
                place = self._place(path, path) if is_whole else self._place((*path, keys[0]), (*path, keys[-1]))
                self._add(texts, path, place, name)
            keys.clear()
            texts.clear()

        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            text = None if isinstance(key, int) and isinstance(entry, dict) and entry else _if_small(key, entry)
            if text is None or size + len(text) > MAX_CHARACTERS:
                flush()
                size = 0
            if text is None:
                self.write(entry, (*path, key), name)
            else:
                keys.append(key)
                texts.append(text)
                size += len(text) + 1
        flush()

    def _add(self, texts: list[str], path: _Path, place: Place, name: str) -> None:
        self._enter(path, name)
        self.composer.text_only("\n".join(texts))
        self.composer.passage("\n".join(texts), place)

    def _enter(self, path: _Path, name: str) -> None:
        heading = _json_path(path).removeprefix("$").removeprefix(".") or (self._heading and "$")
        if heading != self._heading:
            self._heading = heading
            self.composer.heading(f"{heading} ({name})" if name else heading, 2)

    def _place(self, first: _Path, last: _Path) -> Place:
        if not self._lines:
            return Place(_json_path(first) if first == last else f"{_json_path(first)} to {_json_path(last)}")
        lines = at_lines(self._lines[int(first[0])], self._lines[int(last[0])])
        within = dict.fromkeys(_json_path(path[1:]) for path in (first, last) if path[1:])
        return Place(", ".join(filter(None, (lines.locator, " to ".join(within)))), lines.fragment)


def _json_path(path: _Path) -> str:
    return "$" + "".join(
        f".{step}" if _PLAIN_KEY.fullmatch(str(step)) else f"[{json.dumps(step, ensure_ascii=False)}]" for step in path
    )


def _name_of(value: Any) -> str:
    names = (text_at(value, key) for key in ("name", "title", "id", "key"))
    return next((name for name in names if 0 < len(name) <= _LONGEST_NAME), "")


def _scalar(value: Any) -> str:
    """A string is quoted only where it would be taken for something else."""
    if isinstance(value, Number) or (isinstance(value, str) and value.strip() == value not in _LOOK_ALIKES):
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def _short(value: Any) -> str | None:
    """The value on one line, if it is a scalar or a short list of them."""
    if isinstance(value, list) and value:
        if len(value) > _LONGEST_CELL or any(isinstance(item, dict | list) for item in value):
            return None
        items = list(map(_scalar, value))
        is_clear = sum(map(len, items)) < _LONGEST_CELL and not any("," in item or "\n" in item for item in items)
        return ", ".join(items) if is_clear else None
    if (isinstance(value, dict) and value) or (isinstance(value, str) and "\n" in value.strip()):
        return None
    return _scalar(value)


def _columns(value: Any) -> list[str]:
    """The keys of a list of flat objects, unless its table would be mostly empty."""
    if not _is_records(value) or any(_short(cell) is None for item in value for cell in item.values()):
        return []
    header = list(dict.fromkeys(key for item in value for key in item))
    return header if all(value) and len(header) * len(value) <= 3 * sum(map(len, value)) else []


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 1 and all(isinstance(item, dict) for item in value)


def _if_small(key: str | int, value: Any) -> str | None:
    """The entry as a nested list, unless it is too long for a passage or holds records."""
    lines, size = [], 0
    waiting: list[Iterator[tuple[str | int, Any]]] = [iter([(key, value)])]
    while waiting:
        if (entry := next(waiting[-1], None)) is None:
            waiting.pop()
            continue
        (key, value), indent = entry, "  " * (len(waiting) - 1)
        label = f"{indent}- {f'[{key}]' if isinstance(key, int) else _scalar(key)}:"
        if (short := _short(value)) is not None:
            lines.append(f"{indent}- {short}" if isinstance(key, int) else f"{label} {short}")
        elif isinstance(value, str):
            lines.append("\n".join([label, *(f"{indent}  {line}" for line in fenced(value.strip("\n")).split("\n"))]))
        elif _is_records(value):
            return None
        else:
            lines.append(label)
            waiting.append(iter(value.items()) if isinstance(value, dict) else enumerate(value))
        if (size := size + len(lines[-1]) + 1) > MAX_CHARACTERS:
            return None
    return "\n".join(lines)
