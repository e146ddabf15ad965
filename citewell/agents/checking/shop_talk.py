"""The words in which people speak of queries, changes and tickets, which the evidence need not hold itself."""

from collections.abc import Sequence

from citewell.agents.checking.details import Text, parsed
from citewell.agents.checking.polarity import ADDS, DOWN, EXCLUDES, INCLUDES, OPPOSITES, REMOVES, UP
from citewell.agents.checking.said import Said
from citewell.core.moments import blanked
from citewell.core.words import stems

_OF_CODE = stems(
    """query model sql statement file code logic table view column field row record result output value data filter
    condition clause threshold limit window range period read use take pull come draw select return produce build
    built compute calculate derive define look back past last previous match equal set must required need least
    greater less above below over under before after earlier later than sort order rank first source join only
    commit change diff line edit update replace switch swap rename make made now went go instead author touch
    cte step run load latest earliest newest oldest most recent largest smallest highest lowest maximum minimum same
    flag turn off onward cutoff cap list timestamp date taken written put consider contain qualify per
    hold refer reference direct input wrote write against test figure without lose
    pass involve arrange expose name feed become scan missing need show"""
)
_OF_BOTH = stems("still stay remain new old start end until apply according latest unchanged untouched revised")
_OF_FIELDS = stems(
    """ticket issue item record row table assign own report raise file create open close resolve update mark list show
    status state currently current date value amount fault bug problem make made"""
)


def unexplained_words(claim: Text, statements: Sequence[Said]) -> set[str]:
    """Those that are not in the evidence, are no detail or direction that a rule has checked, and are not shop talk."""
    checked = [(detail.start, detail.end) for detail in claim.details]
    is_code = any(said.code for said in statements)
    for direction in (UP, DOWN, EXCLUDES, INCLUDES, ADDS, REMOVES) if is_code else ():
        checked += [match.span() for match in direction.finditer(claim.text)]
    evidence = parsed("\n".join(said.text for said in statements))
    for side in (side for pair in OPPOSITES for side in pair if side.search(evidence.text)):
        checked += [match.span() for match in side.finditer(claim.text)]  # "too low", for "understated"
    known = evidence.words | (_OF_CODE if is_code else _OF_FIELDS)
    return stems(blanked(claim.text, checked)) - known - _OF_BOTH
