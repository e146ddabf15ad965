"""A claim that is on the wrong side of a condition: it keeps what the code leaves out, or the reverse."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from citewell.agents.checking.code_rules import holders
from citewell.agents.checking.details import Text, parsed
from citewell.agents.checking.edits import A_FILTER_THAT, OF_THE_CODE, edit_verb, is_of_the_past
from citewell.agents.checking.mentions import CodeClaim
from citewell.agents.checking.polarity import EXCLUDES, INCLUDES, reversals
from citewell.agents.checking.quantities import bound_at
from citewell.agents.checking.said import ON_ROWS, Said
from citewell.core.moments import blanked

_TEST = re.compile(
    r"(\w+)[\"')]* (?:is (not )?(?:any of |one of )?|(not )?i?like )\(?((?:'[^']*',? ?)+|null|true|false|[\d, ]+\b)"
    r"|^(not )?(?:\w+\.)?((?:is|has)_\w+)$",
    re.IGNORECASE,
)
_OUTCOME = re.compile(r"\b(?:then|else) ('[^']*'|[\w.]+)", re.IGNORECASE)
_A_MASK = re.compile(r"(\w+)(?:\.loc)?\[\(?\1[\[.]|\.(?:filter|where|query)\(")  # of a data frame
_ON_NULL = re.compile(r"null|coalesce|nvl|''|length|len\(", re.IGNORECASE)
_HAS_A_VALUE = re.compile(r"\ba value\b|\b(?:populated|present|filled in|known)\b|\bis set\b(?! to)", re.IGNORECASE)
_HAS_NONE = re.compile(r"\b(?:null|missing|empty|blank|lack\w*|with no|without|has no|have no)\b", re.IGNORECASE)


def on_the_wrong_side(claim: CodeClaim) -> str | None:
    return next(chain(_of_a_bound(claim), _of_a_test(claim), _of_no_test_for_null(claim)), None)


def _about_rows(claim: CodeClaim) -> Text:
    """In "removed the filter that keeps…", the first verb is about the code."""
    verb = edit_verb(claim.claim, 0) if claim.edits else None
    if (
        verb
        and verb[1][0].lower() != "no longer"
        and OF_THE_CODE.search(claim.claim.text)
        and not A_FILTER_THAT.search(claim.claim.text[: verb[1].start()])
    ):
        return Text(blanked(claim.claim.text, [verb[1].span()]))
    return claim.claim


def _of_a_bound(claim: CodeClaim) -> Iterator[str]:
    text = _about_rows(claim).text
    for detail in claim.claim.details:
        if not detail.value or not (bound := bound_at(text, detail.start, detail.end)):
            continue
        flips = reversals(text, detail.start)
        given = [
            (side, said)
            for said in claim.statements
            for place in parsed(said.text).places_of(detail)
            # "It changed from 30 to 45" names a figure without its side.
            if (side := bound_at(said.text, *place)) or said.kind == "prose"
            if _is_a_filter(said) or not (flips or (said.kind == "prose" and reversals(said.text, place[0])))
        ]
        # Of a CASE, the other side is the business of the later branches.
        given = [(side, said) for side, said in given if not _is_passed_over(claim, said)]
        if given and all(side == (bound if flips % 2 else -bound) for side, _ in given):
            yield f"The evidence is on the other side of {detail.text}: {given[0][1].text[:120]}"


def _is_a_filter(said: Said) -> bool:
    return said.role in ON_ROWS or bool(_A_MASK.search(said.code))


def _is_passed_over(claim: CodeClaim, said: Said) -> bool:
    """Whether the claim names the outcome of another branch than this."""
    own = _OUTCOME.findall(said.code)
    others = {outcome for clause in claim.clauses for outcome in _OUTCOME.findall(clause.code)} - {*own[:1]}
    named = {o for o in (*own, *others) if (words := parsed(o).words) and words <= claim.claim.words}
    return bool(own and named & others and (len(own) > 2 or own[0] not in named))


def _of_a_test(claim: CodeClaim) -> Iterator[str]:
    text = _about_rows(claim).text
    old, new = (
        _stances([said for said in claim.clauses if said.kind in kinds])
        for kinds in (("former", "removed"), ("code", "added", "changed"))
    )
    is_of_the_code = text != claim.claim.text
    for column, value in {**old, **new}:
        for position, is_claimed_kept in _claimed(text, column, value):
            was, now = old.get((column, value)), new.get((column, value))
            if is_of_the_past(claim.claim, position) or (is_of_the_code and was and not now):
                kept = was or {not side for side in now or ()}
            else:
                kept = now or {not side for side in was or ()}
            if kept == {not is_claimed_kept}:
                yield f"The evidence {'leaves out' if is_claimed_kept else 'keeps'} rows where {column} is {value}."


def _of_no_test_for_null(claim: CodeClaim) -> Iterator[str]:
    for group in (group for group in claim.groups if group.role == "filter" and len(group.mentions) == 1):
        if _HAS_NONE.fullmatch((column := group.mentions[0]).detail.text):  # a status called 'empty'
            continue
        tests = (said.code for said in holders(claim, group))
        if (
            not column.detail.value
            and any(_claimed(claim.claim.text, column.name, "null"))
            and not any(map(_ON_NULL.search, tests))
        ):
            yield f"No condition in the evidence asks whether {column.detail.text} has a value."


def _stances(clauses: Sequence[Said]) -> dict[tuple[str, str], set[bool]]:
    """For each column and value that a filter tests, whether such rows are kept."""
    kept: dict[tuple[str, str], set[bool]] = {}
    for said in (said for said in clauses if said.role in ON_ROWS):
        for column, is_not, not_like, values, negation, flag in _TEST.findall(said.code):
            column, values = (column or flag).lower(), values.lower() or "true"
            is_kept = bool(is_not or not_like or negation) == (values == "false")
            for value in (
                re.findall(r"'%?([^'%]+)", values) or values.replace("false", "true").replace(",", " ").split()
            ):
                kept.setdefault((column, value), set()).add(is_kept)
    return kept


def _claimed(text: str, column: str, value: str) -> Iterator[tuple[int, bool]]:
    """Where the claim takes a side on such rows, and whether it keeps them."""
    spoken = "[_ ]".join(map(re.escape, column.removeprefix("is_").removeprefix("has_").split("_")))
    named = re.search(rf"(?<![^\W_]){spoken}s?(?!\w)", text, re.IGNORECASE)
    if value == "null" and named:
        around = (max(0, named.start() - 25), named.end() + 20)
        has_one, has_none = (words.search(text, *around) for words in (_HAS_A_VALUE, _HAS_NONE))
        if word := has_one or has_none:
            is_worded_as_lack = not has_one and word[0].lower() not in ("with no", "without", "has no", "have no")
            position = max(named.start(), word.start())
            yield position, (reversals(text, position) + is_worded_as_lack) % 2 == 1
        return
    if value == "true" and named:
        said = re.compile(r"\b(?:true|false)\b", re.IGNORECASE).search(text, named.end(), named.end() + 20)
        places = [(said.start(), said[0].lower() == "false")] if said else [(named.start(), False)]
    elif value in ("null", "true") or (value.isdigit() and not named):
        return
    else:
        found = re.finditer(
            rf"(?<![\w.])(?!rows?\b){re.escape(value).replace('_', '[_ ]')}s?(?!\w)", text, re.IGNORECASE
        )
        places = [(match.start(), False) for match in found]
    for position, is_inverted in places:
        flips = reversals(text, position)
        takes_a_side = flips or INCLUDES.search(text) or EXCLUDES.search(text)
        if takes_a_side or re.search(r"(?:\bis|\bequals?|=) ['\"`]?$", text[:position]):
            yield position, (flips + is_inverted) % 2 == 0
