"""JSON read a piece at a time, so that each piece has its lines and damage loses only what it touches."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from citewell.lineage.declared.entries import Entry, problem

_decoder = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"[\s\ufeff]*")
_BETWEEN_RECORDS = re.compile(r"[\s\ufeff,\[\]\x1e]*")
_RECORD_ON_NEXT_LINE = re.compile(r"\s*\n\{|\s*\Z")


class _Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.line = 1

    def move(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def skip(self, pattern: re.Pattern[str] = _SPACE) -> str:
        """Gives the next character, or nothing at the end."""
        if match := pattern.match(self.text, self.position):
            self.move(match.end())
        return self.text[self.position : self.position + 1]

    def take(self, marks: str) -> str:
        if not (mark := self.skip()) or mark not in marks:
            raise json.JSONDecodeError(f"Expecting {' or '.join(marks)}", self.text, self.position)
        self.move(self.position + 1)
        return mark

    def value(self, beyond: int | None = None) -> Any:
        self.skip()
        first = self.line
        if beyond is None:
            value, end = _decoder.raw_decode(self.text, self.position)
        else:
            value, length = _decoder.raw_decode(self.text[self.position : beyond])
            end = self.position + length
        self.move(end)
        return Entry(value, (first, self.line)) if isinstance(value, dict) else value

    def names(self) -> Iterator[str]:
        """The keys of an object; the caller reads each one's value."""
        self.take("{")
        mark = self.take("}") if self.skip() == "}" else ","
        while mark == ",":
            key = self.value()
            self.take(":")
            yield str(key)
            mark = self.take(",}")


def read_sections(text: str, wanted: Collection[str], problems: list[str]) -> Entry:
    """The wanted objects of one large object, as far as the text is whole."""
    cursor = _Cursor(text)
    sections = Entry()
    try:
        for name in cursor.names():
            if name in wanted and cursor.skip() == "{":
                section = sections[name] = Entry()
                for key in cursor.names():
                    section[key] = cursor.value()
            else:
                cursor.value()
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", cursor.line)
        problems.append(problem(line, f"{_cause(error)}, so what follows is not read; write the file again"))
    return sections


def read_records(text: str, problems: list[str]) -> Iterator[Entry]:
    """The objects of JSON Lines, of an array, or of a text that holds just one."""
    cursor = _Cursor(text)
    is_array = cursor.skip() == "["
    while cursor.skip(_BETWEEN_RECORDS):
        start, line = cursor.position, cursor.line
        line_end = len(text) if is_array or (found := text.find("\n", start)) < 0 else found
        try:
            # A record that is cut short must not run on into the next.
            record = cursor.value(line_end if not is_array and _RECORD_ON_NEXT_LINE.match(text, line_end) else None)
        except (ValueError, RecursionError) as error:
            problems.append(problem(line, f"{_cause(error)}, so this record is left out; correct or remove it"))
            before = text[text.rfind("\n", 0, start) + 1 : start]
            following = re.compile(rf"\n[ \t]{{0,{min(len(before), 16)}}}\{{").search(text, start)
            cursor.move(following.start() if following else len(text))
            continue
        if isinstance(record, Entry):
            yield record
        else:
            problems.append(problem(line, "this is not a JSON object; correct or remove it"))
            cursor.move(cursor.position if is_array else max(line_end, cursor.position))


def _cause(error: Exception) -> str:
    detail = error.msg.removesuffix(" at").removesuffix(" starting") if isinstance(error, json.JSONDecodeError) else ""
    return f"the JSON is broken or cut off ({detail or 'too deep or too large a value'})"
