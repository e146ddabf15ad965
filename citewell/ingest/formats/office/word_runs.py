"""The characters of a Word run, and the fields that decide which runs are shown."""

import re
from contextlib import suppress
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from citewell.ingest.formats import limits
from citewell.ingest.formats.office.package import is_on, number, setting

UNKNOWN_SYMBOL = "\ufffd"
_SPACING = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# These fonts draw their own signs in the places of ordinary letters.
_SYMBOLS = {
    "symbol": {
        **dict(zip(b"abcdefghiklmnopqrstuwxyz", "αβχδεφγηικλμνοπθρστυωξψζ", strict=True)),
        **dict(zip(b"DFGLPQSW", "ΔΦΓΛΠΘΣΩ", strict=True)),
        **dict(
            zip(b"\xa3\xa5\xac\xad\xae\xaf\xb0\xb1\xb3\xb4\xb7\xb8\xb9\xbb\xd6\xde", "≤∞←↑→↓°±≥×•÷≠≈√⇒", strict=True)
        ),
        **{code: chr(code) for code in b" !#%&()+,-./0123456789:;<=>?[]_{|}"},
    },
    "wingdings": dict(zip(b"JLlno\xa7\xa8\xdf\xe0\xe8\xfb\xfc\xfd\xfe", "☺☹●■☐▪☐←→→✗✓☒☑", strict=True)),
}
_HYPERLINK = re.compile(r'\s*HYPERLINK\s+"?([^"\s]+)"?(?:\s+\\l\s+"([^"]+)")?', re.IGNORECASE)
_LONGEST_INSTRUCTION = 4000


def characters(element: Element) -> str:
    if element.tag == "t":
        return element.text or ""
    if element.tag in ("sym", "symEx"):
        with suppress(ValueError, OverflowError):
            code = int(element.get("char", ""), 16)
            if signs := _SYMBOLS.get(element.get("font", "").lower()):
                return signs.get(code & 0xFF, UNKNOWN_SYMBOL)
            return UNKNOWN_SYMBOL if 0xF000 <= code <= 0xF0FF else chr(code)
    if (box := element.find("ffData/checkBox")) is not None:
        return "☒" if is_on(box, "default" if box.find("checked") is None else "checked") else "☐"
    if (choices := element.find("ffData/ddList")) is not None:
        return setting(choices, f"listEntry[{max(number(setting(choices, 'result')), 0) + 1}]")
    return _SPACING.get(element.tag, "")


def link_in(instruction: str) -> str:
    match = _HYPERLINK.match(instruction)
    return "#".join(filter(None, match.groups())) if match else ""


@dataclass
class _Field:
    instruction: str = ""
    has_result: bool = False


class Fields:
    """The fields open at the place reached. Each is an instruction, which is not shown, and then its result."""

    def __init__(self) -> None:
        self._open: list[_Field] = []

    @property
    def is_in_instruction(self) -> bool:
        return not all(field.has_result for field in self._open)

    @property
    def address(self) -> str:
        return next(filter(None, (link_in(field.instruction) for field in self._open)), "")

    def end_paragraph(self) -> None:
        """A field that is never closed must not hide the rest of the document."""
        self._open = [field for field in self._open if field.has_result and not link_in(field.instruction)]

    def follow(self, element: Element) -> None:
        step = element.get("fldCharType")
        if step == "begin":
            self._open.append(_Field())
            limits.NESTING.require(len(self._open))
        elif self._open and step == "separate":
            self._open[-1].has_result = True
        elif self._open and step == "end":
            self._open.pop()
        elif self._open and element.tag == "instrText":
            self._open[-1].instruction = (self._open[-1].instruction + (element.text or ""))[:_LONGEST_INSTRUCTION]
