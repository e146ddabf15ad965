"""Finds formulas, names, text boxes and the sheets without cells among the records of an .xls file."""

import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import Literal, NamedTuple

from xlrd.biffh import unpack_unicode, unpack_unicode_update_pos
from xlrd.book import builtin_name_from_code

from citewell.ingest.formats.sheets.formula_tokens import Targets, spelled
from citewell.ingest.formats.sheets.grid import Area, Position
from citewell.ingest.formats.sheets.sheet import Formula, Name, Note, Sheet, address, data_table, quoted
from citewell.ingest.formats.values import ENCRYPTED, UnreadableError


class _Record(IntEnum):
    FORMULA = 0x06
    END = 0x0A
    SHEET_LINKS = 0x17
    NAME = 0x18
    LINKED_NAME = 0x23
    PASSWORD = 0x2F
    CONTINUATION = 0x3C
    OBJECT = 0x5D
    SHEET = 0x85
    QUERY = 0xDC
    LINKED_BOOK = 0x1AE
    TEXT = 0x1B6
    ARRAY = 0x221
    DATA_TABLE = 0x236
    SHARED = 0x4BC
    BEGINNING = 0x809


_WANTED = frozenset(_Record)
_THIS_BOOK, _ADD_INS = b"\x01\x04", b"\x01\x3a"
_POINTERS = (b"\x01", b"\x02")  # tokens that stand for the formula of another cell
_UNKNOWN_RECORD = b"\xff\x7f"
_COMMENT = b"\x19\x00"
_KINDS: dict[int, Literal["chart sheet", "macro sheet"]] = {1: "macro sheet", 2: "chart sheet"}


class Entry(NamedTuple):
    name: str
    offset: int
    is_hidden: bool
    kind: int


class _SavedName(NamedTuple):
    name: str
    is_built_in: bool
    sheet: int  # from 1; 0 for the whole workbook
    tokens: bytes
    size: int


class BookRecords:
    def __init__(self, stream: bytes) -> None:
        self._stream = stream
        self._names: dict[int, _SavedName] = {}  # by the offset of the record
        self.entries: list[Entry] = []
        self.unread: list[tuple[str, Position]] = []
        self.has_queries = False
        books: list[tuple[bytes, list[str]]] = []  # what each is, and its names
        links = b""
        for start, code, data in self._records(0):
            if code == _Record.PASSWORD:
                raise UnreadableError(ENCRYPTED)
            if code == _Record.NAME:
                self._names[start] = _saved_name(data)
            elif code == _Record.SHEET:
                offset, state, kind = struct.unpack_from("<IBB", data)
                self.entries.append(Entry(unpack_unicode(data, 6, lenlen=1), offset, bool(state & 3), kind))
            elif code == _Record.LINKED_BOOK:
                books.append((data[2:], []))
            elif code == _Record.LINKED_NAME and books:
                books[-1][1].append(unpack_unicode(data, 6, lenlen=1))
            elif code == _Record.SHEET_LINKS:
                links = data[2 : 2 + (len(data) - 2) // 6 * 6]
            self.has_queries |= code == _Record.QUERY
        names = [saved.name for saved in self._names.values()]
        self._targets = Targets(names, {}, {})
        for at, (book, first, last) in enumerate(struct.iter_unpack("<HHH", links)):
            what, linked_names = books[book] if book < len(books) else (b"", [])
            if what == _THIS_BOOK:
                self._targets.sheets[at] = self._sheet_range(first, last)
                self._targets.linked_names[at] = names
            elif what == _ADD_INS:
                self._targets.linked_names[at] = linked_names

    def without_names(self) -> bytes:
        """For xlrd, which gives up on a workbook if it cannot evaluate one of them."""
        stream = bytearray(self._stream)
        for start in self._names:
            stream[start : start + 2] = _UNKNOWN_RECORD
        return bytes(stream)

    def names(self) -> Iterator[Name]:
        for saved in self._names.values():
            if saved.size and not saved.name.startswith("_xlfn."):  # the others name macros and newer functions
                formula = spelled(saved.tokens, saved.size, self._targets, (1, 1), is_relative=True)
                sheet = self.entries[saved.sheet - 1].name if 0 < saved.sheet <= len(self.entries) else ""
                yield Name(saved.name, formula or "", sheet, saved.is_built_in)

    def completed(self, entry: Entry, values: Sheet | None) -> Sheet:
        if values is None:
            return Sheet(entry.name, entry.is_hidden, _KINDS.get(entry.kind, "sheet"))
        records = [(code, data) for _, code, data in self._records(entry.offset)]
        for position, formula in self._formulas(records):
            if formula:
                values.formulas[position] = formula
            else:
                self.unread.append((entry.name, position))
        values.notes.extend(Note((1, 1), f"Text box on {quoted(entry.name)}: {text}") for text in _text_boxes(records))
        return values

    def _formulas(self, records: Sequence[tuple[int, bytes]]) -> Iterator[tuple[Position, Formula | None]]:
        """What several cells share is in the record after the first of them."""
        shared = {
            _position(before): (code, data)
            for (earlier, before), (code, data) in pairwise(records)
            if earlier == _Record.FORMULA and code in (_Record.SHARED, _Record.ARRAY, _Record.DATA_TABLE)
        }
        for record in (data for code, data in records if code == _Record.FORMULA):
            position = _position(record)
            if record[22:23] not in _POINTERS:
                yield position, self._spelled("={}", record[20:], position)
                continue
            first = _position(record[23:])
            code, data = shared.get(first, (0, b""))
            if code == _Record.SHARED:
                yield position, self._spelled("={}", data[8:], position, is_relative=True)
            elif not code:
                yield position, None
            elif position == first:
                top, bottom, left, right = (index + 1 for index in struct.unpack_from("<HHBB", data))
                formula = self._spelled("{{={}}}", data[12:], position) if code == _Record.ARRAY else _what_if(data)
                area = Area(top, left, bottom, right) if (bottom, right) != position else None
                yield position, formula and formula._replace(result_area=area)

    def _spelled(self, form: str, counted: bytes, position: Position, is_relative: bool = False) -> Formula | None:
        text = spelled(counted[2:], int.from_bytes(counted[:2], "little"), self._targets, position, is_relative)
        return Formula(form.format(text)) if text else None

    def _sheet_range(self, first: int, last: int) -> str:
        if max(first, last) >= len(self.entries):
            return "#REF"
        names = list(dict.fromkeys((self.entries[first].name, self.entries[last].name)))
        is_plain = all(quoted(name) == name for name in names)
        return ":".join(names) if is_plain else quoted(":".join(names))

    def _records(self, offset: int) -> Iterator[tuple[int, int, bytes]]:
        """Those of one part, less any chart's within it, each with its offset and code."""
        depth = 0
        while offset + 4 <= len(self._stream):
            code, size = struct.unpack_from("<HH", self._stream, offset)
            data, offset = self._stream[offset + 4 : offset + 4 + size], offset + 4 + size
            depth += (code == _Record.BEGINNING) - (code == _Record.END)
            if depth <= 0:
                return
            if depth == 1 and code in _WANTED:
                yield offset - size - 4, code, data


def _saved_name(data: bytes) -> _SavedName:
    flags, length, size, sheet = struct.unpack_from("<HxBH2xH", data)
    name, beyond = unpack_unicode_update_pos(data, 14, known_len=length)
    is_built_in = bool(flags & 0x20)
    return _SavedName(builtin_name_from_code.get(name, name), is_built_in, sheet, data[beyond:], size)


def _position(data: bytes) -> Position:
    row, column = struct.unpack_from("<HH", data)
    return row + 1, column + 1


def _what_if(data: bytes) -> Formula:
    is_by_row, has_two_inputs = bool(data[6] & 0x04), bool(data[6] & 0x08)
    second = address(_position(data[12:])) if has_two_inputs else ""
    return Formula(data_table(address(_position(data[8:])), second, is_by_row or has_two_inputs))


def _text_boxes(records: Sequence[tuple[int, bytes]]) -> Iterator[str]:
    """A shape's text follows in continuations, each with a byte that says how wide its characters are."""
    is_comment, length, text = False, 0, ""
    for code, data in records:
        if code == _Record.OBJECT:
            is_comment = data[4:6] == _COMMENT
        elif code == _Record.TEXT and not is_comment:
            length, text = int.from_bytes(data[10:12], "little"), ""
        elif code == _Record.CONTINUATION and length > 0 and data:
            text += data[1:].decode("utf-16-le" if data[0] else "latin-1", "replace")
            length -= (len(data) - 1) // (2 if data[0] else 1)
            if length <= 0:
                yield text
