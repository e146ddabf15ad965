"""Questions that exactly one document answers, found by searching the plan."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from random import Random

from benchmarks.workplace.plan import Discussion, Plan
from benchmarks.workplace.wording import Wording

# A question's type names the clues it gives besides the problem.
_COUNTS = {"person": 22, "date": 22, "place": 12, "person_date": 10, "place_date": 10, "number": 20}


@dataclass(frozen=True)
class Question:
    text: str
    type: str
    document: str
    answer: str


def _clues(plan: Plan, discussion: Discussion) -> dict[str, object]:
    where = "number" if plan.kind == "pull_request" else "place"
    return {"problem": discussion.problem.table, "person": discussion.lead, "date": plan.day, where: plan.place}


def _singled_out(plans: list[Plan], given: list[str]) -> Iterator[tuple[Plan, Discussion]]:
    """Discussions that these clues tell from all others, and would not with one clue fewer."""
    everything = [(plan, discussion) for plan in plans for discussion in plan.discussions]
    known = [_clues(*pair) for pair in everything]

    def matches(clues: dict[str, object], names: set[str]) -> int:
        return sum(all(other.get(name) == clues[name] for name in names) for other in known)

    names = {"problem", *given}
    for pair, clues in zip(everything, known, strict=True):
        unique = names <= clues.keys() and matches(clues, names) == 1
        if unique and all(matches(clues, names - {name}) > 1 for name in given):
            yield pair


def _spoken(day: date, rng: Random) -> str:
    """Never as a document writes it."""
    suffix = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    plain, ordinal = f"{day.day} {day:%B}", f"{day.day}{suffix}"
    return rng.choice((plain, plain, f"{plain} {day.year}", f"{day:%b} {ordinal}", f"the {ordinal} of {day:%B}"))


def _ask(plan: Plan, discussion: Discussion, type_: str, wording: Wording, rng: Random) -> Question:
    given = type_.split("_")
    scope = ""
    if "place" in given:
        channel = rng.choice((plan.place, f"the {plan.place.lstrip('#')} channel"))
        scope += f" in {channel}" if plan.kind == "chat" else f" at the {plan.place.lower()}"
    if "date" in given:
        scope += f" on {_spoken(plan.day, rng)}"
    finding = rng.choice(list(discussion.findings))
    voice = given[0] if given[0] in ("person", "number") else "anyone"
    text = rng.choice(wording.questions[finding][voice]).format(
        problem=rng.choice(discussion.problem.asked),
        person=rng.choice((discussion.lead, *2 * discussion.lead.split()[:1])),
        number=rng.choice(("PR ", "PR #", "pull request ")) + plan.place,
        scope=scope,
    )
    return Question(text, type_, plan.id, discussion.findings[finding])


def write_questions(plans: list[Plan], wording: Wording, rng: Random) -> list[Question]:
    questions = [Question(text, "plain", plan.id, answer) for plan in plans for answer, text in plan.asides]
    for type_, count in _COUNTS.items():
        candidates = list(_singled_out(plans, type_.split("_")))
        chosen = rng.sample(candidates, min(count, len(candidates)))
        questions += [_ask(plan, discussion, type_, wording, rng) for plan, discussion in chosen]
    rng.shuffle(questions)
    return questions
