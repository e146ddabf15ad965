"""Puts SQL in place of each unknown value, in the form that the SQL around it calls for."""

import re
from dataclasses import dataclass

from citewell.lineage.templates.budget import budget
from citewell.lineage.templates.spelling import Speller
from citewell.lineage.templates.tokens import SQL_TOKEN
from citewell.lineage.templates.values import MARK, PREFIX, Unknown


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SET_OPERATORS = _words("union intersect except minus")
_CLAUSES = _words("with select from join on where group order partition having qualify limit set values")
_LISTS = _words("select group order partition")
_CONDITIONS = _words("on where having qualify")
_BEFORE_VALUE = _words("= < > <= >= <> != as between in interval like ilike limit offset top")
_EDGE = _words(";") | {""}
_QUERY_ENDS = _EDGE | _SET_OPERATORS | {")"}
_BEFORE_OPERAND = _CLAUSES | _words(
    "all and as between by case distinct else escape ilike in interval into is like not offset or over return table "
    "then top using when zone"
)
_AFTER_OPERAND = (
    (_CLAUSES - {"select", "with"})
    | _SET_OPERATORS
    | _words(
        "and as asc at between collate cross desc else end escape filter full ignore ilike in inner is left like not "
        "nulls or over range right rows then when window within"
    )
)
_INSIDE_A_WORD = re.compile(rf"(?i)\b(?!{PREFIX})(?=\w*{PREFIX})")


@dataclass
class _Level:
    """What is going on inside one pair of brackets."""

    opener: str = ""  # the token before the bracket
    clause: str = ""


@dataclass(frozen=True)
class _Place:
    before: str
    after: str
    second_after: str
    level: _Level
    follows_set_operator: bool


def placed(sql: str, speller: Speller) -> str:
    if MARK.search(sql):
        sql = speller.words(_with_bare_marks_placed(sql, speller))
    return _INSIDE_A_WORD.sub(f"{PREFIX}_", sql) if PREFIX in sql.lower() else sql


def _with_bare_marks_placed(sql: str, speller: Speller) -> str:
    tokens = []
    for token in SQL_TOKEN.finditer(sql):
        budget().spend(2)
        if not token["comment"]:
            tokens.append(token)
    words = [token[0].lower() for token in tokens] + ["", ""]  # also what comes before the first
    levels, parts, done = [_Level()], [], 0
    for index, token in enumerate(tokens):
        word, before, level = words[index], words[index - 1], levels[-1]
        if word == "(":
            levels.append(_Level(before))
        elif word == ")" and len(levels) > 1:
            levels.pop()
        elif word in _CLAUSES and before not in (".", "distinct") and (word != "from" or level.clause):
            level.clause = word if word != "with" or not level.clause else level.clause
        elif word == "*" and before in ("select", ",", ".", "distinct"):
            words[index] = "all_columns"  # an operand, unlike the sign for multiplying
        elif word == ";":
            level.clause = ""
        elif mark := MARK.search(word):
            unknown = speller.gaps.marked(mark[0])
            if unknown is None:
                continue
            if level.clause in ("from", "join") and before in ("from", "join", ".") and word[0] != "'":
                unknown.report("A table's name")
            elif (
                word[0] != "'" and (unknown.kind == "call" or before not in _BEFORE_VALUE) and unknown.name != "column"
            ):
                unknown.report("Part of the SQL")
            if len(word) == 1:
                follows_set_operator = not _SET_OPERATORS.isdisjoint(
                    (before, words[index - 2] if before in ("all", "distinct") else "")
                )
                place = _Place(before, words[index + 1], words[index + 2], level, follows_set_operator)
                budget().weigh(text := _fitted(unknown, place, speller))
                parts += [sql[done : token.start()], text]
                done = token.end()
                if text.startswith("/*") or text.endswith(","):
                    words[index] = "," if text.endswith(",") else before
    return "".join([*parts, sql[done:]])


def _fitted(unknown: Unknown, place: _Place, speller: Speller) -> str:
    before, after, clause = place.before, place.after, place.level.clause
    if (before in (".", "::", ":", "-") and (before != "-" or clause in ("from", "join"))) or after == ".":
        return speller.word(unknown)
    if _takes_query(place):
        return speller.query(unknown)
    if before in ("from", "join") and clause == before:
        return f"({speller.query(unknown)})" if unknown.kind == "call" else speller.word(unknown)
    if clause == "with" and (before in ("with", ",") or after in ("select", ",")) and after not in ("as", "("):
        ctes = f"{speller.word(unknown)} as ({speller.query(unknown)})"
        return ("" if before in ("with", ",") else ", ") + ctes + ("" if after in ("select", ",") else ",")
    if before == "as" or (after == "(" and clause == "with") or (clause == "with" and after == "as"):
        return speller.word(unknown)
    expression = speller.expression(unknown)
    if before in _EDGE:
        return _comment(speller.word(unknown))
    if _ends_operand(before):
        return _continued(expression, place) or _comment(speller.word(unknown))
    if before == "in":
        return f"({expression})"
    return expression + ("," if clause == "select" and _starts_item(place) else "")


def _takes_query(place: _Place) -> bool:
    if place.follows_set_operator:
        return place.after != "select"
    if place.after not in _QUERY_ENDS:
        return False
    if place.before == "(":
        return place.level.opener in _EDGE | {"as", "from", "join", "exists"}
    return place.before in _EDGE or (place.before == ")" and place.level.clause == "with")


def _continued(expression: str, place: _Place) -> str:
    """After a whole expression or table, a macro must have brought its own comma or keyword."""
    clause = place.level.clause
    if clause in _LISTS:
        return f", {expression}" + ("," if clause == "select" and _starts_item(place) else "")
    if clause in _CONDITIONS:
        return f" and {expression}"
    if clause in ("from", "join") and place.after in _QUERY_ENDS | {"group", "order", "qualify", "limit"}:
        return f" where {expression}"
    return ""


def _starts_item(place: _Place) -> bool:
    """Whether the next word begins another column, as it is neither an operator nor an alias."""
    is_word = place.after[:1].isalpha() or place.after[:1] == "_"
    return (
        is_word
        and place.after not in _AFTER_OPERAND
        and (place.after == "case" or place.second_after in ("as", "(", "."))
    )


def _ends_operand(word: str) -> bool:
    return word not in _BEFORE_OPERAND and (word[-1].isalnum() or word[-1] in "_)]'\"`" or bool(MARK.match(word[-1])))


def _comment(text: str) -> str:
    return f"/* {text} */"
