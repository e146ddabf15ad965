"""Spells an unknown value as SQL that shows the columns and relations it was given."""

import functools
import re
from collections.abc import Collection
from typing import Any

import sqlglot
from sqlglot import exp

from citewell.lineage.templates.budget import budget
from citewell.lineage.templates.relations import Relation, digest
from citewell.lineage.templates.values import MARK, PREFIX, Gaps, Unknown

# Taking these for columns would invent lineage.
_TIME_UNIT = re.compile(r"(?i)(year|quarter|month|week|day|hour|minute|(milli|micro)?second)s?|utc|[a-z]+/[a-z_]+")
_SETTING = re.compile(
    r"(?i)(?!.*(col|field|expr)).*"
    r"(package|schema|database|table|source|model|prefix|suffix|alias|type|format|variable|part$|zone|tz|method|mode)"
)
_MAX_EXPRESSION = 2000
_MAX_BRACKETS = 8  # parsing can take twice as long with each level


class Speller:
    def __init__(self, gaps: Gaps, placeholders: Collection[str], dialect: str) -> None:
        self.gaps, self._placeholders, self._dialect = gaps, placeholders, dialect

    def word(self, unknown: Unknown) -> str:
        """For a place that takes only a name, or that is inside quotes."""
        return _name(unknown) + (f"_{digest(self.expression(unknown))}" if unknown.arguments else "")

    def words(self, text: str) -> str:
        return MARK.sub(lambda mark: self._paid_word(mark[0]), text)

    def expression(self, unknown: Unknown) -> str:
        return self._call(unknown, None)

    def query(self, unknown: Unknown) -> str:
        relations: list[str] = []
        call = self._call(unknown, relations)
        budget().spend(0, len(call) * len(set(relations)))
        selects = [f"select *, {call} as {PREFIX} from {relation}" for relation in dict.fromkeys(relations)]
        return " union all ".join(selects) or f"select {call} as {PREFIX}"

    def _paid_word(self, mark: str) -> str:
        word = self.word(unknown) if (unknown := self.gaps.marked(mark)) is not None else mark
        budget().spend(1, len(word))
        return word

    def _call(self, unknown: Unknown, relations: list[str] | None) -> str:
        """Relations are collected in `relations`; without that list they become subqueries."""
        if unknown.kind != "call" and not unknown.arguments:
            return _name(unknown)
        with budget().deeper():
            has_columns = unknown.kind == "call"
            given = (
                self._argument(value, has_columns and not _SETTING.match(key[:80]), relations)
                for key, value in unknown.arguments
            )
            return f"{_name(unknown)}({', '.join(given)})"

    def _argument(self, value: Any, may_be_sql: bool, relations: list[str] | None) -> str:
        budget().spend(5)
        if isinstance(value, Unknown):
            return self._call(value, relations)
        if isinstance(value, dict):
            items = [
                f"{self._argument(key, False, relations)}, {self._argument(item, False, relations)}"
                for key, item in value.items()
            ]
            return f"{PREFIX}_map({', '.join(items)})"
        if isinstance(value, list | tuple):
            return f"{PREFIX}_list({', '.join(self._argument(item, may_be_sql, relations) for item in value)})"
        if value is None or isinstance(value, bool | int | float):
            return "null" if value is None else str(value).lower()
        budget().weigh(text := self.words(str(value)))
        if isinstance(value, Relation) or text in self._placeholders:
            if relations is None:
                return f"(select {PREFIX} from {text})"
            relations.append(text)
        elif may_be_sql and len(text) <= _MAX_EXPRESSION and not _TIME_UNIT.fullmatch(text):
            budget().spend(100 + 10 * len(text))
            if _is_expression(text, self._dialect):
                return text
        return _literal(text)


def _name(unknown: Unknown) -> str:
    return f"{PREFIX}_{re.sub(r'[^a-z0-9]+', '_', unknown.name.lower())}"


def _literal(text: str) -> str:
    safe = re.sub(r"['\\\n\r]", " ", text)  # dialects do not agree on escapes
    return f"'{text}'" if safe == text else f"'{safe} {digest(text)}'"


@functools.lru_cache(maxsize=4096)
def _is_expression(text: str, dialect: str) -> bool:
    if text.count("(") + text.count("[") > _MAX_BRACKETS or "--" in text or ";" in text:
        return False
    try:
        return isinstance(
            sqlglot.parse_one(text, read=dialect or None, into=exp.Condition), exp.Condition | exp.Subquery
        )
    except Exception:  # the text is anything at all, and the dialect may be one that sqlglot lacks
        return False
