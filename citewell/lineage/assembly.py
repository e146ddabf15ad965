"""Joins what each file says into tables with their parents and columns."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property

from citewell.core.errors import StoreError, one_line
from citewell.lineage.catalog import untraced_columns
from citewell.lineage.columns import merge_spellings, pass_through_stars
from citewell.lineage.declarations import RunFacts
from citewell.lineage.definitions import Definition
from citewell.lineage.doubts import unjoined, with_suspects
from citewell.lineage.macro_links import MacroLinks, consumers, respelled
from citewell.lineage.meaning import Meaning
from citewell.lineage.memo import Memo
from citewell.lineage.model import (
    Lineage,
    Place,
    Table,
    Unresolved,
    bare_name,
    full_name,
    is_node_key,
    last_part,
)
from citewell.lineage.naming import Naming
from citewell.lineage.timeline import Snapshot
from citewell.lineage.tree import Tree
from citewell.lineage.unread import Unread


class Assembly:
    def __init__(self, snapshot: Snapshot, memo: Memo) -> None:
        self.tree = Tree(snapshot, memo)
        self.naming = Naming(self.tree)
        self._meaning = Meaning(self.naming)
        self._macros = MacroLinks(self.naming)
        self._definition = cache(lambda unit: Definition(unit, self.naming))
        self.parents_of = cache(self._parents_of)

    def upstream_of(self, keys: Iterable[str]) -> list[str]:
        """These tables and all that they are built from, parents first."""
        order: dict[str, None] = {}
        entered: set[str] = set()
        pending = [(key, False) for key in keys][::-1]
        while pending:
            key, is_ready = pending.pop()
            if is_ready:
                order[key] = None
            elif key not in entered:
                entered.add(key)
                pending += [(key, True), *((parent, False) for parent in self.parents_of(key))]
        return list(order)

    def lineage(
        self,
        keys: Iterable[str] | None = None,
        progress: Callable[[int, int], None] = lambda *_: None,
        with_columns: bool = True,
    ) -> Lineage:
        """Of these tables and their ancestors, or else of everything."""
        order = self.upstream_of(self._all_keys(progress) if keys is None else keys)
        first_read = {parent: place for key in reversed(order) for parent, place in self.parents_of(key).items()}
        uses = self._macros.uses
        first_read = {use.table: use.place for use in reversed(uses)} | first_read
        if keys is None:
            first_read = {key: shown.place for shown in self._meaning.exposures() for key in shown.reads} | first_read
        tables: dict[str, Table] = {}
        unresolved: list[Unresolved] = []
        for key in order:
            tables[key] = self._table(key, first_read.get(key), tables if with_columns else {}, unresolved)
        if keys is None:
            uses = respelled(uses, merge_spellings(tables, self.naming.doubts))
        unresolved += pass_through_stars(tables)
        counts = Counter(table.name for table in tables.values())
        # A model keeps its name beside a seed, but not beside a model or a table that has no other name.
        rivals = Counter(t.name for t in tables.values() if t.kind == "model" or full_name(t.key) == t.name)
        for table in tables.values():
            if (rivals if table.kind == "model" else counts)[table.name] > 1:
                table.name = full_name(table.key)
        unresolved = [*with_suspects(unresolved, tables, self.tree), *unjoined(self.naming, tables)]
        unresolved += [item for item in self._macros.problems(tables) if keys is None or item.table in tables]
        if keys is not None:
            return Lineage(tables, unresolved=[*unresolved, *untraced_columns(tables.values())])
        meaning = self._meaning
        terms, unmatched = meaning.terms(tables)
        unresolved += [*Unread(self.naming, tables).problems(), *unmatched]
        exposures = [*meaning.exposures(terms), *consumers(uses)]
        return Lineage(tables, exposures, terms, meaning.runs(), list(dict.fromkeys(unresolved)), macro_uses=uses)

    def _all_keys(self, progress: Callable[[int, int], None]) -> list[str]:
        units = self.tree.units
        keys = []
        for done, unit in enumerate(units):
            progress(done, len(units))
            self.tree.traced(unit)
            keys += [unit.key] if unit.kind != "script" else []
        progress(len(units), len(units))
        keys += [self.naming.of_target(u, name) for u in self.tree.scripts for name in self.naming.targets_of(u)]
        read = {parent for key in keys for parent in self.parents_of(key)}
        # A source that stands for another project's model is that model, and no table of its own.
        merged = {last_part(self.naming.relation_of(key)) for key in read if key in self.tree.nodes}
        sources = [k for k, s in self.naming.sources.items() if k in read or last_part(s.relation) not in merged]
        exposed = [key for exposure in self._meaning.exposures() for key in exposure.reads]
        used = (use.table for use in self._macros.uses)
        return list(dict.fromkeys([*keys, *sources, *self._last_runs, *exposed, *used, *self.naming.catalog.keys()]))

    @cached_property
    def _last_runs(self) -> Mapping[str, Mapping[str, tuple[str, RunFacts]]]:
        """For each table, the latest run of each job that wrote it. A failed run may list only part of its inputs."""
        found: dict[str, dict[str, tuple[str, RunFacts]]] = defaultdict(dict)
        for path, run in sorted(self.tree.runs, key=lambda item: item[1].state not in ("fail", "abort")):
            for output in run.outputs:
                found[self.naming.of_relation(output)][run.job] = (path, run)
        return dict(found)

    def _parents_of(self, key: str) -> dict[str, Place]:
        naming, parents = self.naming, dict[str, Place]()
        units = naming.units_of(key)
        for parent, place in (found for unit in units for found in self._definition(unit).parents(key)):
            parents.setdefault(parent, place)
        # Events list a job's inputs as a whole, so they are used only where no SQL says which feed this table.
        for path, run in () if self._is_built_by_sql(key) else self._last_runs.get(key, {}).values():
            by_column = [c.source for c in run.columns if naming.of_relation(c.target) == key]
            for name in by_column if by_column and len(run.outputs) > 1 else (*run.inputs, *by_column):
                parents.setdefault(naming.of_relation(name), Place(path, run.lines))
        # So is a catalog's lineage, which still holds what fed the table months ago.
        for parent, place in () if self._is_built_by_sql(key) else naming.catalog.parents_of(key):
            parents.setdefault(parent, place)
        parents.pop(key, None)
        return parents

    def _is_built_by_sql(self, key: str) -> bool:
        """Not if SQL only declares its columns, or a macro writes to it beside its job."""
        units = (unit for unit in self.naming.units_of(key) if not unit.macro)
        return any(unit.kind != "script" or any(self._definition(unit).parents(key)) for unit in units)

    def _table(
        self, key: str, read_at: Place | None, known: Mapping[str, Table], unresolved: list[Unresolved]
    ) -> Table:
        units, runs = self.naming.units_of(key), self._last_runs.get(key, {})
        table = Table(key, bare_name(key), "external", read_at or Place(""), self.naming.relation_of(key))
        table.parents = dict(self.parents_of(key))
        for path, run in runs.values():
            table.kind, table.place = "table", Place(path, run.lines)
            stated = () if self._is_built_by_sql(key) else run.columns
            for column in (c for c in stated if self.naming.of_relation(c.target) == key):
                origin = (self.naming.of_relation(column.source), column.source_column)
                if column.kind == "value":
                    table.values.setdefault(column.target_column, []).append(origin)
                else:
                    (table.filters if column.kind == "filter" else table.joins).append(origin)
        if source := self.naming.sources.get(key):
            table.kind, table.place = "source", Place(source.path, source.facts.lines)
        for unit in reversed(units):
            unresolved += self._definition(unit).add_to(table, known)
        table.columns = dict.fromkeys(table.values, "")
        self._meaning.describe(table, units)
        unresolved += self.naming.catalog.add_to(table, self._is_built_by_sql(key))
        if table.kind == "external" and is_node_key(key):
            reason = f"No file defines the model {table.name}; it may belong to a package that is not installed."
            unresolved.append(Unresolved(key, table.place.path, reason, "tables"))
        return table


def assemble(snapshot: Snapshot, memo: Memo, progress: Callable[[int, int], None] = lambda *_: None) -> Lineage:
    """A fault here must not take search down with it, so it is kept for those who ask for lineage."""
    try:
        return Assembly(snapshot, memo).lineage(None, progress)
    except StoreError:
        raise
    except Exception as error:
        logging.getLogger(__name__).debug("Lineage failed", exc_info=True)
        return Lineage({}, failure=f"Lineage could not be built: unexpected {type(error).__name__}: {one_line(error)}.")
