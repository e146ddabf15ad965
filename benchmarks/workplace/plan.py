"""Who said what, where and when. Documents and judgements both derive from this plan."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import product
from random import Random

from benchmarks.workplace.wording import Problem, Wording

PEOPLE = (
    *("Maren Holtby", "Tobias Quill", "Priya Venkell", "Dario Ashgrove", "Ines Marlowe", "Kwame Oddery"),
    *("Sunniva Brack", "Hiro Tanwick", "Leila Farrowby", "Oskar Pellam", "Noor Haddley", "Wendell Crane"),
)
_CHANNELS = ("#data-eng", "#analytics", "#incidents", "#finance-data", "#growth", "#platform")
_MEETINGS = ("Sprint planning", "Quality review", "Team retro", "Stakeholder sync")
_CHATS, _NOTES, _PULL_REQUESTS = 36, 27, 27
_DAYS = 20  # few enough that most days have several documents
_SHORTEST, _LONGEST = 3000, 8300  # the last passage runs a little over


@dataclass(frozen=True)
class Discussion:
    """One person's account of a problem. Anyone else in it only asks."""

    problem: Problem
    lead: str
    findings: dict[str, str]  # cause, size and fix


@dataclass(frozen=True)
class Plan:
    id: str
    kind: str
    place: str  # a channel, a meeting or a pull request's number
    day: date
    length: int
    discussions: list[Discussion]
    asides: list[list[str]] = field(default_factory=list)


def _discussion(problem: Problem, rng: Random) -> Discussion:
    size = problem.size.format(n=f"{rng.randrange(2000, 40_000):,}")
    cause, fix = rng.choice(list(zip(problem.causes, problem.fixes, strict=True)))
    return Discussion(problem, rng.choice(PEOPLE), {"cause": cause, "size": size, "fix": fix})


def _occasions(rng: Random) -> Iterator[tuple[str, str, date]]:
    spring = (date(2026, 2, 2) + timedelta(days=offset) for offset in range(88))
    days = rng.sample([day for day in spring if day.weekday() < 5], _DAYS)
    for kind, places, count in (("chat", _CHANNELS, _CHATS), ("meeting", _MEETINGS, _NOTES)):
        for place, day in rng.sample(list(product(places, days)), count):
            yield kind, place, day
    numbers = sorted(rng.sample(range(1400, 1480), _PULL_REQUESTS))
    for number, day in zip(numbers, sorted(rng.choices(days, k=_PULL_REQUESTS)), strict=True):
        yield "pull_request", str(number), day


def plan_documents(wording: Wording, rng: Random) -> list[Plan]:
    occasions = list(_occasions(rng))
    rng.shuffle(occasions)
    plans = []
    for index, (kind, place, day) in enumerate(occasions):
        length = _SHORTEST + round((_LONGEST - _SHORTEST) * (index / len(occasions)) ** 2)
        problems = rng.sample(wording.problems, 1 if kind == "pull_request" else 2)
        discussions = [_discussion(problem, rng) for problem in problems]
        plans.append(Plan(f"doc-{index:02}", kind, place, day, length, discussions))
    for plan, aside in zip(rng.sample(plans, len(wording.asides)), wording.asides, strict=True):
        plan.asides.append(aside)
    return plans
