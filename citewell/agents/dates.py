"""Days as questions and documents name them."""

import re
from contextlib import suppress
from datetime import date

from citewell.core.periods import MONTH, WEEKDAYS, month_number, period_of, spelled

# Not "today", which in a question mostly means "at present".
_RELATIVE_DAY = re.compile(
    rf"\b(?:(?:the )?day before yesterday|yesterday|last (?:{'|'.join(WEEKDAYS)})|\d{{1,3}} days ago)\b"
    r"(?!['’]| last week| of\b| in\b)",
    re.IGNORECASE,
)
_PREPOSITION = re.compile(r"\b(?:on|since|from|until|before|after|for|of|to|around|between|and)\s+$", re.IGNORECASE)
_DAY = re.compile(
    rf"\b(\d\d?)(?:st|nd|rd|th)? (?:of )?({MONTH})|\b({MONTH})\.? (\d\d?)(?:st|nd|rd|th)?\b|\b\d{{4}}-(\d\d)-(\d\d)",
    re.IGNORECASE,
)


def days_named(text: str) -> set[int]:
    """Each date in the text as a day of the year, since years often go unsaid."""
    days = set()
    for day, month, month_first, day_second, iso_month, iso_day in _DAY.findall(text):
        number = int(iso_month or month_number(month or month_first))
        with suppress(ValueError):
            days.add(date(2000, number, int(day or day_second or iso_day)).timetuple().tm_yday)
    return days


def with_dates(question: str, today: date) -> str:
    """Turns "last Tuesday" into "on Tuesday 10 March 2026": the latest Tuesday before today."""

    def in_full(match: re.Match[str]) -> str:
        text = spelled(period_of(match[0], today).first)
        return text if _PREPOSITION.search(question[: match.start()]) else f"on {text}"

    return _RELATIVE_DAY.sub(in_full, question)
