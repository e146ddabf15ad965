"""Lineage at one moment, for one reader. Tables go by keys here, and by their names wherever people see them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal

from citewell.lineage.declarations import Lines

Column = tuple[str, str]  # a table's key and a column's name
TableKind = Literal["model", "seed", "snapshot", "source", "table", "query", "external"]

STAND_IN = "dbt_unknown"  # in the names that rendering makes up for what only a run would know
_IN_PROJECT = "::"  # which no SQL name or dataset address holds


def node_key(project: str, name: str) -> str:
    """The key of a dbt model, seed or snapshot. Other tables' keys are their names."""
    return f"{project}{_IN_PROJECT}{name}"


def is_node_key(key: str) -> bool:
    return _IN_PROJECT in key


def bare_name(key: str) -> str:
    return key.rpartition(_IN_PROJECT)[2]


def full_name(key: str) -> str:
    return key.removeprefix(_IN_PROJECT).replace(_IN_PROJECT, ".")


def unquoted(text: str) -> str:
    """Without the marks that any dialect puts around a name."""
    return re.sub(r'["`\[\]]', "", text)


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


def may_be_same(one: str, other: str) -> bool:
    """As `orders` and `shop.orders` may be, but not `shop.orders` and `raw.orders`."""
    return f".{one}".endswith(f".{other}") or f".{other}".endswith(f".{one}")


@dataclass(frozen=True)
class Place:
    path: str
    lines: Lines | None = None
    macro: str = ""  # the VBA procedure; in a workbook, the lines are its module's


@dataclass(frozen=True)
class Listing:
    """A table's entry in a data catalog."""

    catalog: str
    name: str
    owner: str
    place: Place


@dataclass
class Table:
    key: str
    name: str
    kind: TableKind
    place: Place  # where it is defined, or else first read
    relation: str = ""
    description: str = ""
    owner: str = ""
    files: list[str] = field(default_factory=list)  # those that build it
    parents: dict[str, Place] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)  # each with its description
    has_all_columns: bool = False
    values: dict[str, list[Column]] = field(default_factory=dict)
    filters: list[Column] = field(default_factory=list)
    joins: list[Column] = field(default_factory=list)
    passes: list[str] = field(default_factory=list)  # tables of unknown columns, which come through a `*`
    passes_surely: bool = True
    dropped: list[str] = field(default_factory=list)
    listing: Listing | None = None

    def origins(self, column: str) -> Sequence[Column]:
        if column in self.values or column in self.dropped or not self.passes_surely:
            return self.values.get(column, ())
        return [(key, column) for key in self.passes]


def by_last_part(tables: Iterable[Table]) -> Mapping[str, Sequence[Table]]:
    """Of their own names, and of their names in the warehouse."""
    found = defaultdict(list)
    for table in tables:
        for last in {last_part(table.name), last_part(table.relation)}:
            found[last].append(table)
    return dict(found)


def keys_by_column(tables: Iterable[Table]) -> Mapping[str, Sequence[str]]:
    found = defaultdict(list)
    for table in tables:
        for column in table.columns:
            found[column].append(table.key)
    return dict(found)


@dataclass(frozen=True)
class Exposure:
    name: str
    label: str
    kind: str
    owner: str
    reads: tuple[str, ...]
    place: Place


@dataclass(frozen=True)
class MacroUse:
    file: str  # its name, with folders if another has it too
    verb: str  # reads, loads or changes
    table: str
    place: Place
    code: tuple[str, ...]


@dataclass(frozen=True)
class Metric:
    table: str
    expression: str
    time_column: str
    condition: str


@dataclass(frozen=True)
class Term:
    name: str
    definition: str
    synonyms: tuple[str, ...]
    tables: tuple[str, ...]
    columns: tuple[Column, ...]
    owner: str
    metric: Metric | None
    place: Place


@dataclass(frozen=True)
class Run:
    job: str
    run_id: str
    time: datetime | None
    state: str
    outputs: tuple[str, ...]
    owner: str
    place: Place


@dataclass(frozen=True)
class Unresolved:
    table: str  # empty if the file's tables are not known
    path: str
    reason: str
    # sources: it was read, but for names that only a run would fill in
    hides: Literal["tables", "sources", "columns", "terms"]
    suspects: tuple[str, ...] = ()  # known tables that the file may read, though no edge says so


@dataclass(frozen=True)
class Lineage:
    tables: Mapping[str, Table]
    exposures: Sequence[Exposure] = ()
    terms: Sequence[Term] = ()
    runs: Sequence[Run] = ()
    unresolved: Sequence[Unresolved] = ()
    failure: str = ""  # why nothing could be worked out
    macro_uses: Sequence[MacroUse] = ()

    @cached_property
    def children(self) -> Mapping[str, Sequence[str]]:
        found = defaultdict(list)
        for table in self.tables.values():
            for parent in table.parents:
                found[parent].append(table.key)
        return dict(found)

    def name_of(self, key: str) -> str:
        return self.tables[key].name if key in self.tables else bare_name(key)

    def built_by(self, paths: set[str]) -> list[Table]:
        return [table for table in self.tables.values() if paths.intersection(table.files)]

    def column_name(self, column: Column) -> str:
        return f"{self.name_of(column[0])}.{column[1]}"
