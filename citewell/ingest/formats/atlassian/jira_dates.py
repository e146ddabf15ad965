"""Dates as Jira and Confluence write them, and as a spreadsheet saves them again."""

import re
from datetime import date

from citewell.core.periods import MONTHS, month_number

_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = tuple(
    re.compile(rf"(?:[a-z]{{3,9}}, )?{form}(?![\d/])", re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<day>\d\d?)[-/ ]{_MONTH},?[-/ ]{_YEAR}",
        rf"{_MONTH}[-/ ](?P<day>\d\d?),?[-/ ]{_YEAR}",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        r"(?P<day>\d\d?)(?P<either_way>[-/])(?P<month>\d\d?)[-/](?P<year>\d{4})",
    )
)


def iso_date(written: str) -> str | None:
    """The day on which the text starts, in its own time zone. None if it is ambiguous, like 09/03/2026."""
    match = next(filter(None, (form.match(written.strip()) for form in _FORMS)), None)
    if match is None:
        return None
    day, year = int(match["day"]), int(match["year"])
    month = int(match["month"]) if match["month"].isdigit() else month_number(match["month"])
    if "either_way" in match.groupdict():
        if day != month and max(day, month) <= 12:
            return None
        day, month = max(day, month), min(day, month)
    try:
        return date(year if year > 99 else 2000 + year, month, day).isoformat()
    except ValueError:
        return None


def shown_date(written: str) -> str:
    """The ISO date, or the text as written where it is not sure."""
    return iso_date(written) or written.strip()
