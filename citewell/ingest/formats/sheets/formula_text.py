"""A formula's spelling: as Excel shows it, and as it changes when it is filled into another cell."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from openpyxl.utils import column_index_from_string, get_column_letter

from citewell.ingest.formats.sheets.grid import Position
from citewell.ingest.formats.sheets.sheet import LAST_COLUMN, LAST_ROW

_STRING = r'"[^"]*"'
_REFERENCE = re.compile(
    rf"{_STRING}|'[^']*'|\[(?:'.|[^\[\]'])*\]"  # strings, and the names of sheets and columns
    r"|(?<![\w.\\$])(?P<reference>\$?[A-Z]{1,3}\$?\d{1,7}|\$?[A-Z]{1,3}:\$?[A-Z]{1,3}|\$?\d{1,7}:\$?\d{1,7})(?![\w.(!\[])"
)
_COORDINATE = re.compile(r"\$?(?:[A-Z]+|\d+)|:")
_STORED_FORMS = re.compile(
    rf"{_STRING}"
    r"|_xlfn\.ANCHORARRAY\((?P<spill>[^()]+)\)"
    r"|_xlfn\.SINGLE\((?P<single>[^()]+)\)"
    r"|(?P<prefix>_xl(?:fn|ws|pm|udf|l|eta|nm)\.)"
    r"|\[\[#This Row\],\s*(?:\[(?P<column>\w+)\]\]|(?=\[))"
    r"|(?<![\w\]\[])\[(?P<book>\d+)\]"
)


class Pattern(NamedTuple):
    """What the cells of a filled formula have in common: its text, with references as distances."""

    parts: tuple[str | tuple[int, int], ...]  # a pair is an axis (0 for rows) and a distance along it

    @classmethod
    def of(cls, formula: str, position: Position) -> "Pattern":
        parts: list[str | tuple[int, int]] = []
        done = 0
        for match in _REFERENCE.finditer(formula):
            if match["reference"] and (coordinates := _relative(match["reference"], position)):
                parts += [formula[done : match.start()], *coordinates]
                done = match.end()
        return cls((*parts, formula[done:]))

    def at(self, position: Position) -> str:
        return "".join(part if isinstance(part, str) else _coordinate(*part, position) for part in self.parts)


def as_shown(stored: str, linked_books: Sequence[str] = ()) -> str:
    """Files spell newer functions, table rows and other workbooks in ways that people never see."""

    def shown(match: re.Match[str]) -> str:
        if match["book"]:
            number = int(match["book"])
            return f"[{linked_books[number - 1]}]" if 0 < number <= len(linked_books) else match[0]
        if match[0].startswith("[["):
            return f"[@{match['column']}]" if match["column"] else "[@"
        if match["spill"] or match["single"]:
            return f"{match['spill']}#" if match["spill"] else f"@{match['single']}"
        return "" if match["prefix"] else match[0]

    return _STORED_FORMS.sub(shown, stored) if "_xl" in stored or "[" in stored else stored


def _relative(reference: str, position: Position) -> list[str | tuple[int, int]]:
    """Nothing for a name that only looks like a cell, such as YTD2026."""
    parts: list[str | tuple[int, int]] = []
    for piece in _COORDINATE.findall(reference):
        if piece[0] in "$:":
            parts.append(piece)
        elif piece.isdigit():
            parts.append((0, int(piece) - position[0]))
        elif (column := column_index_from_string(piece)) <= LAST_COLUMN:
            parts.append((1, column - position[1]))
        else:
            return []
    return parts


def _coordinate(axis: int, distance: int, position: Position) -> str:
    """Past the edge of the sheet a reference wraps around, as it does in Excel."""
    index = position[axis] + distance - 1
    return get_column_letter(index % LAST_COLUMN + 1) if axis else str(index % LAST_ROW + 1)
