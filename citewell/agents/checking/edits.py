"""A claim that gets a change wrong: the old value for the new, added for removed, or up for down."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from citewell.agents.checking.details import Detail, Text, parsed
from citewell.agents.checking.mentions import CodeClaim, Group, Mention
from citewell.agents.checking.polarity import ADDS, DOWN, NEGATION, REMOVES, UP, any_of
from citewell.agents.checking.quantities import bound_at, units_named
from citewell.agents.checking.said import ON_ROWS, Kind, Said

OF_THE_CODE = any_of(
    r"filters? conditions? clause line check columns? field join reference use comparison select exclusion"
)
A_FILTER_THAT = re.compile(r"\b(?:filter|condition) (?:that |which |now |to )?$")
_THEN = r" (?:the |an? )?['\"`]?$"
_REPLACED = re.compile(rf"\b(?:instead of|rather than|replac(?:es|ed|ing)|in place of|swap\w*|had|used to have){_THEN}")
_FROM, _TO = (re.compile(rf"\b(?:{words}){_THEN}") for words in ("from", "to|with|by|for"))
_IS_REPLACED = re.compile(r"['\"`]? (?:was|is|has been) (?:changed|replaced|swapped|switched)\b")
_CHANGES = any_of(r"chang(?:es|ed) switch\w* mov(?:es|ed) updat\w+ set bump\w* went")
_SWAPS = any_of(r"replac\w+ switch\w* swap\w* changed instead in_place had used_to")
_AN_EDIT = r"(?:the|this|that) (?:\w+ )?(?:fix|change|commit|edit|update|diff|patch)"
_THEN_OR_NOW = re.compile(
    rf"\b(?:(?P<then>(?:before|prior to) {_AN_EDIT}|previously|formerly|originally|used to|the (?:old|previous))"
    rf"|(?:after|since|following) {_AN_EDIT}|now|the (?:new|revised|updated))\b",
    re.IGNORECASE,
)
_LOOKING_BACK = re.compile(r"['\"`]? (?:before|previously|beforehand|originally)(?:\W*$|,| the )")
_LOOKS_BACK = any_of(r"was were had from old before previous\w* replac\w+ instead rather")
_LATER, _EARLIER = (any_of(words) for words in ("later postponed pushed_back", "earlier brought_forward"))
_ARROW = re.compile(r"['\"`]? ?(?:->|→|=>) ?['\"`]?")
_BECAME = re.compile(r"[^.]{0,40}\b(?:now|(?:set|changed|raised|lowered|moved)(?: \w+)? to) (?:\w+ )?")


def mistold(claim: CodeClaim) -> str | None:
    rules = (_swapped_in_time, _words_swapped, _added_for_removed, _against_the_figures)
    return next(chain.from_iterable(rule(claim) for rule in rules), None)


def is_of_the_past(claim: Text, position: int) -> bool | None:
    """None if the claim does not say whether it speaks here of before a change or after it."""
    markers = [marker for marker in _THEN_OR_NOW.finditer(claim.text) if marker.start() < position]
    return bool(markers[-1]["then"]) if markers else None


def tells_of_an_edit(claim: CodeClaim) -> bool:
    """Of a diff, and in a way that `mistold` holds it to."""
    swaps = _replacements(claim.claim, [mention.detail for mention in claim.mentions])
    return bool(claim.edits and (edit_verb(claim.claim, 0) or any(swaps)))


def is_of_the_present(claim: Text) -> bool:
    return not (
        looks_back(claim) or any(words.search(claim.text) for words in (UP, DOWN, ADDS, REMOVES, _CHANGES, _SWAPS))
    )


def looks_back(claim: Text) -> bool:
    return bool(_LOOKS_BACK.search(claim.text) or is_of_the_past(claim, len(claim.text)))


def edit_verb(claim: Text, position: int) -> tuple[Kind, re.Match[str]] | None:
    """The nearest before this position, or else the first after it."""
    kinds: tuple[tuple[Kind, re.Pattern[str]], ...] = (("added", ADDS), ("removed", REMOVES))
    verbs = sorted(((kind, m) for kind, words in kinds for m in words.finditer(claim.text)), key=lambda v: v[1].start())
    return [*verbs[:1], *(verb for verb in verbs if verb[1].start() < position)][-1] if verbs else None


def _transitions(statements: Sequence[Said]) -> list[tuple[Text, Text, set[str]]]:
    """What a value was, what it became, and the words around it."""
    pairs = [(said.before, said.after, said.code) for said in statements if said.kind == "changed"]
    for text in (parsed(said.text) for said in statements if not said.code):
        for old, new in pairwise(text.details):
            lead, gap = text.text[: old.start], text.text[old.end : new.start]
            if old.kind == new.kind and (
                _ARROW.fullmatch(gap)
                or (_FROM.search(lead) and re.fullmatch(r"\W*(?:\w+ ){0,2}to \W?", gap))
                or (lead.endswith("was ") and _BECAME.fullmatch(gap))
            ):
                pairs.append((old.text, new.text, text.text))
    return [(parsed(before), parsed(after), parsed(around).words) for before, after, around in pairs]


def _replacements(claim: Text, details: Sequence[Detail]) -> Iterator[tuple[Detail, Detail]]:
    """The claim's own pairs of an old value and a new one."""
    for one, other in pairwise(details):
        lead, gap = claim.text[: one.start], claim.text[one.end : other.start]
        if len(gap.split()) > 6:
            continue
        if _TO.search(gap) and (_FROM.search(lead) or _REPLACED.search(lead) or _IS_REPLACED.match(gap)):
            yield one, other
        elif _REPLACED.search(gap) or (_TO.search(lead) and _FROM.search(gap)):
            yield other, one


def _swapped_in_time(claim: CodeClaim) -> Iterator[str]:
    text, pairs = claim.claim, _transitions(claim.statements)
    gone = [_with_unit(said.before, said.code) for said in claim.edits] + [pair[0].text for pair in pairs]
    come = [_with_unit(said.after, said.code) for said in claim.edits] + [pair[1].text for pair in pairs]
    is_diff = bool(claim.edits)
    details = [mention.detail for mention in claim.mentions] if is_diff else text.details

    def sides(detail: Detail) -> tuple[bool, bool]:
        return any(map(Mention(detail).is_in, gone)), any(map(Mention(detail).is_in, come))

    replacements = list(_replacements(text, details))
    for old, new in replacements:
        if sides(old) == (False, True) and sides(new) == (True, False):
            yield f"In the evidence it goes the other way, from {new.text} to {old.text}."
        elif is_diff and not (sides(old)[0] and sides(new)[1]) and not _is_a_range(claim, old, new):
            yield f"The diff does not replace {old.text} with {new.text}."
    moves = bool(UP.search(text.text) or DOWN.search(text.text) or _CHANGES.search(text.text))
    for detail in (d for d in details if not any(d in pair for pair in replacements)):
        is_old = bool(_LOOKING_BACK.match(text.text, detail.end)) or is_of_the_past(text, detail.start)
        if moves and detail.value and re.search(r"\bto ['\"`]?$", text.text[: detail.start]):
            is_old = False
        if is_old is None and is_diff and not (_LOOKS_BACK.search(text.text) or REMOVES.search(text.text)):
            is_old = False if sides(detail)[0] and not _still_has(claim, detail) else None
        if is_old is not None:
            was, now = sides(detail)
            if (was, now) == (not is_old, is_old):
                yield f"The evidence gives {detail.text} as the value {'after' if is_old else 'before'} the change."
            elif is_diff and moves and detail.kind == "number" and not (was or now):
                yield f"The diff leaves {detail.text} as it was."


def _with_unit(figure: str, code: str) -> str:
    """The 28 of `HORIZON_DAYS = 28` is four weeks."""
    return " ".join([figure, *units_named(code)[:1]]) if figure.isdigit() else figure


def _words_swapped(claim: CodeClaim) -> Iterator[str]:
    for said in (said for said in claim.statements if said.kind == "changed"):
        backwards = (
            rf"\bfrom (?:an? )?\W?{re.escape(said.after)}\W?(?: \w+)? to (?:an? )?\W?{re.escape(said.before)}(?!\w)"
        )
        is_undone = any((other.before, other.after) == (said.after, said.before) for other in claim.statements)
        if not is_undone and re.search(backwards, claim.claim.text, re.IGNORECASE):
            yield f"In the evidence it goes the other way, from {said.before} to {said.after}."


def _still_has(claim: CodeClaim, detail: Detail) -> bool:
    return any(Mention(detail).is_in(said.code) for said in claim.statements if said.kind in ("code", "added"))


def _is_a_range(claim: CodeClaim, one: Detail, other: Detail) -> bool:
    """As "from 1 to 5" of a BETWEEN, or "renames a to b" of a new alias: one clause has both, and both stand."""
    return not any(words.search(claim.claim.text) for words in (UP, DOWN, _SWAPS)) and any(
        all(Mention(detail).is_in(said.code) for detail in (one, other)) for said in claim.clauses
    )


def _added_for_removed(claim: CodeClaim) -> Iterator[str]:
    if not (edits := claim.edits):
        return
    told = {detail for pair in _replacements(claim.claim, [m.detail for m in claim.mentions]) for detail in pair}
    checked: dict[int, bool] = {}
    for group in claim.groups or [Group("", ())]:
        position = group.mentions[0].detail.start if group.mentions else 0
        if not (verb := edit_verb(claim.claim, position)) or any(m.detail in told for m in group.mentions):
            continue
        kind, word = verb
        # A filter that is added removes rows.
        is_of_rows = not OF_THE_CODE.search(claim.claim.text) and any(e.role in ON_ROWS for e in edits)
        if kind == "removed" and (is_of_rows or A_FILTER_THAT.search(claim.claim.text[: word.start()])):
            continue
        own, opposite = (
            _touched(claim.claim, group, edits, is_added) for is_added in (kind == "added", kind != "added")
        )
        checked[word.start()] = checked.get(word.start(), False) or own > 0
        names = " with ".join(mention.detail.text for mention in group.mentions) or "it"
        if opposite > own:
            yield f"The diff {'removes' if kind == 'added' else 'adds'} {names}: it is not {kind}."
    if claim.groups and not all(checked.values()):
        yield "The diff does not add or remove what the claim says it does."


def _touched(claim: Text, group: Group, edits: Sequence[Said], is_added: bool) -> int:
    """How much of the group one edit adds, or removes; with no group, how many of the claim's words."""
    parts = [(said.after if is_added else said.before, said) for said in edits]
    if not group.mentions:
        return max(len(parsed(part).words & claim.words) for part, _ in parts)
    return max(
        sum(mention.is_in(part) for mention in group.mentions)
        * all(mention.is_in(f"{said.code} {part}") for mention in group.mentions if not mention.is_table)
        for part, said in parts
    )


def _against_the_figures(claim: CodeClaim) -> Iterator[str]:
    text = claim.claim
    for kind, up, down in (("number", UP, DOWN), ("date", _LATER, _EARLIER)):
        said = bool(up.search(text.text)) - bool(down.search(text.text))
        named = [detail for detail in text.details if detail.kind == kind]
        if not said or NEGATION.search(text.text) or any(bound_at(text.text, d.start, d.end) for d in named):
            continue
        moves = [
            (before, after, context, 1 if new[0] > old[0] else -1)
            for before, after, context in _transitions(claim.statements)
            if len(old := _values(before, kind)) == 1 and (new := _values(after, kind)) and old[0] != new[0]
        ]
        own = [move for move in moves if any(side.places_of(d) for d in named for side in move[:2])]
        is_of_a_line = REMOVES.search(text.text) and OF_THE_CODE.search(text.text)  # "the column was dropped"
        if not named and not is_of_a_line and any(statement.code for statement in claim.statements):
            best = max((len(move[2] & text.words) for move in moves), default=0)
            own = [move for move in moves if len(move[2] & text.words) == best]
        if own and all(direction != said for *_, direction in own):
            yield f"In the evidence it goes the other way, from {own[0][0].text} to {own[0][1].text}."


def _values(text: Text, kind: str) -> list[float]:
    return [size for detail in text.details if detail.kind == kind and (size := detail.size) is not None]
