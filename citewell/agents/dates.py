"""Spells out days named relative to now, since documents name them by date."""

import calendar
import re
from datetime import date

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# Not "today", which in a question mostly means "at present".
_RELATIVE_DAY = re.compile(
    rf"\b(?:yesterday|last ({'|'.join(_WEEKDAYS)})|(\d{{1,3}}) days ago)\b(?!['’]| of\b| in\b)", re.IGNORECASE
)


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
