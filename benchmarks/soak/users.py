"""Users who ask, think and ask again, each on a thread, and what became of each question."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Literal

from benchmarks.soak.company import Company, Question
from citewell.core.errors import one_line

Kind = Literal["ok", "leak", "error", "timeout", "missed"]
PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Shown:
    found: Sequence[str]  # the URIs that are given as the result
    others: Sequence[str] = ()  # and any more that the user can see
    problems: Sequence[str] = ()


@dataclass(frozen=True)
class Outcome:
    kind: Kind
    seconds: float
    detail: str


@dataclass(frozen=True)
class Crowd:
    company: Company
    tokens: Mapping[str, str]  # by user
    gateway_url: str
    seconds: float
    thinking_seconds: float

    def run(self, ask: Callable[[str, str], Shown], seed: str, stop: Event) -> list[Outcome]:
        """All ask their first question at the same moment."""
        end = time.monotonic() + self.seconds

        def as_user(user: str) -> list[Outcome]:
            chance, outcomes = random.Random(f"{seed} {user}"), []
            questions = self.company.questions(user, chance)
            while time.monotonic() < end and not stop.is_set():
                outcomes.append(self._tried(ask, user, next(questions)))
                stop.wait(max(0, min(chance.uniform(0, 2 * self.thinking_seconds), end - time.monotonic())))
            return outcomes

        with ThreadPoolExecutor(len(self.tokens)) as threads:
            try:
                return [outcome for own in threads.map(as_user, self.tokens) for outcome in own]
            except KeyboardInterrupt:
                stop.set()
                raise

    def _tried(self, ask: Callable[[str, str], Shown], user: str, question: Question) -> Outcome:
        began = time.monotonic()
        try:
            kind, detail = self._judged(user, question, ask(user, question.text))
        except Exception as error:
            kind, detail = "timeout" if isinstance(error.__cause__ or error, TimeoutError) else "error", one_line(error)
        return Outcome(kind, time.monotonic() - began, detail)

    def _judged(self, user: str, question: Question, shown: Shown) -> tuple[Kind, str]:
        if leaked := self.company.leaked(user, [*shown.found, *shown.others]):
            return "leak", f"{user} was shown {leaked[0]}"
        if shown.problems:
            return "error", shown.problems[0]
        if not any(uri.startswith(question.page.as_uri()) for uri in shown.found):
            return "missed", f"{question.page.name} was not found for: {question.text}"
        return "ok", ""
