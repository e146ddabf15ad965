"""A detail that a ticket's text gives, but in another breath than the one that the claim is about."""

import re
from collections.abc import Iterator, Sequence

from citewell.agents.checking.details import Detail, Text, parsed
from citewell.agents.checking.quantities import Quantity
from citewell.agents.checking.said import Said
from citewell.core.moments import blanked
from citewell.core.names import TICKET_KEY
from citewell.core.words import stems

_CLAUSE_END = re.compile(r"(?<=[.;]) (?=[A-Z\d])|;|,? \b(?:and|while|whereas|but)\b")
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


def _is_alike(one: Detail, other: Detail) -> bool:
    if isinstance(one.value, Quantity) and isinstance(other.value, Quantity):
        return other.size is not None and (one.value.unit or [""])[0] == (other.value.unit or [""])[0]
    return one.kind == other.kind
