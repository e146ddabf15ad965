"""Spells out a formula of an .xls file, which is saved as tokens in reverse Polish order.

xlrd's decompiler drops brackets, so that A1-(B1-C1) comes out as A1-B1-C1; only its table of functions is used.
"""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from openpyxl.utils import get_column_letter
from xlrd import error_text_from_code
from xlrd.biffh import unpack_unicode_update_pos
from xlrd.formula import func_defs

from citewell.ingest.formats.sheets.formula_text import as_shown
from citewell.ingest.formats.sheets.grid import Position

_ROWS, _COLUMNS = 65_536, 256
_OPERATORS = dict(enumerate(("+", "-", "*", "/", "^", "&", "<", "<=", "=", ">=", ">", "<>", " ", ",", ":"), 0x03))
_WRAPPERS = {0x12: "+{}", 0x13: "-{}", 0x14: "{}%", 0x15: "({})"}
_HINTS = {0x26: 6, 0x27: 6, 0x28: 6, 0x29: 2}  # for the calculator alone, with their sizes
_DELETED = {0x2A: 4, 0x2B: 8, 0x3C: 6, 0x3D: 10}
_OWN_FUNCTION = 255  # of a macro or an add-in, whose name is the first argument


class Targets(NamedTuple):
    """What tokens refer to by number. Other workbooks are not among them."""

    names: Sequence[str]
    sheets: dict[int, str]
    linked_names: dict[int, Sequence[str]]


def spelled(data: bytes, size: int, targets: Targets, position: Position, is_relative: bool) -> str | None:
    """None if any part of it is not understood. In names and shared formulas, references are saved as distances."""
    try:
        return as_shown(_Tokens(data, size, targets, position, is_relative).text())
    except (LookupError, ValueError, struct.error):
        return None


class _Tokens:
    def __init__(self, data: bytes, size: int, targets: Targets, position: Position, is_relative: bool) -> None:
        self._data, self._size, self._targets = data, size, targets
        self._position, self._is_relative = position, is_relative
        self._at, self._constants_at = 0, size
        self._stack: list[str] = []

    def text(self) -> str:
        while self._at < self._size:
            (token,) = self._take("B")
            # An operand has three codes, by how its value is to be passed.
            token = token & 0x1F | 0x20 if token >= 0x20 else token
            if token == 0x19:
                self._attribute()
            elif token in _HINTS:
                self._at += _HINTS[token]
                if token == 0x26:  # it keeps its areas among the constants
                    self._constants_at += 2 + 8 * struct.unpack_from("<H", self._data, self._constants_at)[0]
            else:
                self._stack.append(self._expression(token))
        (text,) = self._stack
        return text

    def _expression(self, token: int) -> str:
        if token in _OPERATORS:
            return _OPERATORS[token].join(self._pop(2))
        if token in _WRAPPERS:
            return _WRAPPERS[token].format(*self._pop(1))
        if token in _DELETED:
            sheet = self._sheet() if token >= 0x3C else ""
            self._at += _DELETED[token] - 2 * bool(sheet)
            return f"{sheet}#REF!"
        match token:
            case 0x16:  # an argument left out
                return ""
            case 0x17:
                text, self._at = unpack_unicode_update_pos(self._data, self._at, lenlen=1)
                return _string(text)
            case 0x1C:
                return str(error_text_from_code[self._take("B")[0]])
            case 0x1D:
                return "TRUE" if self._take("B")[0] else "FALSE"
            case 0x1E | 0x1F:
                return _number(self._take("H" if token == 0x1E else "d")[0])
            case 0x20:
                self._at += 7
                return self._constants()
            case 0x21:
                (function,) = self._take("H")
                return self._call(function, func_defs[function][1])
            case 0x22:
                count, function = self._take("BH")
                return self._call(function, count & 0x7F)
            case 0x23:
                return self._targets.names[int(self._take("I")[0]) - 1]
            case 0x39:
                link, name = self._take("HI")
                return self._targets.linked_names[link][int(name) - 1]
            case 0x24 | 0x2C | 0x3A:
                sheet = self._sheet() if token == 0x3A else ""
                row, column = self._take("HH")
                return sheet + "".join(self._corner(row, column, token))
            case 0x25 | 0x2D | 0x3B:
                return (self._sheet() if token == 0x3B else "") + self._area(token)
        raise ValueError(token)

    def _attribute(self) -> None:
        kind, count = self._take("BH")
        if kind & 0x04:  # the jumps of CHOOSE
            self._at += 2 * (count + 1)
        elif kind & 0x10:
            self._stack.append(f"SUM({self._stack.pop()})")

    def _call(self, function: int, count: int) -> str:
        arguments = self._pop(count)
        name = arguments.pop(0) if function == _OWN_FUNCTION else func_defs[function][0]
        return f"{name}({','.join(arguments)})"

    def _sheet(self) -> str:
        return f"{self._targets.sheets[self._take('H')[0]]}!"

    def _area(self, token: int) -> str:
        top, bottom, left, right = self._take("HHHH")
        first, last = self._corner(top, left, token), self._corner(bottom, right, token)
        if (top, bottom) == (0, _ROWS - 1):
            return f"{first[0]}:{last[0]}"
        if (left & 0xFF, right & 0xFF) == (0, _COLUMNS - 1):
            return f"{first[1]}:{last[1]}"
        return f"{''.join(first)}:{''.join(last)}"

    def _corner(self, row: int, column: int, token: int) -> tuple[str, str]:
        moves_down, moves_across = bool(column & 0x8000), bool(column & 0x4000)
        column &= 0xFF
        if token in (0x2C, 0x2D) or (self._is_relative and token >= 0x3A):
            row = (row + moves_down * (self._position[0] - 1)) % _ROWS
            column = (column + moves_across * (self._position[1] - 1)) % _COLUMNS
        return f"{'' if moves_across else '$'}{get_column_letter(column + 1)}", f"{'' if moves_down else '$'}{row + 1}"

    def _constants(self) -> str:
        """An array's values follow the tokens."""
        resume, self._at = self._at, self._constants_at
        columns, rows = self._take("BH")
        text = ";".join(",".join(self._constant() for _ in range(columns + 1)) for _ in range(rows + 1))
        self._at, self._constants_at = resume, self._at
        return f"{{{text}}}"

    def _constant(self) -> str:
        (kind,) = self._take("B")
        if kind == 0x01:
            return _number(self._take("d")[0])
        if kind == 0x02:
            text, self._at = unpack_unicode_update_pos(self._data, self._at, lenlen=2)
            return _string(text)
        (code,) = self._take("B7x")
        return str(error_text_from_code[code]) if kind == 0x10 else ("FALSE", "TRUE")[code] if kind else ""

    def _take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self._data, self._at)
        self._at += struct.calcsize(f"<{layout}")
        return values

    def _pop(self, count: int) -> list[str]:
        return [self._stack.pop() for _ in range(count)][::-1]


def _string(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _number(value: float) -> str:
    return f"{value:.15G}"
