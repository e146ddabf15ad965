"""What tracing and comparing SQL hand back. Names are in lower case."""

from dataclasses import dataclass, field
from typing import Literal

Verb = Literal["select", "create", "insert", "merge", "update", "delete"]
EditKind = Literal[
    "filter", "join", "source", "grouping", "value", "added_column", "removed_column", "rename", "statement", "other"
]
# Each outweighs those before it.
Nature = Literal["same", "formatting", "comments", "rename", "logic", "unknown"]


@dataclass(frozen=True, order=True)
class Origin:
    table: str  # dotted as written, unquoted
    column: str


@dataclass(frozen=True)
class Flow:
    """One statement that writes a table, or a bare query.

    The table that an UPDATE, MERGE or DELETE changes can be among the origins without being among the reads.
    """

    target: str | None  # None for a bare query
    verb: Verb
    lines: tuple[int, int]  # the first and the last, from 1
    reads: tuple[str, ...] = ()  # real tables, in order of appearance
    probes: tuple[str, ...] = ()  # the reads that only subqueries of WHERE or HAVING use
    columns: dict[str, tuple[Origin, ...]] = field(default_factory=dict)  # what each value is made from, in order
    passes: tuple[str, ...] = ()  # tables of unknown columns whose other columns come through a `*`
    passes_surely: bool = False  # any further name comes from all of them, not from one or another
    dropped: tuple[str, ...] = ()  # names taken out of that `*`
    filters: tuple[Origin, ...] = ()  # columns that decide which rows there are
    joins: tuple[Origin, ...] = ()
    problems: tuple[str, ...] = ()  # column lineage that could not be settled


@dataclass(frozen=True)
class Script:
    flows: tuple[Flow, ...]
    dialect: str
    problems: tuple[str, ...] = ()  # statements that could not be parsed or followed, each as "line N: ..."


@dataclass(frozen=True)
class Edit:
    text: str
    kind: EditKind


@dataclass(frozen=True)
class Difference:
    nature: Nature
    edits: tuple[Edit, ...] = ()  # the most consequential first
    rows: bool = False  # which rows come out may differ, and with them any aggregate
    columns: frozenset[str] = frozenset()  # output columns that were removed or renamed, or whose values may differ
    added: frozenset[str] = frozenset()
    any_column: bool = False  # columns that cannot be named may differ too
