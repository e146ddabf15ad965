"""Code and fields in the words of a claim, so that the entailment model need not decode them."""

import re
from collections.abc import Sequence

from citewell.agents.checking.comparisons import place_of_row
from citewell.agents.checking.details import Text, parsed
from citewell.agents.checking.edits import is_of_the_present, looks_back
from citewell.agents.checking.polarity import EXCLUDES, NEGATION
from citewell.agents.checking.said import Said
from citewell.agents.checking.selection import most_relevant
from citewell.core.casing import lowered

_PREMISE = 500  # characters
_STATEMENTS = 4
_ON_DATES = {"at least": "on or after", "at most": "on or before", "greater than": "after", "less than": "before"}
_A_DATE_BOUND = re.compile(rf"\b({'|'.join(_ON_DATES)})(?= (?:date |timestamp )?['\"]?\d{{4}}-\d\d)")
_OPPOSED = (
    ("is not any of", "is one of"),
    ("is at least", "is less than"),
    ("is at most", "is greater than"),
    ("is on or after", "is before"),
    ("is on or before", "is after"),
    ("is not", "is"),
)
_CONVERSES = {**dict(_OPPOSED), **{other: one for one, other in _OPPOSED}}
_KEEPS = re.compile(
    rf"It keeps only rows where (\S+) ({'|'.join(sorted(_CONVERSES, key=len, reverse=True))}) ", re.IGNORECASE
)
_TABLE_ALIAS = re.compile(r"(?<![\w.])[a-z]{1,2}\.(?=[a-z_]{2})")
_MARKS = re.compile(r"[`\"{}]|(?<!\w)'|'(?!\w)")


def plain(text: str) -> str:
    return " ".join(_MARKS.sub("", _TABLE_ALIAS.sub("", text)).replace("_", " ").split())


def plain_premise(claim: Text, statements: Sequence[Said]) -> str:
    texts = [_spelt_as(claim, said) for said in _to_the_point(claim, statements)]
    chosen = most_relevant(claim.text, texts, _PREMISE, _STATEMENTS)
    return " ".join(f"{plain(texts[position])[: 2 * _PREMISE].rstrip(',;.')}." for position in chosen)


def _to_the_point(claim: Text, statements: Sequence[Said]) -> list[Said]:
    """The model takes another row, or the value before a change, for a contradiction."""
    named = [said for said in statements if said.kind == "row" and place_of_row(claim, said) >= 0]
    past = ("former", "changed") if is_of_the_present(claim) else () if looks_back(claim) else ("former",)
    return [said for said in statements if said.kind not in past and (said.kind != "row" or not named or said in named)]


def _spelt_as(claim: Text, said: Said) -> str:
    """The rules know that 2026-04-07 is "7 April"; the model does not."""
    text = _A_DATE_BOUND.sub(lambda bound: _ON_DATES[bound[1]], said.text) if said.code else said.text
    if said.role == "filter" and (EXCLUDES.search(claim.text) or NEGATION.search(claim.text)):
        text = _KEEPS.sub(lambda keeps: f"It excludes rows where {keeps[1]} {_CONVERSES[lowered(keeps[2])]} ", text)
    given = parsed(text)
    spellings = {place: detail.text for detail in claim.details if detail.value for place in given.places_of(detail)}
    for (start, end), spelling in sorted(spellings.items(), reverse=True):
        text = text[:start] + spelling + text[end:]
    return text
