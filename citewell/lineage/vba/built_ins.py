"""VBA's own constants and functions, as far as SQL is built with them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from citewell.lineage.vba.texts import ARGUMENT, UNKNOWN, UNSET, Array, Value, combined, either, joined, plain, texts_of

CONSTANTS = {"vbcrlf": "\n", "vbnewline": "\n", "vblf": "\n", "vbcr": "\n", "vbtab": "\t", "vbnullstring": ""}


def _character(code: str) -> str:
    return chr(int(code)).replace("\r", "\n") if re.fullmatch(r"[0-9]{1,4}", code) else UNKNOWN


def _replaced(text: str, old: str, new: str) -> str:
    return text.replace(old, new) if old and UNKNOWN not in old and ARGUMENT not in old else text


_OF_ONE_TEXT: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("chr", "chrw"), _character),
    "cstr": str,
    "trim": lambda text: text.strip(" "),
    "ltrim": lambda text: text.lstrip(" "),
    "rtrim": lambda text: text.rstrip(" "),
    "ucase": str.upper,
    "lcase": str.lower,
    "space": lambda _: " ",
}


def built_in(name: str, arguments: Sequence[Value], written: Sequence[str]) -> Value | None:
    """None for any other function. `written` is each argument's code."""
    texts = [texts_of(argument) for argument in arguments]
    if name == "array":
        return Array(tuple(texts))
    if not arguments:
        return None
    if name in _OF_ONE_TEXT:
        return combined(texts[:1], _OF_ONE_TEXT[name])
    if name == "join" and isinstance(arguments[0], Array):
        items = [item for item in arguments[0].items if item != plain(UNSET)]
        return joined(items, texts[1] if texts[1:] else plain(" "))
    if name == "replace" and len(texts) >= 3:
        return combined(texts[:3], _replaced)
    if name == "iif" and len(texts) == 3:
        return either([texts[2], texts[1]], written[0])
    if name == "split" and len(texts) == 2 and len(texts[0]) == 1 and (separator := texts[1][0].text):
        return Array(tuple((replace(texts[0][0], text=part),) for part in texts[0][0].text.split(separator)))
    if name == "left" and (cut := re.fullmatch(rf"len\({re.escape(written[0])}\)-([0-9]{{1,3}})", written[-1])):
        count = int(cut[1])  # as a last comma or AND is taken off
        return combined(texts[:1], lambda text: text if UNKNOWN in text[-count:] else text[: len(text) - count])
    return None
