"""What one model or script says of a table that it builds."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from citewell.lineage.citing import locator_of
from citewell.lineage.columns import add_flow
from citewell.lineage.model import STAND_IN, Column, Place, Table, Unresolved
from citewell.lineage.naming import Naming
from citewell.lineage.seeds import delimiter_of
from citewell.lineage.sql.values import Flow, Origin, Script
from citewell.lineage.tree import Unit

_MOST_RETRACES = 8  # or a script that builds a thousand tables would be traced a thousand times


class Definition:
    def __init__(self, unit: Unit, naming: Naming) -> None:
        self._unit, self._naming, self._tree = unit, naming, naming.tree
        self._rendered = naming.tree.rendered(unit)
        self._script = naming.tree.traced(unit)
        self._keys = {name: naming.of_read(unit, name) for flow in self._script.flows for name in flow.reads}
        self._keys |= {flow.target: naming.of_relation(flow.target) for flow in self._script.flows if flow.target}
        self._flows = self._by_table(self._script)
        self._with_schemas: tuple[Mapping[str, Sequence[str]], Mapping[str, Sequence[Flow]]] = ({}, self._flows)
        self._retraces = 0

    def parents(self, key: str) -> Iterator[tuple[str, Place]]:
        unit, naming = self._unit, self._naming
        yield from ((naming.of_ref(ref, unit.project), self._place()) for ref in self._rendered.refs)
        for flow in self._flows.get(key, ()):
            for parent in (self._keys[name] for name in flow.reads if STAND_IN not in name):
                # Compiled SQL holds ephemeral models inline, and so reads what they read.
                if not (unit.facts and (parent in self._tree.nodes or parent in naming.sources)):
                    yield parent, self._place(flow)

    def add_to(self, table: Table, known: Mapping[str, Table]) -> Iterator[Unresolved]:
        """`known` are the tables so far, whose columns tell what a `*` stands for."""
        unit, flows = self._unit, self._flows_knowing(table, known)
        table.files = list(dict.fromkeys([unit.path, *table.files]))
        if unit.kind != "script" or table.kind not in ("source", "model", "seed", "snapshot"):
            table.kind = unit.kind if unit.kind != "script" else "table" if any(f.target for f in flows) else "query"
            table.place = self._place(flows[0] if flows else None)
        if unit.kind == "seed" and not unit.facts:
            first_line = self._tree.text(unit.path).partition("\n")[0][:100_000]
            header = next(csv.reader([first_line], delimiter=delimiter_of(first_line)), [])
            table.values, table.has_all_columns = {name.strip().lower(): [] for name in header}, bool(header)
        for flow in flows:
            add_flow(table, flow, self._columns, [self._key(n) for n in flow.passes if STAND_IN not in n], known)
        # A macro's own problems are listed whether or not it builds a table.
        for problem in () if unit.macro else (*self._rendered.problems, *self._script.problems):
            yield Unresolved(table.key, unit.path, problem, self._hidden_by(problem))
        for flow in flows:
            where = f"In {locator_of(self._place(flow))}: " if unit.macro else ""
            yield from (Unresolved(table.key, unit.path, where + problem, "columns") for problem in flow.problems)

    def _flows_knowing(self, table: Table, known: Mapping[str, Table]) -> Sequence[Flow]:
        plain = self._flows.get(table.key, ())
        if not any(flow.passes or flow.problems or flow.verb == "insert" for flow in plain):
            return plain

        def schemas(names: Iterable[str]) -> dict[str, Sequence[str]]:
            tables = {name: table if self._keys[name] == table.key else known.get(self._keys[name]) for name in names}
            return {name: list(t.columns or t.values) for name, t in tables.items() if t and t.has_all_columns}

        needed = schemas(name for flow in plain for name in (*flow.reads, *filter(None, [flow.target])))
        if not needed.keys() <= self._with_schemas[0].keys() and self._retraces < _MOST_RETRACES:
            self._retraces += 1
            given = schemas(self._keys)
            self._with_schemas = (given, self._by_table(self._tree.traced(self._unit, given)))
        return self._with_schemas[1].get(table.key, ())

    def _by_table(self, script: Script) -> Mapping[str, Sequence[Flow]]:
        if self._unit.kind != "script" or not any(flow.target for flow in script.flows):
            return {self._unit.key: script.flows}
        found = defaultdict(list)
        for flow in script.flows:
            if flow.target:
                found[self._naming.of_relation(flow.target)].append(flow)
        return found

    def _key(self, name: str) -> str:
        return self._keys.get(name) or self._naming.of_read(self._unit, name)

    def _columns(self, origins: Iterable[Origin]) -> list[Column]:
        return [(self._key(o.table), o.column) for o in origins if STAND_IN not in o.column and STAND_IN not in o.table]

    def _place(self, flow: Flow | None = None) -> Place:
        unit = self._unit
        if unit.facts:
            return Place(unit.path, unit.facts.lines)
        if unit.macro:
            return unit.macro.place_at(flow.lines[0] if flow else 1)
        is_as_written = unit.kind == "script" and self._rendered.sql == self._tree.text(unit.path)
        return Place(unit.path, flow.lines if flow and is_as_written else None)

    def _hidden_by(self, problem: str) -> Literal["tables", "sources", "columns"]:
        """dbt itself must know a model's parents before it runs, so a model that renders hides no other model."""
        unit, rendered = self._unit, self._rendered
        if unit.kind == "script":
            return "sources" if problem in rendered.problems and rendered.sql else "tables"
        if not (rendered.sql or unit.facts or (unit.path.endswith(".py") and rendered.refs)):
            return "tables"
        return "sources" if re.search(r"\bname\b", problem) or not rendered.refs else "columns"
