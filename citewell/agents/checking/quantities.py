"""Numbers as values, so that "$1.2M" is 1,200,000 and "two weeks" is 14 days."""

import re
from dataclasses import dataclass
from decimal import Decimal

from citewell.core.casing import lowered

Unit = tuple[str, int | Decimal]

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
_SMALL += " thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_ORDINALS += " thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
_WORDS = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    **{"twice": 2, "once": 1, "both": 2, "dozen": 12, "single": 1, "a": 1, "an": 1},
}
# These are as often figures of speech, so a claim is not held to them.
_LOOSE_WORDS = frozenset({"one", "first", "second", "third", "once", "both", "single", "a", "an", "zero"})
_SCALES = {
    "hundred": 2,
    "k": 3,
    "thousand": 3,
    "m": 6,
    "mn": 6,
    "million": 6,
    "b": 9,
    "bn": 9,
    "billion": 9,
    "trillion": 12,
}
_SECONDS = {"second": 1, "sec": 1, "minute": 60, "min": 60, "hour": 3600, "hr": 3600, "day": 86_400, "week": 604_800}
_UNITS: dict[str, Unit] = {
    **{name: ("time", seconds) for name, seconds in _SECONDS.items()},
    **dict.fromkeys(("ms", "millisecond"), ("time", Decimal("0.001"))),
    **{"month": ("months", 1), "year": ("months", 12)},
    **dict.fromkeys(("%", "percent", "per cent", "pct", "percentile"), ("percent", 1)),
    **dict.fromkeys(("$", "usd", "dollar"), ("dollars", 1)),
    **dict.fromkeys(("€", "eur", "euro"), ("euros", 1)),
    **dict.fromkeys(("£", "gbp"), ("pounds", 1)),
    **{name: (name, 1) for name in ("kb", "mb", "gb", "tb")},
}
_SPELT = rf"(?:(?:{_TENS.replace(' ', '|')})[ -](?=one|t[wh]|f[oi]|s[ie]|eig|nin))?(?:{'|'.join(_WORDS)})\b"
_NUMBER = re.compile(
    r"(?:(?<![\w)])(?P<minus>[-−])|(?<![\w.]))(?P<sign>[$€£] ?)?"
    rf"(?:(?P<digits>\d{{1,3}}(?:,\d{{3}})+(?!\d)(?:\.\d+)?|\d*\.\d+|\d+)(?:st|nd|rd|th)?|(?P<words>{_SPELT}))"
    r"(?:(?P<letter>bn|mn|[kmb])\b|[ -](?P<scale>hundred|thousand|million|billion|trillion|bn)\b)?"
    rf"(?:'?[ -]?(?P<unit>{'|'.join(map(re.escape, _UNITS))})s?(?!\w))?",
    re.IGNORECASE,
)
_IMPLIED = re.compile(r"(?<![a-z])(ms|second|minute|min|hour|day|date|week|month|year)s?(?![a-z])", re.IGNORECASE)
_ROUGHLY = re.compile(
    r"(?:about|around|roughly|approximately|approx\.|nearly|almost|some|estimated|~) ?$", re.IGNORECASE
)
_AT_LEAST = (
    r"no (?:less|fewer|earlier) than|at least|(?:more|greater|higher|larger|longer|later|bigger) than(?: or equal to)?"
    r"|over|above|exceed\w*|(?:on or )?after|since|minimum of"
    r"|between|(?:begin|start)(?:s|ning|ing) (?:on|at|from)"
    r"|(?:lower (?:limit|bound)|(?:first|earliest) (?:\w+ )?da(?:te|y))[\w ]* is"
)
_AT_MOST = (
    r"no (?:more|later) than|at most|(?:less|fewer|lower|smaller|shorter|earlier) than(?: or equal to)?"
    r"|under|below|up to|(?:on or )?before|until|prior to|maximum of"
    r"|between \S+ and|(?:end|clos)(?:e?s|ing) (?:on|at)"
    r"|(?:upper (?:limit|bound)|(?:last|final) (?:\w+ )?da(?:te|y))[\w ]* is"
)
_BOUND = re.compile(rf"\b(?:(?P<lower>{_AT_LEAST})|{_AT_MOST}) (?:date |timestamp )?['\"]?$", re.IGNORECASE)
_OR_MORE = re.compile(
    r"['\"]? (?:or|and) (?:(more|above|higher|greater|later|over)|less|fewer|below|lower|earlier|under)\b"
)


@dataclass(frozen=True)
class Quantity:
    start: int
    end: int
    value: Decimal
    slack: Decimal  # how far the exact figure may lie from it, given how it is rounded
    unit: Unit | None  # what it measures, and in what multiples
    is_loose: bool

    @property
    def measures(self) -> str:
        return self.unit[0] if self.unit else ""

    @property
    def is_duration(self) -> bool:
        return self.measures in ("time", "months")

    def fits(self, other: "Quantity") -> bool:
        """Whether a claim may say this where its evidence says `other`."""
        value = other.value if self.value < 0 else abs(other.value)  # "fell by 5" where a table has -5
        if self.unit and other.unit:
            return self.unit[0] == other.unit[0] and self._is_near(value * other.unit[1] / self.unit[1])
        is_percent, is_share = (unit == _UNITS["%"] for unit in (self.unit, other.unit))
        return (
            self._is_near(value)
            or (is_percent and self._is_near(value * 100))
            or (is_share and self._is_near(value / 100))
        )

    def _is_near(self, value: Decimal) -> bool:
        return value == self.value or abs(value - self.value) < self.slack


def quantities_in(text: str) -> list[Quantity]:
    found = []
    for match in _NUMBER.finditer(text):
        words = re.split("[ -]", lowered(match["words"] or ""))
        scale = lowered(match["letter"] or match["scale"] or "")
        unit = _UNITS.get(lowered(match["unit"] or match["sign"] or "").strip())
        if words[0] in ("a", "an") and not (unit or scale):
            continue
        figure = Decimal(match["digits"].replace(",", "") if match["digits"] else sum(map(_WORDS.__getitem__, words)))
        value = figure.scaleb(_SCALES.get(scale, 0))
        half_a_step = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
        slack = half_a_step if scale else min(half_a_step, value / 100)
        if _ROUGHLY.search(text[max(0, match.start() - 15) : match.start()]):
            slack = max(half_a_step, value / 20)
        if text[match.end() : match.end() + 8] in (" century", "-century"):
            found.append(Quantity(*match.span(), 100 * value - 50, Decimal(51), None, is_loose=False))
            continue
        is_loose = words[0] in _LOOSE_WORDS and (words[0] != "one" or not (unit or scale))
        is_loose |= bool(match["words"]) and not unit and text[: match.start()].endswith((" of the ", " all "))
        found.append(Quantity(*match.span(), -value if match["minus"] else value, slack, unit, is_loose))
    return found


def units_named(text: str) -> list[str]:
    return [lowered(word).replace("date", "day") for word in _IMPLIED.findall(text)]


def units_implied(text: str) -> set[Unit]:
    return {_UNITS[word] for word in units_named(text)}


def bound_at(text: str, start: int, end: int) -> int:
    """1 if the number or date here is a lower bound ("over 30"), -1 if an upper one, and otherwise 0."""
    if before := _BOUND.search(text[max(0, start - 45) : start]):
        return 1 if before["lower"] else -1
    after = _OR_MORE.match(text, end)
    return (1 if after[1] else -1) if after else 0
