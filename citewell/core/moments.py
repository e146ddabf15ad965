"""Dates, weekdays and times of day, however they are spelt."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from citewell.core.casing import lowered
from citewell.core.periods import WEEKDAYS, month_number

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?(?![\d:]|[.,]\d)"
_DAYS = rf"(?P<day>{_DAY})(?: ?(?:[-–]|to|and) ?(?P<last>{_DAY}))?"
_YEAR = r"[12]\d{3}(?!\d)"
_FORMS = tuple(
    re.compile(rf"(?<![\w.]){form}", re.IGNORECASE)
    for form in (
        rf"(?P<year>{_YEAR})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)T?",
        rf"date(?:time)?\((?P<year>{_YEAR}), ?(?P<month>\d\d?), ?(?P<day>\d\d?)\b",
        rf"(?P<either>\d\d?)[/.-](?P<other>\d\d?)[/.-](?P<year>{_YEAR})",
        rf"(?P<day>\d\d?)[/-](?P<month>{_MONTH})[/-](?P<year>\d{{4}}|\d\d)\b",
        rf"{_DAYS} (?:of )?(?P<month>{_MONTH})(?: ?,? (?P<year>{_YEAR}))?",
        rf"(?P<month>{_MONTH}) +(?P<day>\d\d?) \d\d:\d\d:\d\d (?P<year>{_YEAR})(?: [+-]\d{{4}})?",  # as git has it
        rf"(?P<month>{_MONTH}) {_DAYS}(?: ?,? ?(?P<year>{_YEAR}))?",
        rf"(?P<month>{_MONTH}),? (?:of )?(?P<year>{_YEAR})",
        rf"(?P<year>{_YEAR})-(?P<month>0[1-9]|1[0-2])(?![\d-])",
        rf"(?-i:(?=[A-Z])(?<!^)(?!May\b|Mar\b|Jan\b))(?P<month>{_MONTH})",
    )
)
_TIME = re.compile(
    r"(?<![\w:.])(?P<hour>[01]?\d|2[0-3])(?::(?P<minute>[0-5]\d)(?::[0-5]\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d\b)?(?![\d:])"
    r"|(?= ?[ap]\.?m\b))(?: ?(?P<half>[ap])\.?m\b\.?)?|\b(?P<word>noon|midnight)\b",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(rf"\b({'|'.join(WEEKDAYS)})s?\b|\b(?-i:(Mon|Tue|Wed|Thu|Fri))\b", re.IGNORECASE)


@dataclass(frozen=True)
class Day:
    """What is not stated is 0."""

    start: int
    end: int
    year: int
    month: int
    day: int

    def fits(self, other: "Day") -> bool:
        """Whether `other` is this day, or lies in this month. Its year may go unsaid."""
        return (
            self.month == other.month and self.day in (0, other.day) and (not self.year or other.year in (0, self.year))
        )


@dataclass(frozen=True)
class Time:
    start: int
    end: int
    minutes: int


def days_in(text: str) -> list[Day]:
    """Both readings of 04/07/2026, and both ends of "3-5 May"."""
    days: list[Day] = []
    for form in _FORMS:
        rest = blanked(text, [(day.start, day.end) for day in days])
        days += [day for match in form.finditer(rest) for day in _days(match)]
    return sorted(days, key=lambda day: day.start)


def times_in(text: str) -> list[Time]:
    times = []
    for match in _TIME.finditer(text):
        hour = int(match["hour"] or 12 * (match["word"].lower() == "noon"))
        if match["half"]:
            hour = hour % 12 + 12 * (match["half"].lower() == "p")
        times.append(Time(*match.span(), 60 * hour + int(match["minute"] or 0)))
    return times


def weekdays_named(text: str) -> set[str]:
    return {
        next(day for day in WEEKDAYS if day.startswith(lowered(full or short)))
        for full, short in _WEEKDAY.findall(text)
    }


def weekday_of(day: Day) -> str | None:
    with suppress(ValueError):
        return WEEKDAYS[date(day.year, day.month, day.day).weekday()]
    return None


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """With what is already understood put out of sight, and all else in its place."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def _days(match: re.Match[str]) -> Iterator[Day]:
    parts = {name: value for name, value in match.groupdict().items() if value}
    year = int(parts.get("year", 0))
    year += 2000 * (0 < year < 100)
    if "either" in parts:
        pairs = [(int(parts["either"]), int(parts["other"])), (int(parts["other"]), int(parts["either"]))]
    elif parts["month"] == "may" and not year:
        pairs = []
    else:
        month = int(parts["month"]) if parts["month"].isdigit() else month_number(parts["month"])
        pairs = [(month, int(lowered(parts[name]).rstrip("stndrh"))) for name in ("day", "last") if name in parts] or [
            (month, 0)
        ]
    yield from (
        Day(*match.span(), year, month, day) for month, day in dict.fromkeys(pairs) if 1 <= month <= 12 and day <= 31
    )
