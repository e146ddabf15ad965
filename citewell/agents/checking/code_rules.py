"""A claim that names the right things, but not as the code uses them."""

import re
from collections.abc import Iterator
from itertools import chain

from citewell.agents.checking.mentions import CodeClaim, Group, alias_of
from citewell.agents.checking.said import Role, Said

_CONDITIONS: set[Role] = {"filter", "join", "case", "condition"}
_PLAYED_BY: dict[Role, set[Role]] = {
    "filter": _CONDITIONS,
    "join": {"join", "condition"},
    "source": {"source", "join"},
    "select": {"select", "case"},
    "order": {"order"},
    "group": {"group"},
}
_PLACES: dict[Role, str] = {
    "filter": "condition",
    "join": "join",
    "source": "source",
    "select": "selected column",
    "order": "sort",
    "group": "grouping",
}
_OTHERWISE = re.compile(r"\b(?:else|otherwise|default\w*|under|below|less|fewer)\b")
_MADE_FROM = re.compile(r"\b(?:from|of)\b")
_CALLED = re.compile(r"\b(?:to|as|name|becomes|calls it|called|into)\W*$")


def misused(claim: CodeClaim) -> str | None:
    return next(chain(_apart(claim), _renamed_backwards(claim)), None)


def holders(claim: CodeClaim, group: Group) -> list[Said]:
    """The clauses that bear the group out. A figure and its outcome must share one branch of a CASE."""
    able = [said for said in claim.clauses if _plays(said, group, claim)]
    if sum(bool(mention.detail.value) for mention in group.mentions) == 1 and not _OTHERWISE.search(claim.claim.text):
        able = [said for said in able if len(re.findall(r"\bwhen\b", said.code, re.IGNORECASE)) < 2]
    tables = [mention for mention in group.mentions if mention.is_table and group.role in ("join", "source")]
    others = [mention for mention in group.mentions if mention not in tables]
    return [
        said
        for said in able
        if all(mention.is_in(f"{said.code} {said.before}") for mention in others)
        and (not tables or any(table.is_in(said.code) for table in tables))
    ]


def _plays(said: Said, group: Group, claim: CodeClaim) -> bool:
    if not group.role or not said.role or said.role in _PLAYED_BY[group.role]:
        return True
    if group.role == "group" and said.role == "select":  # `group by 1, 2`
        return any(other.role == "group" and re.fullmatch(r"\d+|all", other.code) for other in claim.clauses)
    if group.role == "filter" and said.role == "select":
        return bool(re.search(r"\b(?:when|iff?|count_if|filter)\b", said.code, re.IGNORECASE))
    is_only_tables = all(mention.is_table for mention in group.mentions)
    return (group.role == "join" and is_only_tables and said.role == "source") or (
        group.role == "source" and not any(mention.is_table for mention in group.mentions)
    )


def _is_pinned_down(group: Group) -> bool:
    """Not where the wording is too loose to hold it to one clause, as in "the pool sums the awards of 5 May"."""
    has_a_value = any(mention.detail.value for mention in group.mentions)
    if group.role == "select":
        return not any(mention.detail.kind == "date" for mention in group.mentions)
    first = group.mentions[0].detail
    opens_with_a_word = first.kind == "name" and not first.start and len(group.mentions) == 2
    return bool(group.role) or (has_a_value and not opens_with_a_word)


def _apart(claim: CodeClaim) -> Iterator[str]:
    for group in claim.groups:
        if _is_pinned_down(group) and not holders(claim, group):
            names = " with ".join(mention.detail.text for mention in group.mentions)
            yield f"No {_PLACES.get(group.role, 'clause')} in the evidence has {names}."


def _renamed_backwards(claim: CodeClaim) -> Iterator[str]:
    for group in claim.groups:
        found = holders(claim, group)
        if group.role != "select" or len(group.mentions) != 2 or any(said.kind == "changed" for said in found):
            continue
        first, second = group.mentions
        if first.detail.value or second.detail.value:
            continue
        between = claim.claim.text[first.detail.end : second.detail.start]
        made, source = (
            (second, first) if _CALLED.search(between) and not _MADE_FROM.search(between) else (first, second)
        )
        is_ordered = _MADE_FROM.search(between) or _CALLED.search(between)
        if is_ordered and found and all(made.name != alias_of(said) == source.name for said in found):
            yield f"The evidence makes {source.detail.text} from {made.detail.text}, not the other way round."
