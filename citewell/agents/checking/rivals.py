"""A figure that the evidence gives, but of something else, while it has another for what the claim is about."""

import re
from collections.abc import Iterator, Sequence

from citewell.agents.checking.details import Detail, Text, parsed
from citewell.agents.checking.quantities import Quantity
from citewell.agents.checking.said import Said
from citewell.core.moments import blanked
from citewell.core.names import TICKET_KEY
from citewell.core.words import stems

_CLAUSE_END = re.compile(r"(?<=[.;]) (?=[A-Z\d])|;|,? \b(?:and|while|whereas|but)\b")
_A_SPAN = re.compile(r"age|ttl|timeout|window|retention|lookback|interval|duration|expir|grace", re.IGNORECASE)
_LEAD = 2  # words by which another clause must fit better


def outdone(claim: Text, statements: Sequence[Said]) -> Iterator[str]:
    if not any(TICKET_KEY.search(said.text) for said in statements[:2]) or _CLAUSE_END.search(claim.text):
        return
    clauses = [parsed(clause) for said in statements if not said.code for clause in _CLAUSE_END.split(said.text)]
    for detail in (detail for detail in claim.details if detail.size is not None):
        if not (holders := [clause for clause in clauses if clause.places_of(detail)]):
            continue
        cue = stems(blanked(claim.text, [(detail.start, detail.end)]))
        own = set().union(*(clause.words for clause in holders)) & cue
        for clause in clauses:
            fit = clause.words & cue
            is_better = len(fit) >= len(own) + _LEAD or (fit and not own)
            rivals = [d for d in clause.details if _is_alike(detail, d) and not claim.places_of(d)]
            if is_better and rivals and clause not in holders:
                yield f"The evidence gives {rivals[0].text} there, not {detail.text}."


def miscounted(claim: Text, statements: Sequence[Said]) -> Iterator[str]:
    """As "5 days", where the 5 is a number of rows and the code looks back 72 hours."""
    texts = [parsed(said.text) for said in statements if said.code]
    for detail in (detail for detail in claim.details if _is_a_duration(detail.value)):
        durations = [(text, d) for text in texts for d in text.details if any(map(_is_a_duration, text.readings(d)))]
        is_in_words = any(parsed(said.text).places_of(detail) for said in statements if not said.code)
        is_one_of_them = any((d.start, d.end) in text.places_of(detail) for text, d in durations)
        if durations and not (
            is_in_words or is_one_of_them or _A_SPAN.search(" ".join(t.text for t in texts if t.places_of(detail)))
        ):
            yield f"The code has no span of {detail.text}."


def _is_a_duration(value: object) -> bool:
    return isinstance(value, Quantity) and value.is_duration


def _is_alike(one: Detail, other: Detail) -> bool:
    if isinstance(one.value, Quantity) and isinstance(other.value, Quantity):
        return other.size is not None and one.value.measures == other.value.measures
    return one.kind == other.kind
