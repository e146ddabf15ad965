"""A claim that compares two cells of a table, and gets their order wrong."""

import re
from collections.abc import Iterator, Sequence

from citewell.agents.checking.details import Detail, Text, parsed
from citewell.agents.checking.polarity import DOWN, NEGATION, UP, any_of
from citewell.agents.checking.said import Said

_GREATER = {"number": any_of("higher more larger bigger greater longer above"), "date": any_of("after later")}
_LESS = {"number": any_of("lower less fewer smaller shorter below"), "date": any_of("before earlier")}
_PERIOD = re.compile(r"\b(?:q[1-4]|h[12]|(?:19|20)\d\d)\b", re.IGNORECASE)


def miscompared(claim: Text, statements: Sequence[Said]) -> Iterator[str]:
    places = {said: place_of_row(claim, said) for said in statements if said.kind == "row"}
    named = sorted((said for said, place in places.items() if place >= 0), key=places.__getitem__)
    if NEGATION.search(claim.text):
        return
    if len(named) == 2:
        yield from _two_rows(claim, claim.text[places[named[0]] : places[named[1]]], *named)
    elif len(named) == 1:
        yield from _two_periods(claim, named[0])


def place_of_row(claim: Text, row: Said) -> int:
    """Where the claim names the row's first cell, or -1."""
    match = re.search(rf"(?<!\w){re.escape(row.cells[0][1].strip('`'))}(?!\w)", claim.text, re.IGNORECASE)
    return match.start() if match else -1


def _figures(row: Said, kind: str) -> dict[str, Detail]:
    cells = ((label, parsed(value).details) for label, value in row.cells[1:])
    return {label: found[0] for label, found in cells if len(found) == 1 and found[0].kind == kind and found[0].size}


def _two_rows(claim: Text, between: str, first: Said, second: Said) -> Iterator[str]:
    for kind in ("number", "date"):
        said = bool(_GREATER[kind].search(between)) - bool(_LESS[kind].search(between))
        mine, theirs = _figures(first, kind), _figures(second, kind)
        matches = {label: len(parsed(label).words & claim.words) for label in mine if label in theirs}
        meant = [label for label, count in matches.items() if count == max(matches.values()) > 0]
        if said and meant and all(said * _step(theirs[label], mine[label]) < 0 for label in meant):
            yield f"The table has it the other way: {mine[meant[0]].text} against {theirs[meant[0]].text}."


def _two_periods(claim: Text, row: Said) -> Iterator[str]:
    said = bool(UP.search(claim.text)) - bool(DOWN.search(claim.text))
    series: dict[str, list[Detail]] = {}
    for label, figure in sorted(_figures(row, "number").items()):
        if _PERIOD.search(label) and parsed(measure := _PERIOD.sub("", label)).words <= claim.words:
            series.setdefault(measure, []).append(figure)
    pairs = [figures for figures in series.values() if len(figures) == 2]
    if said and pairs and all(said * _step(*pair) < 0 for pair in pairs):
        yield f"In the table it goes the other way, from {pairs[0][0].text} to {pairs[0][1].text}."


def _step(one: Detail, other: Detail) -> float:
    return (other.size or 0) - (one.size or 0)
