"""A plan written out as Markdown: everyday talk first, and what the questions ask about further down."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import cycle
from random import Random

from benchmarks.workplace.plan import PEOPLE, Discussion, Plan
from benchmarks.workplace.wording import Wording, fill

_SLOTS = {
    "table": ("dim_products", "dim_calendar", "stg_suppliers", "fct_downloads", "dim_stores", "stg_newsletters"),
    "column": ("category", "created_at", "brand", "language", "size_band", "owner_id", "tier"),
    "team": ("Sales Ops", "Legal", "Product", "Procurement", "Brand", "Partnerships"),
    "tool": ("the scheduler", "the catalog", "the notebook server", "the BI tool", "the diff checker"),
}


def _first_name(person: str) -> str:
    return person.split()[0]


def _handle(person: str) -> str:
    return person.lower().replace(" ", ".")


class Writer:
    def __init__(self, plan: Plan, wording: Wording, pull_requests: list[str], rng: Random) -> None:
        self.plan, self.wording, self.rng = plan, wording, rng
        self.pull_requests = [number for number in pull_requests if number != plan.place]
        leads = [discussion.lead for discussion in plan.discussions]
        self.present = sorted({*leads, *rng.sample(PEOPLE, 5)})

    def write(self) -> tuple[str, str]:
        """The title and the text."""
        return {"chat": self._chat, "meeting": self._meeting, "pull_request": self._pull_request}[self.plan.kind]()

    def _other_than(self, person: str) -> str:
        return self.rng.choice([other for other in self.present if other != person])

    def _small_talk(self, templates: list[list[str]]) -> Iterator[list[str]]:
        for template in cycle(self.rng.sample(templates, len(templates))):
            values = {slot: self.rng.choice(options) for slot, options in _SLOTS.items()}
            values |= zip("ab", map(_first_name, self.rng.sample(self.present, 2)), strict=True)
            values |= zip(("pr", "pr2"), self.rng.sample(self.pull_requests, 2), strict=True)
            values |= {
                "c": _first_name(self.rng.choice([person for person in PEOPLE if person not in self.present])),
                "n": f"{self.rng.randrange(2000, 90_000):,}",
                "few": str(self.rng.randrange(12, 50)),
                "deadline": str(self.plan.day + timedelta(weeks=self.rng.randrange(1, 5))),
            }
            yield [fill(line, values, self.rng) for line in template]

    def _body(self, opening: str, needed: list[str], padding: Iterator[str]) -> str:
        """Pads to the planned length, and puts what is needed in the later two thirds."""
        passages: list[str] = []
        while len("\n\n".join([opening, *passages, *needed])) < self.plan.length:
            passages.append(next(padding))
        earliest = len(passages) // 3 + 1
        for passage in needed:
            passages.insert(self.rng.randint(earliest, len(passages)), passage)
        return "\n\n".join([opening, *passages]).strip()

    def _values(self, discussion: Discussion) -> dict[str, str]:
        return {**discussion.findings, "problem": self.rng.choice(discussion.problem.called)}

    def _conversations(
        self, say: Callable[[str, str], str], templates: list[list[str]], author: str = ""
    ) -> tuple[list[str], Iterator[str]]:
        """What is needed and what pads it. The author, if there is one, gives every reply."""

        def talk(lines: list[str], replier: str) -> str:
            replier = replier or self.rng.choice(self.present)
            return "\n\n".join(map(say, cycle((self._other_than(replier), replier)), lines))

        needed = [talk([f"Unrelated, but worth knowing. {aside}"], author) for aside, _ in self.plan.asides]
        for discussion in self.plan.discussions:
            values = self._values(discussion)
            needed.append(talk([fill(line, values, self.rng) for line in self.wording.discussion], discussion.lead))
        return needed, (talk(lines, author) for lines in self._small_talk(templates))

    def _chat(self) -> tuple[str, str]:
        title = f"{self.plan.place} {self.plan.day}"
        opening = self.rng.choice(("", f"# {self.plan.place}\n\nExport of {self.plan.day}"))
        needed, padding = self._conversations(lambda who, line: f"**{who}** [--:--] {line}", self.wording.chat)
        first, *messages = self._body(opening, needed, padding).split("--:--")
        minutes = sorted(self.rng.sample(range(8 * 60, 18 * 60), len(messages)))
        stamped = (f"{at // 60:02}:{at % 60:02}{rest}" for at, rest in zip(minutes, messages, strict=True))
        return title, first + "".join(stamped)

    def _meeting(self) -> tuple[str, str]:
        day = self.plan.day
        written = self.rng.choice((str(day), f"{day:%A, %B} {day.day}, {day.year}"))
        title = self.rng.choice((f"{self.plan.place}, {written}", f"{self.plan.place} notes"))
        opening = f"# {self.plan.place}\n\nDate: {written}\n\nPresent: {', '.join(self.present)}"
        needed = [
            f"## In passing\n\nFrom {_first_name(self.rng.choice(self.present))}: {aside}"
            for aside, _ in self.plan.asides
        ]
        for discussion in self.plan.discussions:
            people = {"lead": _first_name(discussion.lead), "other": _first_name(self._other_than(discussion.lead))}
            minutes = fill(self.wording.minutes, self._values(discussion) | people, self.rng)
            needed.append(f"## {discussion.problem.table}\n\n{minutes}")
        padding = (f"## {heading}\n\n{text}" for heading, text in self._small_talk(self.wording.meeting))
        return title, self._body(opening, needed, padding)

    def _pull_request(self) -> tuple[str, str]:
        (discussion,) = self.plan.discussions
        table, called = discussion.problem.table, self.rng.choice(discussion.problem.called)
        title = f"{self.rng.choice(('Fix', 'Address', 'Another go at'))} {called} (#{self.plan.place})"
        files = "\n".join(
            f"| {path} | +{self.rng.randrange(2, 60)} | -{self.rng.randrange(30)} |"
            for path in (f"models/{table}.sql", f"models/{table}.yml", f"tests/assert_{table}.sql")
        )
        opening = (
            f"# {title}\n\nOpened by {discussion.lead} (@{_handle(discussion.lead)}) on {self.plan.day}\n\n"
            f"## Description\n\nChanges {table} and its tests. The reasoning is in the review below.\n\n"
            "- [x] Built in a development schema\n- [x] Tests pass\n- [ ] Release note written\n\n"
            f"## Files changed\n\n| File | Added | Removed |\n| --- | --- | --- |\n{files}\n\n## Review"
        )
        needed, padding = self._conversations(
            lambda who, line: f"**@{_handle(who)}** commented:\n{line}", self.wording.review, discussion.lead
        )
        return title, self._body(opening, needed, padding)
