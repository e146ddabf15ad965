"""A claim that turns its evidence round: up for down, kept for excluded, added for removed, or by a negation."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from citewell.agents.checking.details import Text, parsed
from citewell.agents.checking.placement import transitions
from citewell.agents.checking.polarity import (
    ADDS,
    DOWN,
    EXCLUDES,
    INCLUDES,
    NEGATION,
    OPPOSITES,
    REMOVES,
    UP,
    any_of,
    reversals,
)
from citewell.agents.checking.quantities import Quantity, bound_at
from citewell.agents.checking.reading import Said
from citewell.core.words import stems

_CONDITION = re.compile(r"(\w+)\)* is (not )?(?:any of |one of )?\(?((?:'[^']*',? ?)+|null|true|false)", re.IGNORECASE)
_FILTER = re.compile(r"\b(?:where|and|having)\b", re.IGNORECASE)
_OF_THE_CODE = any_of(r"filter conditions? clause line check column field join")


def reversed_by(claim: Text, focus: Sequence[Said], statements: Sequence[Said]) -> str | None:
    """A reason, if it does. `focus` holds the statements that are most about the claim, the closest first."""
    rules = (_against_the_figures, _wrong_side_of_a_bound, _wrong_side_of_a_filter, _added_for_removed)
    return next(
        chain(*(rule(claim, statements) for rule in rules), _opposite_word(claim, focus), _negated(claim, focus[:1])),
        None,
    )


def _against_the_figures(claim: Text, statements: Sequence[Said]) -> Iterator[str]:
    said = bool(UP.search(claim.text)) - bool(DOWN.search(claim.text))
    if not said or NEGATION.search(claim.text):
        return
    figures = [
        (before, after, 1 if new[0] > old[0] else -1)
        for before, after in transitions(statements)
        if len(old := _values(before)) == 1
        and (new := _values(after))
        and old[0] != new[0]
        and not 1900 < old[0] < 2100
    ]
    own = [
        f for f in figures if any(f[0].places_of(d) or f[1].places_of(d) for d in claim.details if d.kind == "number")
    ]
    if not own and all(statement.kind != "prose" for statement in statements):
        own = figures
    if own and all(direction != said for *_, direction in own):
        before, after, _ = own[0]
        yield f"In the evidence it goes {'down' if said > 0 else 'up'}, from {before.text} to {after.details[0].text}."


def _values(text: Text) -> list[float]:
    quantities = [d.value for d in text.details if isinstance(d.value, Quantity) and not d.value.is_loose]
    return [float(q.value) * (q.unit[1] if q.unit else 1) for q in quantities]


def _wrong_side_of_a_bound(claim: Text, statements: Sequence[Said]) -> Iterator[str]:
    for detail in claim.details:
        if not detail.value or not (bound := bound_at(claim.text, detail.start, detail.end)):
            continue
        flips = reversals(claim.text, detail.start)
        given = [
            (side, said)
            for said in statements
            for place in parsed(said.text).places_of(detail)
            # "It changed from 30 to 45" names a figure without its side.
            if (side := bound_at(said.text, *place)) or said.kind == "prose"
            if said.kind != "prose" or not (flips or reversals(said.text, place[0]))
        ]
        if given and all(side == (bound if flips % 2 else -bound) for side, _ in given):
            yield f"The evidence is on the other side of {detail.text}: {given[0][1].text[:120]}"


def _wrong_side_of_a_filter(claim: Text, statements: Sequence[Said]) -> Iterator[str]:
    if any(said.kind in ("removed", "changed") for said in statements) and REMOVES.search(claim.text):
        return
    sides: dict[tuple[int, str], set[bool]] = {}
    for said in statements:
        is_filter = said.kind in ("code", "added", "changed") and _FILTER.search(said.code)
        for column, negation, values in _CONDITION.findall(said.code) if is_filter else ():
            # Many columns are null or true, so there the claim must name the column too.
            if values.startswith("'") or column.casefold() in claim.text.casefold():
                for value in re.findall(r"'([^']+)'", values) or [values]:
                    for match in re.finditer(rf"(?<!\w){re.escape(value)}(?!\w)", claim.text, re.IGNORECASE):
                        sides.setdefault((match.start(), value), set()).add(bool(negation))
    for (start, value), negated in sides.items():
        flips, before = reversals(claim.text, start), claim.text[:start]
        takes_a_side = flips or INCLUDES.search(before) or re.search(r"(?:\bis|\bequals?|=) ['\"`]?$", before)
        if takes_a_side and negated == {not flips % 2}:
            yield f"The evidence {'leaves out' if True in negated else 'keeps'} what is {value}."


def _added_for_removed(claim: Text, statements: Sequence[Said]) -> Iterator[str]:
    verbs = sorted(
        (m.start(), kind) for words, kind in ((ADDS, "added"), (REMOVES, "removed")) for m in words.finditer(claim.text)
    )
    edits = [said for said in statements if said.kind in ("added", "removed", "changed")]
    if not verbs or not edits:
        return
    kind = verbs[0][1]

    def match(said: Said) -> tuple[int, int]:
        own = parsed(f"{said.before} {said.after}".strip() or said.code)
        return sum(bool(own.places_of(detail)) for detail in claim.details), len(own.words & claim.words)

    best = max(map(match, edits))
    closest = [said for said in edits if match(said) == best]
    # A filter that is added removes rows.
    is_about_rows = kind == "removed" and _FILTER.search(closest[0].code) and not _OF_THE_CODE.search(claim.text)
    if any(best) and all(said.kind not in (kind, "changed") for said in closest) and not is_about_rows:
        yield f"The diff shows it being {closest[0].kind}, not {kind}."


def _opposite_word(claim: Text, focus: Sequence[Said]) -> Iterator[str]:
    own, quoted = (text.replace("_", " ") for text in (claim.text, " ".join(said.code or said.text for said in focus)))
    if NEGATION.search(own) or any(NEGATION.search(said.text) for said in focus if said.kind == "prose"):
        return
    for pair in OPPOSITES:
        for mine, opposite in (pair, pair[::-1]):
            word, other = mine.search(own), opposite.search(quoted)
            if word and other and not (mine.search(quoted) or opposite.search(own)):
                yield f"It says the opposite of its evidence: {word[0]}, for {other[0]}."


def _negated(claim: Text, closest: Sequence[Said]) -> Iterator[str]:
    """Only for a near copy: a paraphrase may rightly turn "excluded" into "not counted"."""
    for other in (parsed(said.text) for said in closest if said.kind == "prose"):
        if len(claim.words & other.words) < 0.85 * len(claim.words) or EXCLUDES.search(f"{claim.text} {other.text}"):
            continue
        for negative, plain in ((claim, other), (other, claim)):
            negated = (stems(" ".join(negative.text[m.end() :].split()[:2])) for m in NEGATION.finditer(negative.text))
            if not NEGATION.search(plain.text) and any(words and words <= plain.words for words in negated):
                yield "It differs from its evidence by a negation."
