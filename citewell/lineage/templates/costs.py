"""Operations whose result or work can far exceed their input. Each is paid for before it runs."""

import re
from collections.abc import Callable, Sized
from typing import Any

from citewell.lineage.templates.budget import MAX_BITS, LimitError, budget

_PERCENT_FIELD = re.compile(r"[%)][-#0 +]*(\*|\d*)(?:\.(\*|\d*))?")  # a `)` may end a mapping key
_MAX_TIME_FORMAT = 200


def pay_for_operator(operator: str, left: Any, right: Any) -> None:
    sizes = budget().weigh(left), budget().weigh(right)
    if operator == "**" and isinstance(left, int) and isinstance(right, int) and right > MAX_BITS:
        raise LimitError("it makes too large a number")
    if operator == "%" and isinstance(left, str):
        _percent_format(left, right)
    if operator == "*":
        for repeated, size, times in ((left, sizes[0], right), (right, sizes[1], left)):
            if isinstance(repeated, str | list | tuple) and isinstance(times, int):
                _text(size * times)


def pay_for_format_field(value: Any, specification: str) -> None:
    _time_format(value, specification)
    _text(budget().weigh(value) + sum(map(int, re.findall(r"\d+", specification))))


def _text(characters: int) -> None:
    budget().spend(0, max(characters, 0))


def _count(items: Any) -> int:
    return len(items) if isinstance(items, Sized) else 1


def _percent_format(template: Any, /, *args: Any, **kwargs: Any) -> None:
    template = str(template)
    widths = [width for field in _PERCENT_FIELD.findall(template) for width in field if width]
    if "*" in widths:
        raise LimitError("it takes a format's width from a value")
    _text(sum(map(int, widths)) + template.count("%(") * budget().weigh((args, kwargs)))


def _time_format(_: Any, format: str) -> None:
    if len(format) > _MAX_TIME_FORMAT:
        raise LimitError("it uses too long a format")


def _pad(_: Any, width: int = 80, *__: Any) -> None:
    _text(int(width))


def _replace(text: Any, old: Any, new: Any, count: Any = None) -> None:
    _text(str(text).count(str(old)) * len(str(new)))


def _join(items: Any, d: Any = "", attribute: Any = None) -> None:
    _text(_count(items) * len(str(d)))


def _indent(text: Any, width: int | str = 4, first: Any = False, blank: Any = False) -> None:
    _text((len(str(text).splitlines()) + 1) * (len(width) if isinstance(width, str) else int(width)))


def _search(text: Any, chars: Any = None, *_: Any, sep: Any = None, **__: Any) -> None:
    """Stripping, and searching from the right, may compare every character with every other."""
    budget().spend(len(str(text)) * len(str(chars or sep)) // 1000)


def _batch(_: Any, linecount: int, fill_with: Any = None) -> None:
    budget().spend(abs(int(linecount)))


def _slice(_: Any, slices: int, fill_with: Any = None) -> None:
    budget().spend(abs(int(slices)) * 5)


def _round(_: Any, precision: int = 0, method: str = "") -> None:
    if abs(precision) > MAX_BITS:
        raise LimitError("it makes too large a number")


def _sum(items: Any, attribute: Any = None, start: Any = 0) -> None:
    if isinstance(start, list | tuple):  # each addition copies all that came before
        budget().spend(_count(items) * budget().weigh((items, start)) // 100)


def _remainder(value: Any, num: Any = 2) -> None:
    pay_for_operator("%", value, num)  # on a string, `is odd` formats it


METHOD_COSTS: dict[str, Callable[..., None]] = {
    **dict.fromkeys(("center", "ljust", "rjust", "zfill"), _pad),
    **dict.fromkeys(("strip", "lstrip", "rstrip", "rfind", "rsplit", "rpartition"), _search),
    "replace": lambda value, *args, **kwargs: _replace(value, *args, **kwargs) if isinstance(value, str) else None,
    "join": lambda separator, items: _join(items, separator),
    "strftime": _time_format,
}
FILTER_COSTS: dict[str, Callable[..., None]] = {
    "batch": _batch,
    "center": _pad,
    "format": _percent_format,
    "indent": _indent,
    "join": _join,
    "replace": _replace,
    "round": _round,
    "slice": _slice,
    "sum": _sum,
    "title": lambda text: budget().spend(len(str(text))),
    "trim": _search,
    **dict.fromkeys(("odd", "even", "divisibleby"), _remainder),
}
