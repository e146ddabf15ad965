"""A fact of some evidence, the ways to get it wrong, and how people spell numbers and dates."""

import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from random import Random

EVIDENCE_LIMIT = 1200
_SMALL = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_EITHER = re.compile(r"\[([^|\]]*)\|([^\]]*)\]")


@dataclass(frozen=True)
class Change:
    """One way to make a fact false. Without values, it takes the other word of the phrasing's [this|that]."""

    kind: str
    values: Mapping[str, str]
    in_evidence: bool = False


FLIP = Change("direction", {})


@dataclass(frozen=True)
class Fact:
    topic: str
    phrasings: Sequence[str]
    values: Mapping[str, str]
    changes: Sequence[Change]
    side: int = 0  # which word of [this|that] is true

    def changes_to(self, phrasing: str) -> list[Change]:
        """A swap needs both of its values in the phrasing."""
        return [
            change
            for change in self.changes
            if all(f"{{{slot}}}" in phrasing for slot in change.values)
            and self.claim(phrasing, change) != self.claim(phrasing)
        ]

    def claim(self, phrasing: str, change: Change | None = None) -> str:
        side = 1 - self.side if change == FLIP else self.side
        template = _EITHER.sub(lambda words: words[side + 1], phrasing)
        text = template.format_map({**self.values, **(change.values if change else {})})
        return text[0].upper() + text[1:] if text.startswith("the ") else text


@dataclass(frozen=True)
class Passage:
    text: str
    facts: Sequence[Fact]


def wrong(kind: str, slot: str, candidates: Iterable[str], evidence: str) -> list[Change]:
    """For values that are spelled in the claim as the evidence would spell them."""
    return [Change(kind, {slot: value}, occurs(value, evidence)) for value in sorted(set(candidates))]


def swap(values: Mapping[str, str], first: str, second: str) -> Change:
    return Change("direction", {first: values[second], second: values[first]}, in_evidence=True)


def occurs(value: str, text: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.IGNORECASE) is not None


def absent(names: Iterable[str], evidence: str, rng: Random) -> list[str]:
    """A few names that the evidence does not hold, even as part of a longer one."""
    lowered = evidence.lower()
    unseen = sorted({name for name in names if name.lower() not in lowered})
    return rng.sample(unseen, min(3, len(unseen)))


def numbers_in(text: str) -> set[int]:
    return {int(digits) for digits in re.findall(r"(?<![\w.'])[1-9]\d{0,5}(?![\w.'])", text)}


def nearby(number: int) -> set[int]:
    step = 10 ** max(len(str(number)) - 2, 0)
    return {other for other in (number + step, number - step, number * 2, number + 5 * step) if 0 < other != number}


def spell_count(number: int, style: int) -> str:
    if style % 2 and 0 <= number < len(_SMALL):
        return _SMALL[number]
    return f"{number:,}" if number >= 10_000 else str(number)


def spell_span(number: int, unit: str, style: int) -> str:
    for small, size, large in (("day", 7, "week"), ("month", 12, "year"), ("hour", 24, "day")):
        if style and unit == small and number % size == 0:
            return spell_span(number // size, large, 1)
    return f"{spell_count(number, style)} {unit}{'' if number == 1 else 's'}"


def spell_money(dollars: int, style: int) -> str:
    if style == 0:
        return f"${dollars:,}"
    if dollars >= 1_000_000:
        return f"${dollars / 1_000_000:g}{'M' if style % 2 else ' million'}"
    return f"${dollars / 1000:g}K" if style % 2 else f"{dollars:,} dollars"


def spell_date(day: date, style: int) -> str:
    spellings = (day.isoformat(), f"{day.day} {day:%B %Y}", f"{day:%B} {day.day}, {day:%Y}", f"{day.day} {day:%b %Y}")
    return spellings[style]


def other_dates(day: date) -> list[date]:
    """Too far off for a time zone to explain."""
    return [day + timedelta(days=days) for days in (-365, -31, -7, -3, 3, 10, 30, 365)]


def git(checkout: Path, *arguments: str) -> str:
    command = ["git", "-C", str(checkout), *arguments]
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8", errors="replace").stdout
