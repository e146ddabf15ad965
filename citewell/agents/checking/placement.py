"""A detail that the evidence gives, but for something else: another row, field or line."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, combinations

from citewell.agents.checking.comparisons import miscompared
from citewell.agents.checking.details import Detail, Text, parsed
from citewell.agents.checking.rivals import miscounted, outdone
from citewell.agents.checking.said import Said
from citewell.core.names import TICKET_KEY
from citewell.core.words import stems

_CLAUSE_END = re.compile(r";|,? \b(?:and|while|whereas|but|than|versus|vs|against|compared)\b")
# Fields, by the stems of the words that people use for them.
_FIELD_WORDS = (
    "assign assigne own owner respons",
    "report rais file creat open author submit wrote log creation",
    "resolv resolut close fix finish complet done",
    "updat modifi edit",
    "due deadlin",
    "approv sign",
)
_FIELD_OF = {word: words.split()[0] for words in _FIELD_WORDS for word in words.split()}
_FIELDS = frozenset(_FIELD_OF.values())
_PERSON = re.compile(r"\b[A-Z][a-z]+ [A-Z][a-z]+\b")


def misplaced(claim: Text, statements: Sequence[Said]) -> str | None:
    """A reason, if there is such a detail."""
    rules = (_from_two_rows, miscompared, _under_another_label, outdone, miscounted)
    return next(chain.from_iterable(rule(claim, statements) for rule in rules), None)


def _from_two_rows(claim: Text, statements: Sequence[Said]) -> Iterator[str]:
    rows = [said.cells for said in statements if said.kind == "row"]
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
    fields, code = (
        [slot for s in statements if bool(s.code) == is_code for slot in _slots(s)] for is_code in (False, True)
    )
    prose = parsed(" ".join(said.text for said in statements if said.kind == "prose" and not said.scope))
    for detail in claim.details:
        # The date of a commit has no rival in its code.
        slots = fields if any(value.places_of(detail) for _, value in fields) else fields + code
        holders = [label for label, value in slots if value.places_of(detail)]
        is_the_subject = any(said.scope == detail.text for said in statements)
        if not holders or is_the_subject or prose.places_of(detail):
            continue
        cue = _cue(claim, detail)
        best = max(len(cue & label) for label in holders)
        spent = [label for label, value in slots if value.words and value.words <= claim.words and _is_text(value)]
        for label, value in slots:
            is_named_too = detail.kind == "literal" and claim.text.count(value.text)
            if _is_a_rival(value, detail) and not is_named_too and len(cue & label) > best and label not in spent:
                yield f"The evidence gives {value.text[:80]} there, not {detail.text}."


def _is_text(value: Text) -> bool:
    return all(detail.kind == "name" for detail in value.details)


def _is_a_rival(value: Text, detail: Detail) -> bool:
    if detail.kind == "literal":
        is_alike = bool(TICKET_KEY.fullmatch(value.text)) == bool(TICKET_KEY.fullmatch(detail.text))
        return is_alike and [(other.kind, other.text) for other in value.details] == [("literal", value.text)]
    if detail.kind == "name":
        return bool(re.fullmatch(r"[A-Z][^\W\d]+(?:[ -][A-Z][^\W\d]+)+(?: <.*>)?", value.text))
    return any(other.kind == detail.kind and ("%" in other.text) >= ("%" in detail.text) for other in value.details)


def _slots(said: Said) -> Iterator[tuple[set[str], Text]]:
    """Values, each with the words that say what it is the value of."""
    if said.kind in ("row", "field"):
        yield from ((_labels(header), parsed(cell)) for header, cell in said.cells)
    elif said.kind == "prose" and said.scope:
        yield from _fields_in_prose(said.text)
    elif said.code and said.kind != "prose":
        for detail in parsed(f"{said.before} {said.code}").details:
            if detail.kind in ("number", "date"):
                yield _labels(said.code), parsed(detail.text)


def _fields_in_prose(text: str) -> Iterator[tuple[set[str], Text]]:
    """In a ticket's own words, a field has the person and the date that stand nearest to its verb."""
    cues = [(word.start(), own) for word in re.finditer(r"\w+", text) if (own := _labels(word[0]) & _FIELDS)]
    people = [(match.start(), match[0]) for match in _PERSON.finditer(text)]
    dates = [(detail.start, detail.text) for detail in parsed(text).details if detail.kind == "date"]
    for values in (people, dates):
        for start, value in values:
            # The signature of a comment is not what the comment is about.
            is_signature = ":" in text[start : start + 45] and start < 45 and len(people) > 1
            nearest = (
                own for at, own in cues if min(values, key=lambda v: abs(v[0] - at) + 20 * (v[0] < at))[0] == start
            )
            yield set() if is_signature else set(chain(*nearest)), parsed(value)


def _cue(claim: Text, detail: Detail) -> set[str]:
    """The words of the detail's clause, but for those that other details of its kind have nearer to them."""
    ends = [match.span() for match in _CLAUSE_END.finditer(claim.text)]
    others = [
        d
        for d in claim.details
        if d.kind == detail.kind
        and (d.size is not None) == (detail.size is not None)
        and (d.start > detail.end + 1 or d.end < detail.start - 1)
    ]
    start = max(
        [0, *(end for _, end in ends if end <= detail.start), *(d.end for d in others if d.end <= detail.start)]
    )
    end = min([len(claim.text), *(begin for begin, _ in ends if begin >= detail.end)])
    is_last = not any(detail.end <= d.start < end for d in others)
    around = f"{claim.text[start : detail.start]} {claim.text[detail.end : end] * is_last}"
    return _labels(TICKET_KEY.sub("", around))


def _labels(text: str) -> set[str]:
    for number, ordinal in enumerate(("first", "second", "third", "fourth"), 1):
        text = text.replace(f"{ordinal} quarter", f"Q{number}")
    return {_FIELD_OF.get(word, word) for word in stems(text)}
