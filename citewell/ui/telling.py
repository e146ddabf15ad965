"""An answer in the order in which the chat tells it. Nothing here adds to what the reviewer has checked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from citewell.core.answer import Answer, Claim, Conflict, ConflictSide
from citewell.core.conversation import Narrowing
from citewell.core.story import Story
from citewell.ui.passages import LinkTo, Passage, passage_of

_STATUSES = {
    "answered": ("Answered", "good"),
    "partial": ("Partly answered", "warning"),
    "conflicting": ("Sources conflict", "warning"),
    "not_found": ("Not found", "info"),
}
_LABELS = {
    "measured": "Measured",
    "cause": "Cause",
    "no_cause": "Code",
    "ticket": "Ticket",
    "rule": "Rule",
    "context": "Context",
    "job": "Job",
    "owner": "Owner",
    "impact": "Impact",
    "inputs": "Inputs",
    "other_change": "Also",
    "ruled_out": "Ruled out",
}
_HEADLINES = ("measured", "cause", "no_cause")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")


@dataclass(frozen=True)
class Told:
    role: str
    prose: str
    code: str
    passages: list[Passage]

    @property
    def label(self) -> str:
        return _LABELS.get(self.role, "")


def status_of(answer: Answer) -> tuple[str, str]:
    """In words, and its tone."""
    return ("Could not answer", "bad") if answer.failed else _STATUSES[answer.status]


def filters_of(narrowing: Narrowing) -> str:
    return "; ".join(f"{kind} {', '.join(values)}" for kind, values in narrowing if values)


class Telling:
    def __init__(self, answer: Answer, story: Story, link_to: LinkTo) -> None:
        self.answer = answer
        self._story = story
        self._link_to = link_to
        self._cited = {evidence.id: (number, evidence) for number, evidence in enumerate(answer.evidence, 1)}
        roles = story.roles if len(story.roles) == len(answer.claims) else [""] * len(answer.claims)
        self._told = [self._tell(claim, role) for claim, role in zip(answer.claims, roles, strict=True)]
        self.status, self.tone = status_of(answer)
        self.readings = [told for told in self._told if told.role == "reading"]
        self.short = [] if answer.conflicts else self._short()
        disputed = [told for conflict in answer.conflicts for _, told in self.sides_of(conflict)]
        self.claims = [told for told in self._told if told not in (*self.readings, *self.short, *disputed)]
        if story.is_charted and self.short:  # its figures lead the answer, and its SQL is under the chart
            self.claims = [told for told in self.claims if told.role != "measured"]

    @property
    def read_as(self) -> Sequence[str]:
        """The question as it was searched for, where a date, a term or an "it" was filled in."""
        asked = self.answer.question.casefold()
        is_as_asked = all(part.rstrip("?").casefold() in asked for part in self._story.parts)
        return () if is_as_asked or self.readings else self._story.parts

    @property
    def nearest(self) -> list[Passage]:
        return [passage_of(None, evidence, (), self._link_to) for evidence in self.answer.nearest]

    def sides_of(self, conflict: Conflict) -> list[tuple[ConflictSide, Told]]:
        by_text = {claim.text: told for claim, told in zip(self.answer.claims, self._told, strict=True)}
        return [(side, by_text[side.claim]) for side in conflict.sides]

    def source_of(self, side: ConflictSide) -> Passage:
        return passage_of(*self._cited[side.evidence_id], (), self._link_to)

    def _short(self) -> list[Told]:
        """Of an investigation, what moved and why. Otherwise the first claim for each part."""
        rest = [told for told in self._told if told.role != "reading"]
        if len(rest) > 1 and (headlines := [told for told in rest if told.role in _HEADLINES]):
            context = [told for told in rest if told.role == "context"][: not self.answer.changes]
            return [*map(_headline, headlines), *context]
        found = [told for told in rest if told.role not in ("", "lead")]
        return [*found[:1], *(told for told in rest if told.role == "lead")] or rest[:1]

    def _tell(self, claim: Claim, role: str) -> Told:
        quotes: dict[str, list[str]] = {}
        for citation in claim.citations:
            quotes.setdefault(citation.evidence_id, []).append(citation.quote)
        passages = [passage_of(*self._cited[key], quotes[key], self._link_to) for key in quotes]
        prose, _, code = claim.text.partition("\n")
        return Told(
            role,
            prose.removeprefix(f"{_LABELS.get(role)}: "),
            code,
            sorted(passages, key=lambda passage: passage.number or 0),
        )


def _headline(told: Told) -> Told:
    """All of a measurement up to the words that bring in its SQL, and the first sentence of a cause."""
    text = told.prose
    # A full stop within an SQL string ends no sentence.
    ends = [end.start() for end in _SENTENCE_END.finditer(text) if text.count("'", 0, end.start()) % 2 == 0]
    return Told("", text[: ends[-1 if told.role == "measured" else 0]] if ends else text, "", told.passages)
