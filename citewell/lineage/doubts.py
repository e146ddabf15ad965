"""Ties what could not be settled to the tables whose lineage it may leave incomplete."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from citewell.lineage.model import Table, Unresolved, bare_name, last_part, may_be_same, unquoted
from citewell.lineage.naming import Naming
from citewell.lineage.tree import Tree

_ANY_NAME = re.compile(r"\w[\w-]*(?:\.[\w-]+)*")
_READ_NAME = re.compile(rf"\b(?:from|join)\s+({_ANY_NAME.pattern})")
_CTE = re.compile(r"(?:\bwith|,)\s+(\w+)\s+as\s*\(")


def finder_of(tables: Mapping[str, Table]) -> Callable[..., set[str]]:
    """Finds the tables whose names are in a text."""
    by_last_part = defaultdict(list)
    for table in tables.values():
        by_last_part[last_part(table.relation)].append(table)

    def named_in(text: str, pattern: re.Pattern[str] = _ANY_NAME) -> set[str]:
        text = unquoted(text.lower())
        names = set(pattern.findall(text)) - set(_CTE.findall(text))
        return {t.key for name in names for t in by_last_part[last_part(name)] if may_be_same(t.relation, name)}

    return named_in


def with_suspects(unresolved: Sequence[Unresolved], tables: Mapping[str, Table], tree: Tree) -> Iterator[Unresolved]:
    """A file that could not be followed may read any table whose name is in it."""
    named_in, told = finder_of(tables), set()
    for item in unresolved:
        # A script's problem is listed for each table that it builds, but its suspects only once.
        is_open = item.hides in ("tables", "sources") and not item.suspects
        if is_open and tables[item.table].files and (item.path, item.hides) not in told:
            told.add((item.path, item.hides))
            named = named_in(tree.text(item.path), _ANY_NAME if item.hides == "tables" else _READ_NAME)
            item = replace(item, suspects=tuple(sorted(named - {item.table, *tables[item.table].parents})))
        yield item


def unjoined(naming: Naming, tables: Mapping[str, Table]) -> Iterator[Unresolved]:
    for key, spellings in list(naming.spellings.items()):
        if key in tables and not all(may_be_same(max(spellings, key=len), other) for other in spellings):
            reason = (
                f"{' and '.join(sorted(spellings))} were all taken for {tables[key].name}; they may be several tables."
            )
            yield Unresolved(key, tables[key].place.path, reason, "sources")
    for key, others in list(naming.doubts.items()):
        if key in tables:
            names = " or ".join(tables[other].name if other in tables else bare_name(other) for other in others)
            reason = f"{tables[key].name} may be the same table as {names}; they were not joined."
            yield Unresolved(key, tables[key].place.path, reason, "tables", tuple(others))
