"""The columns that a metric's SQL expression reads."""

import re

from citewell.lineage.declared.entries import distinct

_PLAIN_NAME = re.compile(r"[^\W\d]\w*")
_DIALECTS = (None, "snowflake", "bigquery", "tsql")  # a metric does not say which it is written in
_LONGEST = 10_000


def is_plain_name(expression: str) -> bool:
    return bool(_PLAIN_NAME.fullmatch(expression))


def columns_in(expression: str) -> tuple[str, ...]:
    # Imported here because every ingest asks for the kinds of its files, and few of them hold a metric.
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError

    if not expression or len(expression) > _LONGEST or "{{" in expression:
        return ()
    for dialect in _DIALECTS:
        try:
            tree = parse_one(f"select {expression}", read=dialect)
        except (SqlglotError, RecursionError):
            continue
        columns = (column for column in tree.find_all(exp.Column, bfs=False) if not column.is_star)
        return distinct(column.name.lower() for column in columns if column.find_ancestor(exp.Select) is tree)
    return ()
