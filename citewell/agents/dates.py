"""Days as questions and documents name them."""

import calendar
import re
from contextlib import suppress
from datetime import date

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# Not "today", which in a question mostly means "at present".
_RELATIVE_DAY = re.compile(
    rf"\b(?:yesterday|last ({'|'.join(_WEEKDAYS)})|(\d{{1,3}}) days ago)\b(?!['’]| of\b| in\b)", re.IGNORECASE
)


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
_DAY = re.compile(
    rf"\b(\d\d?)(?:st|nd|rd|th)? (?:of )?{_MONTH}|\b{_MONTH}\.? (\d\d?)(?:st|nd|rd|th)?\b|\b\d{{4}}-(\d\d)-(\d\d)",
    re.IGNORECASE,
)


def days_named(text: str) -> set[int]:
    """Each date in the text as a day of the year, since years often go unsaid."""
    days = set()
    for day, month, month_first, day_second, iso_month, iso_day in _DAY.findall(text):
        number = int(iso_month or _MONTHS.index((month or month_first).lower()) + 1)
        with suppress(ValueError):
            days.add(date(2000, number, int(day or day_second or iso_day)).timetuple().tm_yday)
    return days


def with_dates(question: str, today: date) -> str:
    """Turns "last Tuesday" into "on Tuesday 10 March 2026": the latest Tuesday before today."""

    def spelled(match: re.Match[str]) -> str:
        weekday, days = match.groups()
        back = ((today.weekday() - _WEEKDAYS.index(weekday.lower())) % 7 or 7) if weekday else int(days or 1)
        day = date.fromordinal(max(1, today.toordinal() - back))
        has_preposition = re.search(r"\b(?:on|since|from|until|before|after|for|of|to)\s+$", question[: match.start()])
        text = f"{calendar.day_name[day.weekday()]} {day.day} {calendar.month_name[day.month]} {day.year}"
        return text if has_preposition else f"on {text}"

    return _RELATIVE_DAY.sub(spelled, question)
