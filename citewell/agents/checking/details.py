"""The details of a claim that code can hold it to: identifiers, numbers, dates, times and names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal

from citewell.agents.checking.quantities import Quantity, quantities_in, units_implied
from citewell.core.moments import Day, Time, blanked, days_in, times_in, weekday_of, weekdays_named
from citewell.core.names import TICKET_KEY, contains_literal, identifiers, refers_to
from citewell.core.periods import WEEKDAYS
from citewell.core.words import STOP_WORDS, stems

Kind = Literal["literal", "quoted", "date", "time", "number", "name"]

_ADDRESS = re.compile(r"\b(?:https?://|www\.)[^\s)>\]]*[\w/]|\b[\w.+-]{1,64}@[\w-]+\.[\w.]*\w")
_HASH = re.compile(r"\b(?=[a-f\d]*[a-f])(?=[a-f]*\d)[a-f\d]{7,40}\b")
_CODE_WORD = re.compile(r"\b[A-Za-z]{1,4}\d+(?:\.\d+)*\b|\b\d+(?:\.\d+){2,}\b")  # Q3, P1, v2.1, 1.4.2
_QUOTED = re.compile(r"(?<!\w)(?:'([^'\n]{1,40})'|[\"“]([^\"”'’\n]{1,40})[\"”]|`([^`\n]{1,60})`)(?!\w)")
_NAME = re.compile(r"(?<=[\w,] )[^\W\d_a-z][^\W\d_]+\b|^[A-Z][a-z]+(?= [A-Z][a-z]+\b)|^[A-Z]{2,}\b")
_RUN_OF_NAMES = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+)+")
_NO_NAMES = frozenset({"sql", "cte", "dag", "id", "pr", "utc", "jira", "ticket", "issue", "commit", *WEEKDAYS})
_DATE_ARITHMETIC = re.compile(r"\bdate_?(?:add|sub)\( ?'?[a-z]+'?, ?-?$", re.IGNORECASE)
_TITLES = frozenset({"mr", "mrs", "ms", "dr", "prof", "president", "justice", "judge", *STOP_WORDS})
_YEARS = re.compile(r"\b([12]\d)\d\d ?[-–/] ?(\d\d)\b(?![-/]\d)")


@dataclass(frozen=True)
class Detail:
    kind: Kind
    text: str
    start: int
    end: int
    value: Day | Time | Quantity | None = None

    @property
    def size(self) -> float | None:
        """For telling which of two numbers, or of two dates, is the greater."""
        if isinstance(self.value, Day):
            return (self.value.year * 12 + self.value.month) * 31 + self.value.day
        if isinstance(self.value, Quantity) and not self.value.is_loose:
            return float(self.value.value * (self.value.unit[1] if self.value.unit else 1))
        return None


@dataclass(frozen=True)
class Text:
    """A claim or a piece of evidence, with what it says parsed once."""

    text: str

    @cached_property
    def words(self) -> set[str]:
        return stems(self.text)

    @cached_property
    def details(self) -> list[Detail]:
        found: list[Detail] = []
        for finder in (_literals, _dates, _times, _numbers, _quoted, _names):
            found += list(finder(blanked(self.text, [(detail.start, detail.end) for detail in found])))
        return sorted(found, key=lambda detail: detail.start)

    def places_of(self, wanted: Detail) -> list[tuple[int, int]]:
        """Where this text gives the detail, in any spelling."""
        if wanted.value is None:
            plural = "(?-i:s)?" * wanted.text.isupper()
            found = re.finditer(rf"(?<!\w){re.escape(wanted.text)}{plural}(?!\w)", self.text, re.IGNORECASE)
            return [match.span() for match in found]
        return [(d.start, d.end) for d in self.details if any(_fits(wanted.value, v) for v in self.readings(d))]

    def readings(self, detail: Detail) -> list[Day | Time | Quantity | None]:
        """Code and tables leave a number's unit to the words around it, as `dateadd(day, -14, …)` does."""
        if not isinstance(detail.value, Quantity) or detail.value.unit:
            return [detail.value]
        line = self.text[: detail.start].rpartition("\n")[2][-80:] + self.text[detail.end :].partition("\n")[0][:30]
        readings: list[Day | Time | Quantity | None] = [replace(detail.value, unit=u) for u in units_implied(line)]
        is_a_duration = readings and _DATE_ARITHMETIC.search(self.text, max(0, detail.start - 30), detail.start)
        return readings if is_a_duration else [detail.value, *readings]

    def gives(self, wanted: Detail) -> bool:
        """More leniently than `places_of`: a name may be part of an identifier, and a hash may be cut short."""
        if self.places_of(wanted):
            return True
        if wanted.kind == "literal":
            return self._gives_literal(wanted.text)
        if wanted.kind == "number":
            return wanted.text in (century + year for century, year in _YEARS.findall(self.text))
        if isinstance(wanted.value, Time):
            hour, minute = divmod(wanted.value.minutes, 60)  # as a crontab has it
            return bool(re.search(rf"(?<![\d*] )\b0?{minute} 0?{hour} [\d*]", self.text))
        return wanted.value is None and bool(words := stems(wanted.text)) and words <= self.words

    def _gives_literal(self, literal: str) -> bool:
        if _HASH.fullmatch(literal):
            return bool(re.search(rf"\b{literal}", self.text))
        if _CODE_WORD.fullmatch(literal):
            return bool(re.search(rf"(?<![\d.]){re.escape(literal)}(?!\d|\.\d)", self.text, re.IGNORECASE))
        # `orders.status`, where the evidence selects `status` from `orders`.
        has_parts = not _ADDRESS.match(literal) and all(contains_literal(self.text, p) for p in literal.split("."))
        return has_parts or refers_to(self.text, literal)


@lru_cache(maxsize=4096)
def parsed(text: str) -> Text:
    return Text(text)


def absent_detail(claim: Text, evidence: Text) -> str | None:
    """The first identifier, number, date or time in the claim that the evidence lacks, as it would be named."""
    for detail in claim.details:
        if detail.kind == "name" or (isinstance(detail.value, Quantity) and detail.value.is_loose):
            continue
        # 04/07/2026 has two readings in one place, and either will do.
        readings = [d for d in claim.details if d.start == detail.start and not re.search("[A-Za-z]", d.text)]
        if not any(map(evidence.gives, readings or [detail])) or not _has_its_year(detail, evidence):
            return f"the {detail.kind} {detail.text}" if detail.value else f"'{detail.text}'"
    claimed, given = ([d.value for d in text.details if isinstance(d.value, Day)] for text in (claim, evidence))
    meant = [day for day in given if not claimed or any(own.fits(day) for own in claimed)]
    known = weekdays_named(evidence.text) | set(filter(None, map(weekday_of, meant)))
    return next((day.title() for day in sorted(weekdays_named(claim.text) - known)), None)


def absent_name(claim: Text, evidence: Text) -> str | None:
    """The first that the evidence has neither in full nor by its initials."""
    initials = "".join(word[0] for word in re.findall(r"[^\W\d_]+", evidence.text) if word not in ("of", "and"))
    for detail in claim.details:
        if detail.kind != "name" or evidence.gives(detail) or (detail.text.isupper() and detail.text in initials):
            continue
        whole = next(
            (run[0] for run in _RUN_OF_NAMES.finditer(claim.text) if run.start() <= detail.start < run.end()), ""
        )
        if _goes_by_its_surname(whole, detail, evidence):
            continue
        letters = [word[0] for word in whole.split()]
        pairs = [rf"\b{a}\.?{b}\.?[A-Z]?\b" for a, b in pairwise(letters)]
        if not (pairs and re.search("|".join(pairs), evidence.text)):
            return f"'{detail.text}'"
    return None


def _goes_by_its_surname(whole: str, missing: Detail, evidence: Text) -> bool:
    """As "Ruiz said" does for Ana Ruiz, unless the evidence knows another Ruiz."""
    first, *rest = whole.split() or [""]
    if first != missing.text or len(rest) != 1:
        return False
    mentions = re.findall(rf"(?:(\b[A-Z][\w.]*) )?\b{rest[0]}\b", evidence.text)
    return bool(mentions) and all(not before or before.lower().rstrip(".") in _TITLES for before in mentions)


def _fits(wanted: Day | Time | Quantity, given: Day | Time | Quantity | None) -> bool:
    match wanted, given:
        case Day(), Day():
            return wanted.fits(given)
        case Time(), Time():
            return wanted.minutes == given.minutes
        case Quantity(), Quantity():
            return wanted.fits(given)
        case Quantity(), Day():
            return wanted.value == given.year > 0
    return False


def _has_its_year(detail: Detail, evidence: Text) -> bool:
    """A date in the evidence may leave its year to the heading above it."""
    year = detail.value.year if isinstance(detail.value, Day) else 0
    return not year or bool(re.search(rf"{year}|[A-Za-z][/-]{year % 100:02}\b", evidence.text))


def _literals(text: str) -> Iterator[Detail]:
    keys = [key for key in TICKET_KEY.findall(text) if key[0].isupper()]
    named = [
        name for name in identifiers(text) if not (TICKET_KEY.fullmatch(name) or re.fullmatch(r"[A-Z][A-Za-z]+", name))
    ]
    literals = {*_ADDRESS.findall(text), *keys, *named, *_HASH.findall(text), *_CODE_WORD.findall(text)}
    if literals:
        pattern = "|".join(map(re.escape, sorted(literals, key=lambda literal: (-len(literal), literal))))
        yield from (
            Detail("literal", match[0], *match.span()) for match in re.finditer(rf"(?<!\w)(?:{pattern})(?!\w)", text)
        )


def _dates(text: str) -> Iterator[Detail]:
    return (Detail("date", text[day.start : day.end].rstrip(".T"), day.start, day.end, day) for day in days_in(text))


def _times(text: str) -> Iterator[Detail]:
    return (Detail("time", text[time.start : time.end], time.start, time.end, time) for time in times_in(text))


def _numbers(text: str) -> Iterator[Detail]:
    return (Detail("number", text[q.start : q.end], q.start, q.end, q) for q in quantities_in(text))


def _quoted(text: str) -> Iterator[Detail]:
    for match in _QUOTED.finditer(text):
        if stems(inner := match[match.lastindex or 0].strip(" ,.")) or inner.isalpha():
            yield Detail("quoted", inner, match.start() + 1, match.end() - 1)


def _names(text: str) -> Iterator[Detail]:
    for match in _NAME.finditer(text):
        if match[0][0].isupper() and match[0].lower() not in _NO_NAMES and stems(match[0]):
            yield Detail("name", match[0], *match.span())
