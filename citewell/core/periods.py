"""The day or days that a question is about."""

import calendar
import re
import warnings
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

import tzlocal

from citewell.core.errors import UsageError

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"

_WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
_NUMBERS = "one two three four five six seven eight nine ten".split()  # noqa: SIM905
_COUNT = rf"(?:\d{{1,3}}|an?|few|{'|'.join(_NUMBERS)})"
_ORDINAL = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?:19|20)\d\d\b)?"
_DAY = (
    rf"(?:{_WEEKDAY},? )?(?:\d{{4}}[-/]\d\d?[-/]\d\d?(?!\d)|\d\d?[/.]\d\d?[/.]\d{{4}}"
    rf"|(?:the )?{_ORDINAL} (?:of )?{MONTH}{_YEAR}|{MONTH}\.? {_ORDINAL}\b{_YEAR})"
    rf"|(?:the )?day before yesterday|yesterday|last night|overnight|today|this morning"
    rf"|(?:last |this |past )?{_WEEKDAY}|{_COUNT} (?:day|week)s? ago"
)
_DAYS = (
    rf"(?:last|past) {_COUNT} (?:day|week|month)s|(?:last|this|past) (?:week|month)\b|{MONTH} (?:19|20)\d\d\b"
    rf"|(?:(?<=\bin )|(?<=since )|(?<=during )|(?<=\blast )){MONTH}"
)
_RANGE = re.compile(
    rf"\b(?:between|from) ({_DAY}|{_ORDINAL}) (?:and|to|until|through) ({_DAY}|now)(?!\w)", re.IGNORECASE
)
_SINGLE = re.compile(
    rf"(?:\b(on|in|since|from|after|starting|around|about|near) (?:the )?)?(?<![\w.])({_DAY}|{_DAYS})(?![^\WT])",
    re.IGNORECASE,
)
_Kind = Literal["on", "around", "since", "between"]
_KINDS: dict[str, _Kind] = {
    **dict.fromkeys(("since", "from", "after", "starting"), "since"),
    **dict.fromkeys(("around", "about", "near"), "around"),
}
_EARLIEST = date(1971, 1, 1)


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    kind: _Kind

    def __str__(self) -> str:
        if self.first != self.last:
            return f"{spelled(self.first)} to {spelled(self.last)}"
        return spelled(self.first) if self.kind in ("on", "between") else f"{self.kind} {spelled(self.first)}"


def spelled(day: date) -> str:
    return f"{WEEKDAYS[day.weekday()].title()} {day.day} {calendar.month_name[day.month]} {day.year}"


def period_phrase(text: str) -> str:
    """The words of a text that say when. A date counts for more than a "today" before it."""
    text = " ".join(text.split())
    if found := _RANGE.search(text):
        return found[0]
    return max((m[0] for m in _SINGLE.finditer(text)), key=lambda words: bool(re.search(r"\d", words)), default="")


def period_of(phrase: str, today: date) -> Period:
    """A date without a year is the latest such date up to today."""
    words = period_phrase(phrase).lower()
    try:
        if between := _RANGE.fullmatch(words):
            last = today if between[2] == "now" else _day(between[2], today)
            bare_day = re.fullmatch(_ORDINAL, between[1])
            has_month = re.search(MONTH, between[1])
            first = (
                last.replace(day=_number(bare_day[0])) if bare_day else _day(between[1], last if has_month else today)
            )
            period = Period(min(first, last), max(first, last), "between")
        elif single := _SINGLE.fullmatch(words) or _SINGLE.fullmatch(f"in {phrase.strip().lower()}"):
            is_day = re.fullmatch(_DAY, single[2])
            first, last = (_day(single[2], today),) * 2 if is_day else _days(single[2], today)
            period = Period(first, last, _KINDS.get(single[1], "on") if is_day else "between")
        else:
            raise ValueError("write it as 2026-03-10, 'last Tuesday' or 'since 9 March 2026'")
        if not _EARLIEST <= period.first <= period.last < date(9000, 1, 1):
            raise ValueError("the year is out of range")
    except (ValueError, OverflowError) as error:
        raise UsageError(f"Cannot read '{phrase}' as a date: {error}.") from error
    return period


def zone_named(name: str) -> tzinfo:
    try:
        return UTC if name.upper() in ("UTC", "Z") else ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise UsageError(f"There is no time zone '{name}'. Name one such as Europe/London or UTC.") from error


def moment(now: datetime | None, zone: tzinfo | None) -> datetime:
    """Now, in the zone that days are counted in: the one given, else now's own, else this machine's."""
    zone = zone or (now and now.tzinfo) or _local_zone()
    return now.replace(tzinfo=zone) if now and not now.tzinfo else (now or datetime.now(zone)).astimezone(zone)


def _local_zone() -> tzinfo:
    """With its daylight-saving rules, where the system names it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            zone = tzlocal.get_localzone()
    except (KeyError, ValueError, OSError):
        return datetime.now().astimezone().tzinfo or UTC
    return UTC if str(zone) == "Etc/UTC" else zone


def _number(word: str) -> int:
    if digits := re.match(r"\d+", word):
        return int(digits[0])
    return _NUMBERS.index(word) + 1 if word in _NUMBERS else 3 if word == "few" else 1


def _day(words: str, today: date) -> date:
    numbers = [int(number) for number in re.findall(r"\d+", words)]
    if month := re.search(rf"\b{MONTH}", words):
        month_number = MONTHS.index(month[0][:3]) + 1
        has_passed = (month_number, numbers[0]) <= (today.month, today.day)
        return date(numbers[1] if numbers[1:] else today.year - (not has_passed), month_number, numbers[0])
    if len(numbers) == 3:
        if numbers[0] > 31:
            return date(*numbers)
        one, other, year = numbers
        if one != other and max(one, other) <= 12 and "." not in words:
            raise ValueError(f"it could be either of two days; write it as {year}-{other:02}-{one:02}")
        return date(year, one, other) if other > 12 else date(year, other, one)
    if words.endswith(" ago"):
        return today - timedelta(_number(words.split()[0]) * (7 if "week" in words else 1))
    if (weekday := words.split()[-1]) in WEEKDAYS:
        back = (today.weekday() - WEEKDAYS.index(weekday)) % 7
        return today - timedelta(back or 7 * words.startswith(("last", "past")))
    return today - timedelta(2 if "before" in words else words == "yesterday")


def _days(words: str, today: date) -> tuple[date, date]:
    lead, *rest = words.split()
    if lead[:3] in MONTHS:
        month = MONTHS.index(lead[:3]) + 1
        year = int(rest[0]) if rest else today.year - (month > today.month)
        return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])
    if len(rest) == 2 or lead == "past":
        length = {"d": 1, "w": 7, "m": 30}[rest[-1][0]] * (_number(rest[0]) if rest[1:] else 1)
        return today - timedelta(length), today
    start = today - timedelta(today.weekday()) if rest == ["week"] else today.replace(day=1)
    if lead == "this":
        return start, today
    end = start - timedelta(1)
    return (start - timedelta(7) if rest == ["week"] else end.replace(day=1)), end
