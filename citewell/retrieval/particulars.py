"""The day, person, channel or number by which a question picks one of many documents on its topic."""

import calendar
import re

from citewell.core.moments import Day, blanked, days_in
from citewell.core.periods import WEEKDAYS
from citewell.core.words import content_words, words

Spellings = tuple[str, ...]

_MOST = 8
_NAMED = re.compile(
    r"(?<=[\w,] )[A-Z][^\W\d_A-Z]+(?: [A-Z][^\W\d_A-Z]+)*|(?<!\w)[#@][\w.-]*\w|(?<![\w.,$€£-])\d{3,}(?![\w%]|[.,]\d)"
)


def days_of(text: str) -> list[Spellings]:
    return [_spellings(day) for day in days_in(text) if day.day][:_MOST]


def names_of(text: str) -> list[Spellings]:
    rest = blanked(text, [(day.start, day.end) for day in days_in(text)])
    names = dict.fromkeys(" ".join(words(name)) for name in _NAMED.findall(rest) if content_words(name))
    return [(name,) for name in list(names)[:_MOST] if name not in WEEKDAYS]


def _spellings(day: Day) -> Spellings:
    """As phrases for the keyword index, in which 2026-03-17 is three words."""
    month = calendar.month_name[day.month].lower()
    ordinal = f"{day.day}{'th' if 10 < day.day < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day.day % 10, 'th')}"
    numbers = dict.fromkeys((str(day.day), f"{day.day:02}", ordinal))
    pairs = [(number, name) for number in numbers for name in dict.fromkeys((month, month[:3]))]
    return (
        f"{day.year or ''} {day.month:02} {day.day:02}".strip(),
        *(f"{number} {name}" for number, name in pairs),
        *(f"{name} {number}" for number, name in pairs),
        f"{ordinal} of {month}",
    )
