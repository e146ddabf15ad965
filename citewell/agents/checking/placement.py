"""A detail that the evidence gives, but for something else: another row, field or line, or the time before a change."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, combinations

from citewell.agents.checking.details import Detail, Text, parsed
from citewell.agents.checking.reading import Said
from citewell.core.words import stems

_CLAUSE_END = re.compile(r";|,? \b(?:and|while|whereas|but|than|versus|vs|against|compared)\b")
_TRANSITION = re.compile(r"\bfrom (.{1,40}?) to ((?:(?! from ).){1,30})|(\S+) ?(?:->|→) ?(\S+)")
_THEN = r" (?:the |a )?['\"`]?$"
_SAYS_OLD = re.compile(
    rf"\b(?:from|previously|formerly|used to be|instead of|rather than|replac\w+|in place of){_THEN}"
)
_SAYS_NEW = re.compile(rf"\b(?:to|with|now(?: \w+){{0,3}}){_THEN}")
# Fields, by the stems of the words that people use for them.
_FIELD_WORDS = (
    "assign assigne own owner respons",
    "report rais file creat open author submit wrote",
    "resolv resolut close fix finish complet done",
    "updat modifi edit",
    "due deadlin",
)
_FIELD_OF = {word: words.split()[0] for words in _FIELD_WORDS for word in words.split()}


def misplaced(claim: Text, statements: Sequence[Said]) -> str | None:
    """A reason, if there is such a detail."""
    return next(
        chain(*(rule(claim, statements) for rule in (_swapped_in_time, _from_two_rows, _under_another_label))), None
    )


def transitions(statements: Sequence[Said]) -> list[tuple[Text, Text]]:
    """What a value was and what it became."""
    pairs = [(said.before, said.after) for said in statements if said.kind == "changed"]
    for said in statements:
        if said.kind in ("prose", "field", "row"):
            pairs += [(m[1] or m[3], m[2] or m[4]) for m in _TRANSITION.finditer(said.text)]
    return [(parsed(before), parsed(after)) for before, after in pairs]


def _swapped_in_time(claim: Text, statements: Sequence[Said]) -> Iterator[str]:
    pairs = transitions(statements)
    wrong = []
    for detail in claim.details:
        is_new = bool(_SAYS_NEW.search(claim.text[: detail.start]))
        if is_new or _SAYS_OLD.search(claim.text[: detail.start]):
            sides = {side for pair in pairs for side in (0, 1) if pair[side].places_of(detail)}
            wrong += [(detail, is_new)] * (sides == {int(not is_new)})
    # Outside a diff, "to Paris" alone may well be where a second journey ended.
    is_diff = any(said.kind == "changed" for said in statements)
    for detail, is_new in wrong:
        if len({new for _, new in wrong}) > 1 or (is_diff and is_new and detail.kind != "literal"):
            yield f"The evidence gives {detail.text} as the value {'before' if is_new else 'after'} the change."


def _from_two_rows(claim: Text, statements: Sequence[Said]) -> Iterator[str]:
    rows = [list(_cells(said)) for said in statements if said.kind == "row"]
    for clause in map(parsed, _CLAUSE_END.split(claim.text) if rows else ()):
        named: dict[str, dict[str, set[int]]] = {}  # for each thing that the clause names: its rows, by column
        for number, cells in enumerate(rows):
            for header, cell in cells:
                for key in _named_in(clause, parsed(cell), parsed(header)):
                    named.setdefault(key, {}).setdefault(header, set()).add(number)
        for (one, here), (other, there) in combinations(named.items(), 2):
            is_one_thing = (
                len({*here, *there}) == 1 or one.casefold() in other.casefold() or other.casefold() in one.casefold()
            )
            if not is_one_thing and set(chain(*here.values())).isdisjoint(chain(*there.values())):
                yield f"The table has {one} and {other} in different rows."


def _named_in(clause: Text, cell: Text, header: Text) -> list[str]:
    if any(detail.value for detail in cell.details):
        return [d.text for d in clause.details if d.value and cell.places_of(d) and not header.places_of(d)]
    is_named = cell.words and cell.words <= clause.words and cell.text.casefold() in clause.text.casefold()
    return [cell.text] if is_named else []


def _under_another_label(claim: Text, statements: Sequence[Said]) -> Iterator[str]:
    """As "assigned to Tom", where Tom is the reporter."""
    slots = [slot for said in statements for slot in _slots(said)]
    prose = parsed(" ".join(said.text for said in statements if said.kind == "prose"))
    for detail in claim.details:
        holders = [label for label, value in slots if value.places_of(detail)]
        if not holders or detail.kind == "literal" or prose.places_of(detail):
            continue
        cue = _cue(claim, detail)
        best = max(len(cue & label) for label in holders)
        for label, value in slots:
            is_rival = any(d.kind == detail.kind for d in value.details) or (
                detail.kind == "name" and value.text.istitle()
            )
            if is_rival and len(cue & label) > best:
                yield f"The evidence gives {value.text[:80]} there, not {detail.text}."


def _slots(said: Said) -> Iterator[tuple[set[str], Text]]:
    """Values, each with the words that say what it is the value of."""
    if said.kind in ("row", "field"):
        yield from ((_labels(header), parsed(cell)) for header, cell in _cells(said))
    elif said.kind != "prose":
        yield _labels(said.code), parsed(f"{said.before} {said.code}".strip())


def _cells(said: Said) -> Iterator[tuple[str, str]]:
    for cell in said.text.split("; "):
        header, colon, value = cell.partition(": ")
        yield (header, value) if colon else ("", cell)


def _cue(claim: Text, detail: Detail) -> set[str]:
    """The words of the detail's clause, but for those that other details of its kind have nearer to them."""
    ends = [match.span() for match in _CLAUSE_END.finditer(claim.text)]
    others = [
        d for d in claim.details if d.kind == detail.kind and (d.start > detail.end + 1 or d.end < detail.start - 1)
    ]
    start = max(
        [0, *(end for _, end in ends if end <= detail.start), *(d.end for d in others if d.end <= detail.start)]
    )
    end = min([len(claim.text), *(begin for begin, _ in ends if begin >= detail.end)])
    is_last = not any(detail.end <= d.start < end for d in others)
    return _labels(f"{claim.text[start : detail.start]} {claim.text[detail.end : end] * is_last}")


def _labels(text: str) -> set[str]:
    return {_FIELD_OF.get(word, word) for word in stems(text)}
