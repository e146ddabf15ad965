"""The table names that stand out in a statement that cannot be parsed."""

import re
from dataclasses import dataclass

from citewell.lineage.sql.splitting import Tokens, created_kind
from citewell.lineage.sql.tokens import keys_at
from citewell.lineage.sql.values import Verb

_VERBS: dict[str, Verb] = {"insert": "insert", "merge": "merge", "update": "update", "delete": "delete"}
_BEFORE_A_TARGET = re.compile("into|overwrite|table|view|from|if|not|exists|ignore|only|all|first")
_NEVER_A_TABLE = re.compile(
    r"select|with|where|from|join|on|lateral|unnest|table|values|set|group|order|left|right|inner|union|as|dual|\d.*"
)
_FUNCTIONS_WITH_FROM = ("extract", "trim", "substring", "substr", "overlay", "position")
_ENDS_OF_FROM = ("where", "group", "order", "having", "qualify", "select", "window", "limit", "set", "when")


@dataclass(frozen=True)
class Salvaged:
    target: str | None
    verb: Verb
    temporary: bool
    reads: tuple[str, ...]


def salvage(tokens: Tokens) -> Salvaged:
    ctes = {_unquoted(tokens[place - 1].text) for place in range(1, len(tokens)) if _opens_cte(tokens, place)}
    target: str | None = None
    verb: Verb = "select"
    target_place = -1
    reads = []
    has_query = any(token.key == "select" for token in tokens)  # prose has "from" in it too
    levels = [["", ""]]  # for each open parenthesis: the word before it, and the clause that it is in
    for place, token in enumerate(tokens):
        key, previous = token.key, tokens[place - 1].key if place else ""
        if key == "(":
            levels.append([previous, ""])
        elif key == ")" and len(levels) > 1:
            levels.pop()
        elif key in _ENDS_OF_FROM:
            levels[-1][1] = key
        kind = created_kind(tokens[place : place + 12]) if key == "create" else ""
        starts_write = key in _VERBS and len(levels) == 1 and previous in ("", ")", "}") and "select" not in levels[0]
        if target is None and (kind in ("table", "view") or starts_write):
            target_place = place + 1 + (keys_at(tokens, place, 12).index(kind) if kind else 0)
            while _BEFORE_A_TARGET.fullmatch(keys_at(tokens, target_place, 1)[0]):
                target_place += 1
            if target := _name_at(tokens, target_place)[0] or None:
                verb = _VERBS.get(key, "create")
        is_from = key == "from" and previous != "distinct" and levels[-1][0] not in _FUNCTIONS_WITH_FROM
        if is_from:
            levels[-1][1] = key
        leads_to_table = key == "join" or (key == "using" and verb in ("merge", "delete"))
        if (is_from or leads_to_table or (key == "," and levels[-1][1] == "from")) and place + 1 != target_place:
            name, following = _name_at(tokens, place + 1)
            if name and name not in ctes and following != "(" and (has_query or target):
                reads.append(name)
    temporary = bool({"temp", "temporary", "volatile"} & {token.key for token in tokens[: max(target_place, 0)]})
    return Salvaged(target, verb, temporary, tuple(dict.fromkeys(reads)))


def _opens_cte(tokens: Tokens, place: int) -> bool:
    first, second, third = keys_at(tokens, place, 3)
    if (first, second) == ("as", "(") or (first, second, third) == ("as", "materialized", "("):
        return True
    return first == "(" and place > 1 and tokens[place - 2].key in ("with", "recursive")


def _name_at(tokens: Tokens, place: int) -> tuple[str, str]:
    """The dotted name that starts there, if any, and the key that follows it."""
    name = ""
    while place < len(tokens) and tokens[place].kind in ("word", "quoted"):
        name += _unquoted(tokens[place].text)
        following = keys_at(tokens, place + 1, 1)[0]
        if following != "." and not (following == "-" and tokens[place].end == tokens[place + 1].start):
            return ("" if _NEVER_A_TABLE.fullmatch(name) or "{{" in name.rpartition(".")[2] else name), following
        name += following
        place += 2
    return "", ""


def _unquoted(text: str) -> str:
    return text.strip('`"[]').lower()
