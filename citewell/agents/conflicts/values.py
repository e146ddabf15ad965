"""The values on which sources can disagree, as prose gives them, and whether two of them do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from citewell.agents.checking.details import parsed
from citewell.agents.checking.quantities import Quantity, bound_at
from citewell.core.moments import Day, Time, weekdays_named
from citewell.core.periods import WEEKDAYS
from citewell.core.words import STOP_WORDS, stems

Kind = Literal["duration", "amount", "time", "date", "weekday", "frequency", "owner"]

_SECONDS_A_MONTH = Decimal(2_629_800)
# Code leaves its unit unsaid: seconds, milliseconds, pence, or a number of days, weeks or months.
_CONVERSIONS = (1, 7, 12, 24, 60, 100, 1000, 1024, 3600, 60_000, 86_400)
_RANGE = re.compile(r" ?(?:[-–]|to|or) ?")
_COUNTED = re.compile(r"[ -]((?:(?:working|business|calendar|consecutive) )?[a-z]{2,})")
_LABELS = re.compile(r"(?:\b(?:tier|phase|step|level|version|account|line|section|page|figure|no\.?) |#)$", re.I)
_ZONE = re.compile(r" ?\(?([A-Z]{1,3}[TC]\b|[A-Z][A-Za-z]+(?= time)|local\b)")
_WEEKDAYS = re.compile(rf"\b(?:{'|'.join(WEEKDAYS)})s?(?:(?:,| and| or| to) (?:{'|'.join(WEEKDAYS)})s?)*\b", re.I)
_FREQUENCY = re.compile(
    r"\b(?:(hour|dai|night|week|month|quarter|year|annual)ly(?! (?!(?:at|by|on|from|and|in|for|basis)\b)\w)"
    r"|(?:every|each|once an?|once per) (hour|day|night|morning|week|month|quarter|year))\b",
    re.IGNORECASE,
)
_SAME_PERIOD = {"dai": "day", "night": "day", "morning": "day", "annual": "year"}
_SOMEONE = (
    r"(?:(?:[Tt]he )?(?:[\w-]+ ){1,2}?(?:[Tt]eam|[Ss]quad)\b|[\w.+-]*@[\w.-]*\w|[A-Z][\w'’-]*(?: [A-Z][\w'’-]*){0,2})"
)
_OWNERS = rf"(?P<who>{_SOMEONE}(?:(?:,| and| &) {_SOMEONE})*)"
_OWNED = tuple(
    map(
        re.compile,
        (
            rf"\b(?:(?:[Oo]wned|[Mm]aintained|[Mm]anaged|looked after) by|belongs to) {_OWNERS}",
            rf"\b(?:[Oo]wner|[Mm]aintainer|[Ss]teward)\b(?:(?: of| for)? [^.;:,]{{1,60}}?)? (?:is|are) {_OWNERS}",
            r"\b(?i:owners?|maintainers?|steward|owned by): ['\"]?(?P<who>[^;()\n'\"]*[^;()\n'\". ])",
            rf"{_OWNERS} (?:now )?(?:owns?|maintains?|looks after|is responsible for|is the (?:owner|maintainer))\b",
        ),
    )
)
_TEAM = re.compile(
    r"\b(?:team|squad|data|analytics|finance|growth|platform|engineering|marketing|sales|support|ops|operations)\b",
    re.I,
)
_NOBODY = stems("team squad tbd tbc unknown none nobody")


@dataclass(frozen=True)
class Amount:
    ends: tuple[Quantity, ...]  # one, or the two of a range
    counted: frozenset[str] = frozenset()  # "retries", "working days"
    takes_any_unit: bool = False  # a number in code
    is_floor: bool = False  # "more than 150 staff"


@dataclass(frozen=True)
class Value:
    kind: Kind
    start: int
    end: int
    meaning: Amount | Day | Time | frozenset[str]
    frame: str = ""  # a time's zone; whether an owner is a "team" or a "person"


def values_in(text: str) -> list[Value]:
    rhythms = list(_rhythms(text))
    numbers = [v for v in _numbers_and_dates(text) if not any(r.start <= v.start < r.end for r in rhythms)]
    found = [*numbers, *rhythms, *_owners(text)]
    return sorted(found, key=lambda value: value.start)


def agree(one: Value, other: Value) -> bool | None:
    """None if they cannot be compared, as euros and dollars or days and working days cannot."""
    match one.meaning, other.meaning:
        case Amount() as mine, Amount() as theirs:
            return _amounts_agree(mine, theirs)
        case Day() as day, Day() as other_day:
            return day.fits(other_day) or other_day.fits(day)
        case Time() as time, Time() as other_time:
            return time.minutes == other_time.minutes if (one.frame or "UTC") == (other.frame or "UTC") else None
        case frozenset() as names, frozenset() as other_names if one.kind == other.kind:
            if one.kind != "owner":
                return bool(names & other_names)
            # A person may well be in the team.
            is_nested = {one.frame, other.frame} == {"team", "person"}
            return None if is_nested else names <= other_names or other_names <= names
    return None


def _amounts_agree(one: Amount, other: Amount) -> bool | None:
    mine, theirs = one.ends[-1], other.ends[-1]
    units = {mine.measures, theirs.measures}
    if units == {"time", "months"}:
        lengths = [_in_seconds(quantity) for quantity in (mine, theirs)]
        return max(lengths) <= min(lengths) * Decimal("1.09")
    if len(units - {""}) > 1:
        return None
    if len(units) > 1:
        bare, measured = (one, theirs) if theirs.unit else (other, mine)
        return _fits_in_some_unit(abs(bare.ends[-1].value), measured) if bare.takes_any_unit else None
    if one.counted and other.counted and one.counted != other.counted:
        return None
    if any(a.fits(b) or b.fits(a) for a in one.ends for b in other.ends):
        return True
    first, second = ([_in_seconds(quantity) for quantity in amount.ends] for amount in (one, other))
    if one.is_floor != other.is_floor:
        return (first < second) == one.is_floor
    return min(first) <= max(second) and min(second) <= max(first)


def _in_seconds(quantity: Quantity) -> Decimal:
    """Or else in its own unit."""
    name, multiple = quantity.unit or ("", 1)
    return quantity.value * multiple * (_SECONDS_A_MONTH if name == "months" else 1)


def _fits_in_some_unit(number: Decimal, measured: Quantity) -> bool | None:
    if measured.measures == "percent":
        share = measured.value / 100
        return number in (measured.value, share, 1 + share, 1 - share) or (False if number < 100 else None)
    return any(number == measured.value * factor or number * factor == measured.value for factor in _CONVERSIONS)


def _numbers_and_dates(text: str) -> Iterator[Value]:
    details = parsed(text).details
    numbers = [detail.value for detail in details if isinstance(detail.value, Quantity)]
    for detail in details:
        if isinstance(detail.value, Day):
            yield Value("date", detail.start, detail.end, detail.value)
        elif isinstance(detail.value, Time):
            zone = _ZONE.match(text, detail.end)
            yield Value("time", detail.start, detail.end, detail.value, zone[1].replace("GMT", "UTC") if zone else "")
    while numbers:
        ends = [numbers.pop(0)]
        between = text[ends[0].end : numbers[0].start] if numbers else ""
        if _RANGE.fullmatch(between) or (between == " and " and text[: ends[0].start].endswith("between ")):
            ends = [replace(ends[0], unit=ends[0].unit or numbers[0].unit), numbers.pop(0)]
        last, start = ends[-1], ends[0].start
        noun = None if last.unit else _COUNTED.match(text, last.end)
        counted = frozenset(stems(noun[1]) if noun and noun[1] not in STOP_WORDS else ())
        is_year = not (last.unit or counted) and bool(re.fullmatch(r"(?:19|20)\d\d", text[start : last.end]))
        if is_year:
            yield Value("date", start, last.end, frozenset({text[start : last.end]}))
        elif not (last.is_loose or _LABELS.search(text[:start])):
            is_duration = "day" in counted or last.is_duration
            end = noun.end() if noun and "day" in counted else last.end
            is_floor = bool(counted) and not is_duration and bound_at(text, start, end) > 0
            amount = Amount(tuple(ends), counted, is_floor=is_floor)
            yield Value("duration" if is_duration else "amount", start, end, amount)


def _rhythms(text: str) -> Iterator[Value]:
    for match in _WEEKDAYS.finditer(text):
        days = WEEKDAYS if " to " in match[0] else weekdays_named(match[0])
        yield Value("weekday", *match.span(), frozenset(days))
    for match in _FREQUENCY.finditer(text):
        period = (match[1] or match[2]).lower()
        yield Value("frequency", *match.span(), frozenset({_SAME_PERIOD.get(period, period)}))
    for match in re.finditer(r"\bevery ((?!1 |one |24 h|7 d|60 m)\w+ (?:minute|hour|day|week|month)s)\b", text):
        seconds = [_in_seconds(d.value) for d in parsed(match[1]).details if isinstance(d.value, Quantity)]
        yield from (Value("frequency", *match.span(), frozenset({f"{length:.0f}"})) for length in seconds)


def _owners(text: str) -> Iterator[Value]:
    for match in filter(None, (form.search(text) for form in _OWNED)):
        who = match["who"]
        if names := stems(re.sub(r"(?<=\w)@\S+", "", who).replace("_", " ")) - _NOBODY:
            is_team = bool(_TEAM.search(who))
            sort = "team" if is_team else "person" if re.fullmatch(r"[A-Z]\w+ [A-Z]\w+", who) else ""
            yield Value("owner", *match.span("who"), frozenset(names), sort)
            return
