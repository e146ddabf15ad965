"""The day or days that a question is about."""

import calendar
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

import tzlocal

from citewell.core.casing import lowered
from citewell.core.errors import UsageError

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"

_WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
_SHORT_WEEKDAY = r"(?:mon|tues?|wed|thur?s?|fri|sat|sun)\b"
_NUMBERS = "one two three four five six seven eight nine ten".split()  # noqa: SIM905
_COUNT = rf"(?:\d{{1,3}}|an?|few|{'|'.join(_NUMBERS)})"
_ORDINAL = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:(?:,? |-)(?:19|20)\d\d\b|,? (?:of )?(?:last|this) year)?"
_DAY = (
    rf"(?:{_WEEKDAY},? )?(?:\d{{4}}[-/]\d\d?[-/]\d\d?(?!\d)|\d\d?[/.]\d\d?[/.]\d{{4}}|\d\d?/\d\d?(?:/\d\d)?(?![\d/])"
    rf"|(?:the )?{_ORDINAL}(?: of | |-){MONTH}{_YEAR}|{MONTH}\.? {_ORDINAL}\b{_YEAR}|the \d\d?(?:st|nd|rd|th)(?! \w))"
    rf"|(?:the )?day before yesterday|yesterday|last night|overnight|today|this morning|{_WEEKDAY} (?:of )?last week"
    rf"|(?:last |this |past )?{_WEEKDAY}|(?:last |this |(?<=\bon )){_SHORT_WEEKDAY}|{_COUNT} (?:day|week)s? ago"
)
_DAYS = (
    rf"(?:last|past) {_COUNT} (?:day|week|month)s|(?:(?:last|this|the) )?weekend|{_COUNT} months? ago"
    rf"|(?:last|this|past) (?:week|month|quarter|year)\b|q[1-4]{_YEAR}|(?:early|mid|late)[ -]{MONTH}{_YEAR}"
    rf"|{MONTH} (?:(?:19|20)\d\d\b|last year)|(?:(?<=\bin )|(?<=since )|(?<=during )|(?<=\blast )){MONTH}"
)
_END = rf"{_DAY}|{_DAYS}|{MONTH}"
_RANGE = re.compile(
    rf"\b(?:between|from) ({_END}|{_ORDINAL}) (?:and|to|until|through) ({_END}|now)(?!\w)", re.IGNORECASE
)
_SINGLE = re.compile(
    rf"(?:\b(on|in|over|since|from|after|starting|around|about|near) (?:the )??)?(?<![\w./])({_DAY}|{_DAYS})(?![^\WT])",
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


def month_number(name: str) -> int:
    return MONTHS.index(lowered(name[:3])) + 1


def period_phrase(text: str) -> str:
    """The words of a text that say when. A date counts for more than a "today" before it."""
    text = " ".join(text.split())
    if found := _RANGE.search(text):
        return found[0]
    return max((m[0] for m in _SINGLE.finditer(text)), key=lambda words: bool(re.search(r"\d", words)), default="")


def period_of(phrase: str, today: date) -> Period:
    """A date without a year is the latest such date up to today."""
    words = lowered(period_phrase(phrase))
    try:
        if between := _RANGE.fullmatch(words):
            last = today if between[2] == "now" else _span(between[2], today)[1]
            if re.fullmatch(_ORDINAL, between[1]):
                first = last.replace(day=_number(between[1]))
            else:
                first = _span(between[1], min(last, today) if re.search(MONTH, between[1]) else today)[0]
            period = Period(min(first, last), max(first, last), "between")
        elif single := _SINGLE.fullmatch(words) or _SINGLE.fullmatch(f"in {lowered(phrase.strip())}"):
            first, last = _span(single[2], today)
            period = Period(first, last, _KINDS.get(single[1], "on") if first == last else "between")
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


def _span(words: str, today: date) -> tuple[date, date]:
    if "last year" in words and words != "last year":
        words = re.sub(r",? (?:of )?last year", f" {today.year - 1}", words)
    words = re.sub(r",? (?:of )?this year", f" {today.year}", words) if words != "this year" else words
    is_day = re.fullmatch(_DAY, words) or re.fullmatch(_SHORT_WEEKDAY, words)
    return (_day(words, today),) * 2 if is_day else _days(words, today)


def _day(words: str, today: date) -> date:
    numbers = [int(number) for number in re.findall(r"\d+", words)]
    if month := re.search(rf"\b{MONTH}", words):
        return _latest(numbers[0], month_number(month[0]), numbers[1:], today)
    if len(numbers) > 1:
        if numbers[0] > 31:
            return date(*numbers)
        one, other, *year = numbers
        if one != other and max(one, other) <= 12 and "." not in words:
            raise ValueError("it could be either of two days; write it as 2026-03-10")
        return _latest(*((other, one) if other > 12 else (one, other)), [y + 2000 * (y < 100) for y in year], today)
    if words.endswith(" ago"):
        return today - timedelta(_number(words.split()[0]) * (7 if "week" in words else 1))
    if numbers:
        return (today if numbers[0] <= today.day else today.replace(day=1) - timedelta(1)).replace(day=numbers[0])
    if named := re.search(rf"\b(?:{_WEEKDAY}|{_SHORT_WEEKDAY})", words):
        back = today.weekday() - [name[:3] for name in WEEKDAYS].index(named[0][:3])
        if words.endswith("last week"):
            return today - timedelta(back + 7)
        return today - timedelta(back % 7 or 7 * words.startswith(("last", "past")))
    return today - timedelta(2 if "before" in words else words == "yesterday")


def _latest(day: int, month: int, year: Sequence[int], today: date) -> date:
    return date(year[0] if year else today.year - ((month, day) > (today.month, today.day)), month, day)


def _days(words: str, today: date) -> tuple[date, date]:
    lead, *rest = words.split()
    year = [int(number) for number in re.findall(r"\d{4}", words)]
    if month := re.search(rf"\b{MONTH}", words):
        first, last = _months(_latest(1, month_number(month[0]), year, today), 0, 1)
        third = {"ear": (1, 10), "mid": (11, 20), "lat": (21, last.day)}.get(lead[:3], (1, last.day))
        return first.replace(day=third[0]), last.replace(day=third[1])
    if re.fullmatch(r"q\d,?", lead):
        return _months(_latest(1, 3 * int(lead[1]) - 2, year, today), 0, 3)
    if "weekend" in words:
        saturday = today - timedelta((today.weekday() - 5) % 7)
        return saturday, saturday + timedelta(1)
    if words.endswith(" ago"):
        return _months(today, -_number(lead), 1)
    if len(rest) == 2 or lead == "past":
        length = {"d": 1, "w": 7, "m": 30, "q": 91, "y": 365}[rest[-1][0]] * (_number(rest[0]) if rest[1:] else 1)
        return today - timedelta(length), today
    if rest == ["week"]:
        monday = today - timedelta(today.weekday())
        return (monday, today) if lead == "this" else (monday - timedelta(7), monday - timedelta(1))
    length = {"month": 1, "quarter": 3, "year": 12}[rest[0]]
    first, last = _months(today, -((today.month - 1) % length) - length * (lead == "last"), length)
    return first, min(last, today)


def _months(day: date, later: int, count: int) -> tuple[date, date]:
    """So many whole months, from the one so much later than the day's."""
    starts = [divmod(12 * day.year + day.month - 1 + later + n, 12) for n in (0, count)]
    first, beyond = (date(year, month + 1, 1) for year, month in starts)
    return first, beyond - timedelta(1)
