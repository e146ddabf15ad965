"""The values that a line of SQL, code or configuration sets: intervals, thresholds, rates, constants and schedules."""

import re
from collections.abc import Iterator
from dataclasses import replace

from citewell.agents.checking.quantities import quantities_in
from citewell.agents.conflicts.values import Amount, Value, values_in
from citewell.core.moments import Time
from citewell.core.names import split_camel_case

_UNIT = r"['\"]?(?P<unit>second|minute|hour|day|week|month|year|dd)s?\b['\"]?"
_NUMBER = r"(?<![\w.])(?P<number>\d[\d_]*(?:\.\d+)?|\.\d+)(?![\w.:-])"
_DURATIONS = tuple(
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"\binterval\s*\(?'?-?{_NUMBER}'?\s*{_UNIT}",
        rf"'[-+]?{_NUMBER} {_UNIT}",
        rf"\b(?:date|time|timestamp)_?(?:add|sub)\(\s*(?:datepart\s*=\s*)?{_UNIT}\s*,\s*(?:interval\s*=\s*)?-?{_NUMBER}",
        rf"\b(?:date|time|timestamp)_?diff\((?:.*?,\s*)??{_UNIT}.*?\)\s*[<>]=?\s*{_NUMBER}",
        rf"\b{_UNIT}\s*=\s*{_NUMBER}",
        rf"\badd_(?P<unit>month)s\(.*?,\s*-?{_NUMBER}",
        rf"(?:date(?:\(\))?|_on|\bdate_(?:sub|add)\(.*?|\bdatediff\(.*?\))\s*(?:[-+,]|(?<=\))\s*[<>]=?)\s*{_NUMBER}",
    )
)
_SET = re.compile(rf"(?P<name>[A-Za-z_][\w.]*)[\"')]*\s*(?P<how>[<>]=?|:=|[=:*]|(?<=['\"]),)\s*{_NUMBER}")
_NAMED_AFTER = re.compile(rf"{_NUMBER}\s*(?:\*\s*(?P<factor>[\w.]+)|as\s+(?P<name>\w+))", re.IGNORECASE)
_UNIT_IN_NAME = re.compile(r"\b(second|sec|minute|hour|day|week|month|year|pct|percent|usd|eur|gbp|mb|gb)s?\b")
_CRON = re.compile(r"(?<![\d*/,-] )(?<![\w*/,-])([0-5]?\d) ([01]?\d|2[0-3])(?: [\w*,/?-]+){3}(?![\w*])")
COMMENT = re.compile(r"(?:^|\s)(?:--|#|//)(.*)|/\*(.*?)(?:\*/|$)")


def values_set(line: str) -> list[Value]:
    code = COMMENT.sub(lambda comment: " " * len(comment[0]), line)
    found: list[Value] = []
    for value in (*_schedules(code), *_durations(code), *_spelt_out(code), *_numbers(code)):
        if not any(value.start < other.end and other.start < value.end for other in found):
            found.append(value)
    return found


def as_words(code: str) -> str:
    return re.sub(r"[\W_]+", " ", split_camel_case(code)).lower().strip()


def _schedules(code: str) -> Iterator[Value]:
    for match in _CRON.finditer(code):
        if "*" in match[0]:
            yield Value("time", *match.span(), Time(*match.span(), 60 * int(match[2]) + int(match[1])))


def _durations(code: str) -> Iterator[Value]:
    for form in _DURATIONS:
        for match in form.finditer(code):
            unit = match.groupdict().get("unit", "day").lower().replace("dd", "day")
            yield from _amount(match, unit)


def _spelt_out(code: str) -> Iterator[Value]:
    """As in `owner: Ana`, `start: "02:15"` and `ttl: 30 days`."""
    if re.match(r"[\s-]*[\"']?[\w.]+[\"']?\s*[:=]", code):
        for value in values_in(code):
            if not isinstance(value.meaning, Amount) or value.meaning.ends[-1].unit:
                yield value


def _numbers(code: str) -> Iterator[Value]:
    for match in (*_SET.finditer(code), *_NAMED_AFTER.finditer(code)):
        is_factor = match.groupdict().get("how") == "*" or match.groupdict().get("factor")
        number = float(match["number"].replace("_", ""))
        # Flags, tests for emptiness and changes of unit are no one's policy.
        if number not in (0, 1) and not (is_factor and number in (100, 1000, 60, 24)):
            unit = None if is_factor else _UNIT_IN_NAME.search(as_words(match["name"]))
            yield from _amount(match, unit[1] if unit else "")


def _amount(match: re.Match[str], unit: str) -> Iterator[Value]:
    for quantity in quantities_in(f"{match['number'].replace('_', '')} {unit}")[:1]:
        amount = Amount((replace(quantity, slack=0 * quantity.slack),), takes_any_unit=not unit)
        yield Value("duration" if quantity.is_duration else "amount", *match.span("number"), amount)
