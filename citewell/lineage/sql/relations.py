"""What is known of the result of a query: where its columns and its rows come from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

MarkKind = Literal["value", "filter", "join", "read", "probe", "doubt"]


class Mark(NamedTuple):
    kind: MarkKind
    subject: str  # a table; for a doubt, a sentence
    column: str = ""


@dataclass(frozen=True, slots=True)
class Trail:
    """All that a value, or a set of rows, depends on."""

    marks: frozenset[Mark] = frozenset()
    digest: int = 0  # equal for two trails that compute the same thing, whatever the aliases

    def used_as(self, kind: MarkKind) -> "Trail":
        return self.recast("value", kind)

    def recast(self, old: MarkKind, new: MarkKind) -> "Trail":
        marks = (Mark(new, mark.subject, mark.column) if mark.kind == old else mark for mark in self.marks)
        return Trail(frozenset(marks), self.digest)

    def doubting(self, sentence: str) -> "Trail":
        return Trail(self.marks | {Mark("doubt", sentence)}, self.digest)

    def shifted(self, offset: int) -> "Trail":
        """A sum, so that the digest is the same whether a column is named before or after passing through a `*`."""
        return Trail(self.marks, self.digest + offset) if offset else self


def combined(trails: Iterable[Trail], label: object = "") -> Trail:
    trails = list(trails)
    marks = frozenset[Mark]().union(*(trail.marks for trail in trails))
    return Trail(marks, hash((label, *(trail.digest for trail in trails))))


class Field(NamedTuple):
    name: str
    trail: Trail


@dataclass(frozen=True)
class Rest:
    """Columns whose names are not known."""

    tables: tuple[str, ...]  # each has every such column, under the same name
    trail: Trail  # what every such column depends on besides
    dropped: frozenset[str] = frozenset()
    place: int = 0  # how many named columns come before
    unlikely: bool = False  # fields of an array's element that has an alias, which authors reach through the alias
    rivals: tuple[str, ...] = ()  # tables of which one or another has each such column

    def column(self, name: str) -> Trail:
        marks = self.trail.marks | {Mark("value", table, name) for table in self.tables}
        trail = Trail(marks, self.trail.digest + hash(("column", name)))
        return trail.doubting(_unsettled(name, self.rivals)) if self.rivals else trail


@dataclass(frozen=True)
class Relation:
    fields: tuple[Field, ...] = ()
    rests: tuple[Rest, ...] = ()  # several after a join
    rows: Trail = Trail()
    tables: Counter[str] = field(default_factory=Counter)  # how often each is joined in; tells self-joins apart
    in_order: bool = True  # False if named columns stand somewhere among the unnamed

    @cached_property
    def named(self) -> dict[str, Trail]:
        return dict(reversed(self.fields))

    def column(self, name: str) -> Trail | None:
        """None if there can be no such column."""
        if name in self.named:
            return self.named[name]
        rests = [rest for rest in self.rests if name not in rest.dropped]
        return one_of(rests, name) if rests else None

    def whole_row(self) -> Trail:
        trails = [trail.shifted(hash(name)) for name, trail in self.fields]
        for rest in self.rests:
            trail = rest.trail.shifted(hash(rest.dropped))
            if tables := rest.tables + rest.rivals:
                trail = trail.doubting(f"Whole rows of {listed(tables)} are used, whose columns are not known.")
            trails.append(trail)
        return combined(trails)

    def contents(self) -> Trail:
        """The digest alone of all values: they decide which rows are duplicates."""
        digests = [trail.digest for _, trail in self.fields]
        digests += [hash((rest.trail.digest, rest.dropped)) for rest in self.rests]
        return Trail(digest=hash(frozenset(digests)))

    def shifted(self, offset: int) -> "Relation":
        fields = tuple(Field(name, trail.shifted(offset)) for name, trail in self.fields)
        rests = tuple(replace(rest, trail=rest.trail.shifted(offset)) for rest in self.rests)
        return replace(self, fields=fields, rests=rests)

    def renamed(self, names: Sequence[str]) -> "Relation":
        """With a list of column names applied by position."""
        if not names:
            return self
        settled = min((rest.place for rest in self.rests), default=len(self.fields)) if self.in_order else 0
        fields = [Field(name, trail) for name, (_, trail) in zip(names, self.fields[:settled], strict=False)]
        if len(names) <= settled:
            return replace(self, fields=(*fields, *self.fields[len(names) :]))
        unknown = Trail(digest=self.whole_row().digest)
        if tables := [table for rest in self.rests for table in rest.tables + rest.rivals]:
            unknown = unknown.doubting(
                f"Columns are taken by position from {listed(tables)}, whose order is not known."
            )
        else:
            unknown = combined(rest.trail for rest in self.rests)
        fields += [Field(name, unknown.shifted(place)) for place, name in enumerate(names) if place >= settled]
        return replace(self, fields=tuple(fields), rests=(), in_order=True)


def table_relation(name: str, columns: Sequence[str] | None, identity: str) -> Relation:
    rest = Rest((name,), Trail(digest=hash(("table", identity))))
    rows = Trail(frozenset({Mark("read", name)}), rest.trail.digest)
    fields = tuple(Field(column.lower(), rest.column(column.lower())) for column in columns or ())
    return Relation(fields, () if fields else (rest,), rows, Counter([identity]))


def one_of(rests: Sequence[Rest], name: str) -> Trail:
    """The column of that name, which exactly one of `rests` has."""
    likely = [rest for rest in rests if not rest.unlikely] or rests
    trails = [rest.column(name) for rest in likely]
    if len(trails) == 1:
        return trails[0]
    trail = combined(trails)
    if len({each.marks for each in trails}) == 1:
        return trail
    tables = [table for rest in likely for table in rest.tables + rest.rivals or ("a nested value",)]
    return Trail(digest=trail.digest).doubting(_unsettled(name, tables))


def stacked(parts: Sequence[Relation], *, by_name: bool) -> Relation:
    """The rows of several relations, one under the other."""
    first = parts[0]
    rows = combined((part.rows for part in parts), "stack")
    shapes = {(len(part.fields), tuple(rest.place for rest in part.rests)) for part in parts}
    is_open = any(part.rests for part in parts)
    if not by_name and (not is_open or (len(shapes) == 1 and all(part.in_order for part in parts))):
        fields = [
            Field(name, combined(part.fields[place].trail for part in parts if place < len(part.fields)))
            for place, (name, _) in enumerate(first.fields)
        ]
    else:
        names = dict.fromkeys(
            name for part in (parts if by_name or first.rests else [first]) for name, _ in part.fields
        )
        fields = [Field(name, combined(part.column(name) or Trail() for part in parts)) for name in names]
        if not by_name:
            order = tuple(tuple(trail.digest for _, trail in part.fields) for part in parts)
            places = tuple(tuple(rest.place for rest in part.rests) for part in parts)
            rows = rows.shifted(hash((order, places)))
        if not by_name and all(part.in_order for part in parts):
            unknown = [table for part in parts for rest in part.rests for table in rest.tables + rest.rivals]
            if unknown:
                rows = rows.doubting(f"A union matches {listed(unknown)} by position; the same names are assumed.")
    rests = (_stacked_rest(parts),) if is_open and (by_name or first.rests) else ()
    return Relation(tuple(fields), rests, rows, first.tables, all(part.in_order for part in parts) or not rests)


def _stacked_rest(parts: Sequence[Relation]) -> Rest:
    tables: list[str] = []
    rivals: list[str] = []
    for part in parts:
        likely = [rest for rest in part.rests if not rest.unlikely]
        for rest in likely:
            (tables if len(likely) == 1 else rivals).extend(rest.tables)
            rivals.extend(rest.rivals)
    rests = [rest for part in parts for rest in part.rests]
    trail = combined(rest.trail.shifted(hash(rest.dropped - rests[0].dropped)) for rest in rests)
    dropped = frozenset.intersection(*(rest.dropped for rest in rests))
    return Rest(tuple(dict.fromkeys(tables)), trail, dropped, rests[0].place, rivals=tuple(dict.fromkeys(rivals)))


def _unsettled(column: str, tables: Iterable[str]) -> str:
    return f"Column {column} could come from {listed(tables, 'or')}, whose columns are not known."


def listed(names: Iterable[str], conjunction: str = "and") -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} {conjunction} {last}" if others else last
