"""Lineage around one table, or all of it, in the shape that commands and tools give."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from citewell.core.errors import UnknownNameError
from citewell.core.evidence import Hit
from citewell.core.names import uri_of
from citewell.core.report import Aspect, Point, Report
from citewell.lineage.cards import (
    column_sentence,
    downstream_sentence,
    exposures_of,
    incomplete,
    kind_sentence,
    listed_owner,
    owner_and_job,
    unresolved_around,
    upstream_sentence,
)
from citewell.lineage.catalog import untraced_columns
from citewell.lineage.citing import hit_at, listed
from citewell.lineage.macro_evidence import macro_findings
from citewell.lineage.model import Lineage, Place, Unresolved
from citewell.lineage.paths import is_catalog_entry
from citewell.lineage.walk import ColumnEdge, Direction, all_edges_into, column_edges, hops_from


def whole_view(lineage: Lineage) -> dict[str, Any]:
    edges = [(parent, table.key) for table in lineage.tables.values() for parent in table.parents]
    columns = [edge for table in lineage.tables.values() for edge in all_edges_into(table)]
    view = _shaped(lineage, edges, lineage.tables, columns, lineage.unresolved)
    return {**view, "tables": [_table(lineage, key) for key in sorted(lineage.tables, key=lineage.name_of)]}


@dataclass(frozen=True)
class Around:
    lineage: Lineage
    key: str
    column: str
    directions: Sequence[Direction]
    depth: int | None
    when: str = "today"

    def __post_init__(self) -> None:
        table = self.lineage.tables[self.key]
        if self.column and self.column not in table.columns and table.has_all_columns:
            raise UnknownNameError(f"{table.name} has no column '{self.column}'. It has: {listed(table.columns, 30)}.")

    def view(self) -> dict[str, Any]:
        lineage = self.lineage
        edges, exposed, columns, tables = (
            [],
            list[str](),
            list[ColumnEdge](),
            [{**_table(lineage, self.key), "hops": 0}],
        )
        tables[0] |= {"column": self.column} if self.column else {}
        for direction in self.directions:
            hops, traced = self._within(direction)
            inner = {self.key, *(key for key, n in hops.items() if n != self.depth)}
            reached = {self.key, *hops}
            children, parents = (inner, reached) if direction == "upstream" else (reached, inner)
            ordered = [key for key in (self.key, *hops) if key in children]
            edges += [(parent, key) for key in ordered for parent in lineage.tables[key].parents if parent in parents]
            exposed += inner if direction == "downstream" else ()
            whole = (edge for key in ordered for edge in all_edges_into(lineage.tables[key]))
            columns += traced if self.column else (edge for edge in whole if edge.source[0] in parents)
            tables += [{**_table(lineage, key), "hops": n, "direction": direction} for key, n in hops.items()]
        return {**_shaped(lineage, edges, exposed, columns, self._unresolved()), "tables": tables}

    def report(self, place: Place, document: str) -> Report:
        """`place` and `document` are what opens today for the table."""
        lineage, table = self.lineage, self.lineage.tables[self.key]
        sentences = owner_and_job(lineage, table)
        for direction in self.directions:
            about = upstream_sentence if direction == "upstream" else downstream_sentence
            sentences["inputs" if direction == "upstream" else "impact"] = (
                column_sentence(
                    lineage, lineage.column_name((self.key, self.column)), self._within(direction)[1], direction
                )
                if self.column
                else about(lineage, self.key, self.when, self.depth)
            )
        text = "\n\n".join([kind_sentence(table), *sentences.values()])
        found = hit_at(place, document, f"Lineage of {table.name}", text)
        kinds = {"tables", *["sources"] * ("upstream" in self.directions)}
        hiding = [item for item in self._unresolved() if self.column or item.hides in kinds or item.suspects]
        told = [*((aspect, found, quote) for aspect, quote in sentences.items()), *self._by_macros()]
        told += listed_owner(table)
        return Report(
            hits=tuple({each.id: each for each in (found, *(each for _, each, _ in told))}.values()),
            points=tuple(Point(aspect=aspect, evidence_id=each.id, quote=quote) for aspect, each, quote in told),
            problems=tuple(incomplete(hiding, f"The lineage of {table.name}")),
        )

    def _by_macros(self) -> Iterator[tuple[Aspect, Hit, str]]:
        """Macros are known only as they are today, and only their tables are."""
        if self.when != "today" or self.column:
            return
        yield from macro_findings(self.lineage, "job", [self.key])
        for direction in self.directions:
            hops = hops_from(self.lineage, [self.key], direction, self.depth)
            keys = [self.key, *(key for key, n in hops.items() if n != self.depth)]
            yield from macro_findings(self.lineage, "inputs" if direction == "upstream" else "impact", keys)

    def _within(self, direction: Direction) -> tuple[dict[str, int], list[ColumnEdge]]:
        hops = hops_from(self.lineage, [self.key], direction, self.depth)
        if not self.column:
            return hops, []
        traced = column_edges(self.lineage, (self.key, self.column), direction, self.depth)
        touched = {key for edge in traced for key, _ in (edge.source, edge.target)}
        return {key: n for key, n in hops.items() if key in touched}, traced

    def _unresolved(self) -> list[Unresolved]:
        """A table whose columns are unsettled counts even where no column edge leads to it."""
        reach = {d: [self.key, *hops_from(self.lineage, [self.key], d, self.depth)] for d in self.directions}
        keys = dict.fromkeys(key for keys in reach.values() for key in keys)
        found = unresolved_around(self.lineage, keys, reach.get("downstream", ()))
        return [*found, *untraced_columns(self.lineage.tables[key] for key in keys if self.column)]


def _shown(path: str) -> str:
    return uri_of(path) if is_catalog_entry(path) else path


def _table(lineage: Lineage, key: str) -> dict[str, Any]:
    table = lineage.tables[key]
    return {"table": table.name, "kind": table.kind, "owner": table.owner, "files": table.files}


def _shaped(
    lineage: Lineage,
    edges: Iterable[tuple[str, str]],
    exposed: Iterable[str],
    columns: Iterable[ColumnEdge],
    unresolved: Iterable[Unresolved],
) -> dict[str, Any]:
    name, exposed = lineage.name_of, set(exposed)
    shown = [(key, exposure) for exposure in exposures_of(lineage, exposed) for key in exposure.reads if key in exposed]
    return {
        "edges": [
            *({"from": name(parent), "to": name(child), "kind": "feeds"} for parent, child in dict.fromkeys(edges)),
            *({"from": name(key), "to": exposure.name, "kind": "exposes"} for key, exposure in shown),
        ],
        "columns": [
            {"from": {"table": name(a[0]), "column": a[1]}, "to": {"table": name(b[0]), "column": b[1]}, "kind": kind}
            for a, b, kind in dict.fromkeys(columns)
        ],
        "unresolved": [
            {"table": name(item.table), "path": _shown(item.path), "reason": item.reason} for item in unresolved
        ],
        "exposures": [
            {"name": e.name, "label": e.label, "kind": e.kind, "owner": e.owner} for e in exposures_of(lineage, exposed)
        ],
    }
