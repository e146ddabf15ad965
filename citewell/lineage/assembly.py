"""Joins what each file says into tables with their parents and columns."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

from citewell.lineage.declarations import RunFacts
from citewell.lineage.meaning import Meaning
from citewell.lineage.model import Column, Lineage, Place, Table, Unresolved, bare_name, full_name, is_node_key
from citewell.lineage.naming import Naming, last_part, may_be_same
from citewell.lineage.sql.values import Flow, Origin, Script
from citewell.lineage.tree import Tree, Unit

_STAND_IN = "dbt_unknown"  # the start of names that rendering makes up for what only a run would know


class Assembly:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.naming = Naming(tree)
        self._meaning = Meaning(self.naming)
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
        self, keys: Iterable[str] | None = None, progress: Callable[[int, int], None] = lambda *_: None
    ) -> Lineage:
        """Of these tables and their ancestors, or else of everything."""
        order = self.upstream_of(self._all_keys(progress) if keys is None else keys)
        first_read = {parent: place for key in reversed(order) for parent, place in self.parents_of(key).items()}
        tables: dict[str, Table] = {}
        unresolved: list[Unresolved] = []
        for key in order:
            tables[key] = self._table(key, first_read.get(key), tables, unresolved)
        if keys is None:
            _merge_spellings(tables, self.naming.doubts)
        unresolved += _pass_through_stars(tables)
        counts = Counter(table.name for table in tables.values())
        for table in tables.values():
            if counts[table.name] > 1:
                table.name = full_name(table.key)
        unresolved = [*self._with_suspects(unresolved, tables), *self._doubts(tables)]
        if keys is not None:
            return Lineage(tables, runs=self._meaning.runs(), unresolved=unresolved)
        meaning = self._meaning
        terms, unmatched = meaning.terms(tables)
        unresolved += [*meaning.problems(), *unmatched]
        return Lineage(tables, meaning.exposures(), terms, meaning.runs(), list(dict.fromkeys(unresolved)))

    def _all_keys(self, progress: Callable[[int, int], None]) -> list[str]:
        units = [*self.tree.nodes.values(), *self.tree.scripts]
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
        return list(dict.fromkeys([*keys, *sources, *self._last_runs, *exposed]))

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
        for unit in units:
            rendered = self.tree.rendered(unit)
            for ref in rendered.refs:
                parents.setdefault(naming.of_ref(ref, unit.path, unit.project.name), self._place(unit))
            for flow in self._flows(unit, key, self.tree.traced(unit)):
                for name in flow.reads:
                    parent = naming.of_read(unit, name)
                    # Compiled SQL holds ephemeral models inline, and so reads what they read.
                    is_inlined = unit.facts and (parent in self.tree.nodes or parent in naming.sources)
                    if _STAND_IN not in name and not is_inlined:
                        parents.setdefault(parent, self._place(unit, flow))
        # Events list a job's inputs as a whole, so they are used only where no SQL says which feed this table.
        for path, run in () if units else self._last_runs.get(key, {}).values():
            by_column = [c.source for c in run.columns if naming.of_relation(c.target) == key]
            for name in by_column if by_column and len(run.outputs) > 1 else (*run.inputs, *by_column):
                parents.setdefault(naming.of_relation(name), Place(path, run.lines))
        parents.pop(key, None)
        return parents

    def _flows(self, unit: Unit, key: str, script: Script) -> list[Flow]:
        if unit.kind != "script" or not any(flow.target for flow in script.flows):
            return list(script.flows)
        return [flow for flow in script.flows if flow.target and self.naming.of_relation(flow.target) == key]

    def _place(self, unit: Unit, flow: Flow | None = None) -> Place:
        if unit.facts:
            return Place(unit.path, unit.facts.lines)
        is_as_written = unit.kind == "script" and self.tree.rendered(unit).sql == self.tree.text(unit.path)
        return Place(unit.path, flow.lines if flow and is_as_written else None)

    def _table(
        self, key: str, read_at: Place | None, known: Mapping[str, Table], unresolved: list[Unresolved]
    ) -> Table:
        units, runs = self.naming.units_of(key), self._last_runs.get(key, {})
        table = Table(key, bare_name(key), "external", read_at or Place(""), self.naming.relation_of(key))
        table.parents = dict(self.parents_of(key))
        for path, run in runs.values():
            table.kind, table.place = "table", Place(path, run.lines)
            for column in (c for c in run.columns if not units and self.naming.of_relation(c.target) == key):
                origin = (self.naming.of_relation(column.source), column.source_column)
                uses = {"filter": table.filters, "join": table.joins}
                (
                    uses[column.kind] if column.kind in uses else table.values.setdefault(column.target_column, [])
                ).append(origin)
        if source := self.naming.sources.get(key):
            table.kind, table.place = "source", Place(source.path, source.facts.lines)
        for unit in reversed(units):
            unresolved += self._add_unit(table, unit, known)
        table.columns = dict.fromkeys(table.values, "")
        self._meaning.describe(table, units)
        if table.kind == "external" and is_node_key(key):
            reason = f"No file defines the model {table.name}; it may belong to a package that is not installed."
            unresolved.append(Unresolved(key, table.place.path, reason, "tables"))
        return table

    def _add_unit(self, table: Table, unit: Unit, known: Mapping[str, Table]) -> Iterator[Unresolved]:
        rendered, script = self.tree.rendered(unit), self.tree.traced(unit)
        keys = {name: self.naming.of_read(unit, name) for flow in script.flows for name in flow.reads}
        keys |= {flow.target: self.naming.of_relation(flow.target) for flow in script.flows if flow.target}
        if any(flow.passes or flow.problems or flow.verb == "insert" for flow in script.flows):
            whole = {n: t for n, key in keys.items() if (t := known.get(key, table)).key == key and t.has_all_columns}
            script = self.tree.traced(unit, {name: list(t.columns or t.values) for name, t in whole.items()})
        flows = self._flows(unit, table.key, script)
        table.files.insert(0, unit.path)
        if unit.kind != "script" or table.kind not in ("source", "model", "seed", "snapshot"):
            table.kind = unit.kind if unit.kind != "script" else "table" if any(f.target for f in flows) else "query"
            table.place = self._place(unit, flows[0] if flows else None)
        if unit.kind == "seed" and not unit.facts:
            header = next(csv.reader([self.tree.text(unit.path).partition("\n")[0][:100_000]]), [])
            table.values, table.has_all_columns = {name.strip().lower(): [] for name in header}, bool(header)

        def columns(origins: Iterable[Origin]) -> list[Column]:
            real = (o for o in origins if _STAND_IN not in o.column and _STAND_IN not in o.table)
            return [(keys.get(o.table) or self.naming.of_read(unit, o.table), o.column) for o in real]

        for flow in flows:
            _add_flow(table, flow, columns, [keys[name] for name in flow.passes if _STAND_IN not in name], known)
        # A model's ref() calls give its tables even where its SQL cannot be parsed.
        has_refs = unit.kind != "script" and bool(rendered.refs) and (bool(rendered.sql) or unit.path.endswith(".py"))
        for problem in (*rendered.problems, *script.problems):
            yield Unresolved(table.key, unit.path, problem, "columns" if has_refs or unit.facts else "tables")
        for problem in (problem for flow in flows for problem in flow.problems):
            yield Unresolved(table.key, unit.path, problem, "columns")

    def _with_suspects(self, unresolved: Sequence[Unresolved], tables: Mapping[str, Table]) -> Iterator[Unresolved]:
        """A file that could not be followed may read any table whose name is in it."""
        by_word = defaultdict(list)
        for table in tables.values():
            by_word[last_part(table.relation)].append(table.key)
        for item in unresolved:
            table = tables.get(item.table)
            if item.hides == "tables" and table and table.kind != "external":
                words = set(re.findall(r"\w+", self.tree.text(item.path).lower()))
                named = {key for word in words for key in by_word.get(word, ())}
                item = replace(item, suspects=tuple(sorted(named - {table.key, *table.parents})))
            yield item

    def _doubts(self, tables: Mapping[str, Table]) -> Iterator[Unresolved]:
        for key, others in list(self.naming.doubts.items()):
            if key in tables:
                names = " or ".join(tables[o].name if o in tables else bare_name(o) for o in others)
                reason = f"{tables[key].name} may be the same table as {names}; they were not joined."
                yield Unresolved(key, tables[key].place.path, reason, "tables", tuple(others))


def _add_flow(
    table: Table,
    flow: Flow,
    columns: Callable[[Iterable[Origin]], list[Column]],
    passes: Sequence[str],
    known: Mapping[str, Table],
) -> None:
    values = {name: columns(origins) for name, origins in flow.columns.items() if _STAND_IN not in name}
    for key in passes:  # the columns known so far of a table that has more
        for name in known[key].columns if key in known else ():
            if name not in flow.columns and name not in flow.dropped:
                values.setdefault(name, []).append((key, name))
    for name, origins in values.items():
        own = [origin for origin in origins if origin != (table.key, name)]
        table.values[name] = list(dict.fromkeys([*table.values.get(name, ()), *own]))
    table.filters = list(dict.fromkeys([*table.filters, *columns(flow.filters)]))
    table.joins = list(dict.fromkeys([*table.joins, *columns(flow.joins)]))
    table.passes += [key for key in passes if key != table.key and key not in table.passes]
    table.passes_surely &= flow.passes_surely or not passes
    table.dropped += flow.dropped
    if flow.verb in ("select", "create") and flow.columns:
        table.has_all_columns = not flow.passes and not any(_STAND_IN in name for name in flow.columns)


def _pass_through_stars(tables: Mapping[str, Table]) -> Iterator[Unresolved]:
    """A column read from `select * from raw` must be one of raw's, though nothing lists them."""
    pending = [c for t in tables.values() for used in (*t.values.values(), t.filters, t.joins) for c in used]
    pending += [(table.key, name) for table in tables.values() if table.passes for name in table.columns]
    unsettled = defaultdict(list)
    seen: set[Column] = set()
    while pending:
        key, name = column = pending.pop()
        if column in seen or not (table := tables.get(key)):
            continue
        seen.add(column)
        table.columns.setdefault(name, "")
        if name not in table.values and table.passes:
            if origins := list(table.origins(name)):
                table.values[name] = origins
                pending += origins
            else:
                unsettled[key].append(name)
    for key, names in unsettled.items():
        reason = f"It selects * from several tables of unknown columns, so the origin of {', '.join(sorted(names)[:8])} is unknown."
        yield Unresolved(key, tables[key].place.path, reason, "columns")


def _merge_spellings(tables: dict[str, Table], doubted: Collection[str]) -> None:
    """Of tables that nothing here builds, `raw.orders` is `db.raw.orders` if it can be no other."""
    groups = defaultdict(list)
    for table in tables.values():
        if table.kind == "external" and not is_node_key(table.key) and table.key not in doubted:
            groups[last_part(table.key)].append(table.key)
    longer = {}
    for keys in groups.values():
        for key in keys:
            fits = [other for other in keys if may_be_same(key, other)]
            if (longest := max(fits, key=len)) != key and all(may_be_same(longest, other) for other in fits):
                longer[key] = longest

    def moved(columns: Sequence[Column]) -> list[Column]:
        return [(longer.get(key, key), name) for key, name in columns]

    for key in longer:
        del tables[key]
    for table in (table for table in tables.values() if longer.keys() & table.parents.keys()):
        table.parents = {longer.get(key, key): place for key, place in table.parents.items()}
        table.values = {name: moved(origins) for name, origins in table.values.items()}
        table.filters, table.joins = moved(table.filters), moved(table.joins)
        table.passes = [longer.get(key, key) for key in table.passes]
