"""Holds the values that an answer gives against the rest of its evidence, whichever writer chose them."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from citewell.agents.conflicts.facts import Fact, facts_in
from citewell.agents.conflicts.scopes import are_apart
from citewell.agents.conflicts.topics import ACTORS, FRAMING, Topic, own_words, title_of, title_words
from citewell.agents.conflicts.values import agree, values_in
from citewell.agents.roles import Brief, Dispute, Draft, Finding, Part, Side
from citewell.agents.rules import Checked, check, find_quote
from citewell.agents.statements import restate
from citewell.core.answer import Citation, Claim
from citewell.core.models import Entailer

_MOST_SIDES = 4
_MOST_RIVALS = 12  # each may cost two inferences
_FOLLOWS = 0.5
_SURELY_FOLLOWS = 0.85


@dataclass(frozen=True)
class LocalComparer:
    entailer: Entailer

    async def compare(self, brief: Brief) -> Sequence[Dispute]:
        return await asyncio.to_thread(lambda: [found for part in brief.parts for found in self._disputes(brief, part)])

    def _disputes(self, brief: Brief, part: Part) -> Iterator[Dispute]:
        topic = Topic(part.text)
        findings = [finding for finding in brief.findings if finding.part == part]
        if not findings:
            return
        facts = [
            fact for passage in brief.evidence.values() for fact in facts_in(passage) if topic.is_answered_by(fact)
        ]
        facts.sort(key=lambda fact: -topic.closeness(fact))
        told: list[Fact] = []
        for given in (fact for fact in facts if any(_gives(finding, fact) for finding in findings)):
            if any(agree(given.value, fact.value) for fact in told) or _is_an_aside(given, facts, topic):
                continue
            rivals = self._rivals(given, facts, topic)
            sides = [side for fact in (given, *rivals) if rivals and (side := _side(fact, findings, brief))]
            if len(sides) > 1:
                told += [given, *rivals]
                yield Dispute(part, sides)

    def _rivals(self, given: Fact, facts: Sequence[Fact], topic: Topic) -> list[Fact]:
        """One for each other value, from a document that does not also give this one for the same thing."""
        others = [fact for fact in facts if _document(fact) != _document(given)]
        alike = [f for f in others if agree(given.value, f.value) is not None and not are_apart(given, f, topic)]
        rivals: list[Fact] = []
        for fact in [fact for fact in alike if not agree(given.value, fact.value)][:_MOST_RIVALS]:
            own = [other for other in alike if _document(other) == _document(fact)]
            if any(agree(given.value, o.value) and topic.closeness(o) >= topic.closeness(fact) for o in own):
                continue
            if _is_listed_with(given, fact) or _is_listed_with(fact, given):
                continue
            is_new = not any(agree(fact.value, r.value) or _document(r) == _document(fact) for r in rivals)
            if is_new and not _is_an_aside(fact, own, topic) and self._are_of_one_thing(given, fact, topic):
                rivals.append(fact)
        return rivals[: _MOST_SIDES - 1]

    def _are_of_one_thing(self, one: Fact, other: Fact, topic: Topic) -> bool:
        """They are if, once both have the same value, one follows from the other."""
        if one.is_code or other.is_code:  # of which the model knows too little
            return True
        known = topic.words | FRAMING
        if all(own_words(a) <= known | own_words(b) | title_words(b) for a, b in ((one, other), (other, one))):
            return True
        chances = (
            self.entailer.infer(f"{title_of(a)}: {a.with_value(a.shown)}", b.with_value(a.shown)).entailment
            for a, b in ((one, other), (other, one))
        )
        # The model is lenient, so where only one has some word of the question, each must follow from the other.
        mine, theirs = (topic.words & (own_words(fact) | title_words(fact)) - ACTORS for fact in (one, other))
        return any(c >= _FOLLOWS for c in chances) if mine == theirs else all(c >= _SURELY_FOLLOWS for c in chances)


def _document(fact: Fact) -> tuple[str, str]:
    return fact.passage.source, fact.passage.document_id


def _is_listed_with(fact: Fact, other: Fact) -> bool:
    """Whether its own sentence gives the other's value too, as "at 02:00 and 14:00" does."""
    return not fact.is_code and any(agree(other.value, value) for value in values_in(fact.statement.text))


def _is_an_aside(fact: Fact, facts: Sequence[Fact], topic: Topic) -> bool:
    """Whether its passage has another value of the sort that is more to the point."""
    return any(
        other.passage == fact.passage
        and agree(fact.value, other.value) is False
        and topic.closeness(other) > topic.closeness(fact)
        for other in facts
    )


def _gives(finding: Finding, fact: Fact) -> bool:
    """Whether the claim quotes the fact's statement, and says its value."""
    statement, text = fact.statement, finding.claim.text
    quotes = (citation.quote for citation in finding.claim.citations if citation.evidence_id == fact.passage.id)
    spans = (span for quote in quotes for span in find_quote(fact.passage.text, quote))
    return any(start < statement.end and statement.start < end for start, end in spans) and (
        statement.text.strip() in text or any(agree(fact.value, value) for value in values_in(text))
    )


def _side(fact: Fact, findings: Sequence[Finding], brief: Brief) -> Side | None:
    """The claim that gives it already, or else its statement, quoted and held to the reviewer's rules."""
    passage, start, end = fact.passage, fact.statement.start, fact.statement.end
    for finding in findings:
        if _gives(finding, fact) and {citation.evidence_id for citation in finding.claim.citations} == {passage.id}:
            return Side(finding, fact.shown)
    quote = Citation(evidence_id=passage.id, quote=passage.text[start:end])
    checked = check(Draft(findings[0].part, restate(passage, start, end), (quote,)), brief.evidence)
    if not isinstance(checked, Checked):
        return None
    claim = Claim(text=checked.draft.text, verdict="supported", citations=checked.citations)
    return Side(Finding(findings[0].part, claim, findings[0].place), fact.shown)
