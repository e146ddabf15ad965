"""What a metric's SQL expression reads. sqlglot loads on demand, since few of the files ingested hold a metric."""

import re
from typing import TYPE_CHECKING

from citewell.lineage.declared.entries import distinct

if TYPE_CHECKING:
    from sqlglot import exp

_PLAIN_NAME = re.compile(r"[^\W\d]\w*")
_DIALECTS = (None, "snowflake", "bigquery", "tsql")  # a metric does not say which it is written in
_LONGEST = 10_000


def is_plain_name(expression: str) -> bool:
    return bool(_PLAIN_NAME.fullmatch(expression))


def columns_in(expression: str) -> tuple[str, ...]:
    from sqlglot import exp

    if (tree := _parsed(expression)) is None:
        return ()
    columns = (column for column in tree.find_all(exp.Column, bfs=False) if not column.is_star)
    return distinct(column.name.lower() for column in columns if column.parent_select is tree)


def is_aggregate(expression: str) -> bool:
    """A formula in words is not, and nor is a whole query."""
    from sqlglot import exp

    tree = _parsed(expression)
    if tree is None or len(tree.expressions) != 1 or tree.find(exp.From, exp.Alias):
        return False
    return tree.find(exp.AggFunc) is not None


def _parsed(expression: str) -> "exp.Select | None":
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError

    if not expression or len(expression) > _LONGEST or "{{" in expression:
        return None
    for dialect in _DIALECTS:
        try:
            tree = parse_one(f"select {expression}", read=dialect)
        except (SqlglotError, RecursionError):
            continue
        return tree if isinstance(tree, exp.Select) else None
    return None
