"""Lineage as the edges of a graph."""

from collections import defaultdict
from collections.abc import Iterator

from citewell.core.history import Link
from citewell.lineage.model import Column, Lineage, is_node_key
from citewell.lineage.timeline import Timeline


def links_of(lineage: Lineage, timeline: Timeline) -> Iterator[Link]:
    built_from = defaultdict(list)
    for table in lineage.tables.values():
        node, path = f"Table:{table.key}", table.place.path
        yield from (Link("FEEDS", f"Table:{parent}", node, place.path) for parent, place in table.parents.items())
        yield from (Link("HAS_COLUMN", node, _column((table.key, name)), path) for name in table.columns)
        for name, origins in table.values.items():
            yield from (Link("GOES_INTO", _column(origin), _column((table.key, name)), path) for origin in origins)
        yield from (Link("FILTERS", _column(origin), node, path) for origin in table.filters)
        yield from (Link("JOINS", _column(origin), node, path) for origin in table.joins)
        if table.owner:
            yield Link("OWNED_BY", node, f"Owner:{table.owner}", path)
        for file in table.files:
            yield Link("BUILT_BY", node, f"Job:{table.key if is_node_key(table.key) else file}", file)
            for known_as in timeline.paths_of(file):
                built_from[known_as].append(node)
    for exposure in lineage.exposures:
        path = exposure.place.path
        node = f"Job:{path}" if exposure.place.macro else f"Dashboard:{exposure.name}"
        yield from (Link("EXPOSES", f"Table:{key}", node, path) for key in exposure.reads)
        if exposure.owner:
            yield Link("OWNED_BY", node, f"Owner:{exposure.owner}", path)
    for term in lineage.terms:
        for defined in (*map(_column, term.columns), *(f"Table:{key}" for key in term.tables)):
            yield Link("DEFINED_BY", defined, f"Term:{term.name}", term.place.path)
    for run in lineage.runs:
        yield from (Link("BUILT_BY", f"Table:{key}", f"Job:{run.job}", run.place.path) for key in run.outputs)
    for landing in timeline.landings():
        commit = landing.commit
        # The time comes first, so that keys sort by it.
        node = f"Commit:{commit.time.timestamp():012.0f} {commit.hash}"
        changed = [Link("CHANGED", node, table, c.path) for c in commit.files for table in built_from.get(c.path, ())]
        yield from changed
        if changed:
            yield from (Link("REFERENCES", node, f"Ticket:{key}", changed[0].path) for key in commit.records)


def _column(column: Column) -> str:
    return f"Column:{column[0]} {column[1]}"
