"""Follows lineage up or down from a table or a column. Cycles end, as each is visited once."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from citewell.lineage.model import Column, Lineage, Table

Direction = Literal["upstream", "downstream"]
DIRECTIONS: tuple[Direction, ...] = ("upstream", "downstream")
ROWS = "*"  # stands for a table's rows as a whole, which even count(*) depends on


class ColumnEdge(NamedTuple):
    source: Column
    target: Column
    kind: Literal["value", "filter", "join"]


def hops_from(lineage: Lineage, keys: Iterable[str], direction: Direction, depth: int | None = None) -> dict[str, int]:
    """The other tables within reach, nearest first."""
    hops = dict.fromkeys(keys, 0)
    pending = deque(hops)
    while pending:
        key = pending.popleft()
        if hops[key] == depth or key not in lineage.tables:
            continue
        for other in lineage.tables[key].parents if direction == "upstream" else lineage.children.get(key, ()):
            if other not in hops:
                hops[other] = hops[key] + 1
                pending.append(other)
    return dict(sorted(((k, n) for k, n in hops.items() if n), key=lambda item: (item[1], lineage.name_of(item[0]))))


def _edges_into(table: Table, column: str) -> Iterator[ColumnEdge]:
    """A filter or a join bears on every column of the table that it builds."""
    target = (table.key, column)
    yield from (ColumnEdge(source, target, "value") for source in (table.origins(column) if column != ROWS else ()))
    yield from (ColumnEdge(source, target, "filter") for source in table.filters if source != target)
    yield from (ColumnEdge(source, target, "join") for source in table.joins if source != target)


def all_edges_into(table: Table) -> Iterator[ColumnEdge]:
    for column in table.values or (ROWS,):
        yield from _edges_into(table, column)


def column_edges(lineage: Lineage, start: Column, direction: Direction, depth: int | None = None) -> list[ColumnEdge]:
    return (_upstream if direction == "upstream" else _downstream)(lineage, start, depth)


def value_origins(lineage: Lineage, columns: Iterable[Column]) -> set[Column]:
    """The columns and all that their values are computed from."""
    found, pending = set[Column](), list(columns)
    while pending:
        if (column := pending.pop()) not in found:
            found.add(column)
            pending += lineage.tables[column[0]].origins(column[1]) if column[0] in lineage.tables else ()
    return found


def used_by(lineage: Lineage, columns: Collection[Column]) -> set[Column]:
    """All that bears on these columns: as a value, or in a filter or a join anywhere above."""
    keys = {key for key, _ in columns}
    tables = [lineage.tables[key] for key in (*keys, *hops_from(lineage, keys, "upstream"))]
    return value_origins(
        lineage, [*columns, *(column for table in tables for column in (*table.filters, *table.joins))]
    )


def _spread(hops: dict[Column, int], start: Column, depth: int | None, step: Callable[[Column], list[Column]]) -> None:
    pending = deque([start])
    while pending:
        column = pending.popleft()
        for other in step(column) if depth is None or hops[column] < depth else ():
            if other not in hops:
                hops[other] = hops[column] + 1
                pending.append(other)


def _upstream(lineage: Lineage, start: Column, depth: int | None) -> list[ColumnEdge]:
    edges: list[ColumnEdge] = []

    def step(column: Column) -> list[Column]:
        found = list(_edges_into(lineage.tables[column[0]], column[1])) if column[0] in lineage.tables else []
        edges.extend(found)
        return [edge.source for edge in found]

    hops = {start: 0}
    _spread(hops, start, depth, step)
    for key, distance in hops_from(lineage, [start[0]], "upstream", depth).items():
        if not any(table == key for table, _ in hops):  # its rows are used, though none of its columns
            hops[key, ROWS] = distance
            _spread(hops, (key, ROWS), depth, step)
    return edges


def _downstream(lineage: Lineage, start: Column, depth: int | None) -> list[ColumnEdge]:
    uses = defaultdict(list)
    for key in (start[0], *hops_from(lineage, [start[0]], "downstream")):
        for edge in all_edges_into(lineage.tables[key]):
            uses[edge.source].append(edge)
    edges: list[ColumnEdge] = []

    def step(column: Column) -> list[Column]:
        found = list(uses.get(column, ()))
        for child in map(lineage.tables.__getitem__, lineage.children.get(column[0], ())):
            if column[1] not in (*child.values, ROWS) and column in child.origins(column[1]):
                found.append(ColumnEdge(column, (child.key, column[1]), "value"))
        edges.extend(found)
        return [edge.target for edge in found]

    hops = {start: 0}
    _spread(hops, start, depth, step)
    # Where it decides a table's rows, it also bears on what only counts them further down.
    filtered = {edge.target[0] for edge in edges if edge.kind != "value"}
    within = hops_from(lineage, [start[0]], "downstream", depth)
    filtered |= set(hops_from(lineage, filtered, "downstream"))
    for table in (lineage.tables[key] for key in within if key in filtered):
        for parent in (parent for parent in table.parents if parent in filtered):
            missed = [name for name in table.values or (ROWS,) if (table.key, name) not in hops]
            edges += [ColumnEdge((parent, ROWS), (table.key, name), "filter") for name in missed]
    return edges
