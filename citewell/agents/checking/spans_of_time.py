"""Whether a text speaks of the day, month, quarter or year that a question asks about."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from citewell.core.casing import lowered
from citewell.core.moments import blanked, days_in
from citewell.core.periods import MONTH, month_number

_QUARTER = re.compile(r"(?<![A-Za-z_])Q([1-4])\b|\b(first|second|third|fourth) quarter\b", re.IGNORECASE)
_YEAR = re.compile(r"(?<![\w$€£.,/#-])(?:FY ?)?((?:19|20)\d\d)(?![\w%]|[.,]\d)")
_MONTH_ALONE = re.compile(rf"(?:(?<=\bin )|(?<=\bfor )|(?<=: )|(?<=; )|^(?=\w+:))({MONTH})", re.IGNORECASE)
_OPEN_ENDED = re.compile(r"\b(?:since|from|after|before|until|till|by|as of|starting|effective) (?:\w+ )?$", re.I)
_RANGE = re.compile(r" ?(?:[-–]|to|and|through|until) ?")
_ORDINALS = ("first", "second", "third", "fourth")
_LEAP_YEAR = 2000


@dataclass(frozen=True)
class Stretch:
    """Days of a year, counted from 1. A year that goes unsaid is 0."""

    start: int
    end: int
    year: int
    first: int = 1
    last: int = 366

    def meets(self, other: "Stretch", lead_days: int) -> bool:
        if self.year and other.year and self.year != other.year:
            return other.year == self.year - 1 and self.first - lead_days + 366 <= other.last < other.first + 31
        return other.first <= self.last and self.first - lead_days <= other.last


def stretches_asked(question: str) -> list[Stretch]:
    """Empty if it asks about all that came before or after."""
    found = _stretches_in(question)
    return [] if _is_unbounded(question, found) else found


def _stretches_in(text: str) -> list[Stretch]:
    found = []
    for day in days_in(text):
        with suppress(ValueError):
            days = (_number(day.month, day.day),) * 2 if day.day else _months(day.month, day.month)
            found.append(Stretch(day.start, day.end, day.year, *days))
    rest = blanked(text, [(stretch.start, stretch.end) for stretch in found])
    years = [Stretch(*match.span(), int(match[1])) for match in _YEAR.finditer(rest)]
    parts = [(m, month_number(m[1]), 0) for m in _MONTH_ALONE.finditer(rest)]
    parts += [(m, 3 * int(m[1] or _ORDINALS.index(lowered(m[2])) + 1) - 2, 2) for m in _QUARTER.finditer(rest)]
    for match, month, more in parts:
        found.append(Stretch(*match.span(), years[0].year if len(years) == 1 else 0, *_months(month, month + more)))
    return sorted(found if parts and len(years) == 1 else [*found, *years], key=lambda stretch: stretch.start)


def is_of_that_time(asked: list[Stretch], text: str, lead_days: int) -> bool | None:
    """None if the text does not tell: it has no date, or one such as "since 2019" that holds for long."""
    given = _stretches_in(text)
    if any(own.meets(other, lead_days) for own in asked for other in given):
        return True
    return False if given and not _is_unbounded(text, given) else None


def _is_unbounded(text: str, stretches: list[Stretch]) -> bool:
    gaps = (text[one.end : other.start] for one, other in pairwise(stretches))
    return any(map(_RANGE.fullmatch, gaps)) or any(_OPEN_ENDED.search(text[: s.start][-30:]) for s in stretches)


def _number(month: int, day: int) -> int:
    return date(_LEAP_YEAR, month, day).timetuple().tm_yday


def _months(first: int, last: int) -> tuple[int, int]:
    return _number(first, 1), 366 if last == 12 else _number(last + 1, 1) - 1
