"""What people and schedulers say about tables: descriptions, owners, dashboards, terms and runs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from citewell.lineage.declarations import ExposureFacts, TableFacts, TermFacts
from citewell.lineage.model import (
    Column,
    Exposure,
    Metric,
    Place,
    Run,
    Table,
    Term,
    Unresolved,
    by_last_part,
    keys_by_column,
    last_part,
    may_be_same,
    node_key,
)
from citewell.lineage.naming import Naming
from citewell.lineage.tree import Unit

_DOC = re.compile(r"\{\{-?\s*doc\(\s*(?:[\"'][\w-]+[\"']\s*,\s*)?[\"']([\w-]+)[\"']\s*\)\s*-?\}\}")
_MOST_TABLES_FOR_A_BARE_COLUMN = 50


class Meaning:
    def __init__(self, naming: Naming) -> None:
        self._naming = naming
        self._tree = naming.tree

    def describe(self, table: Table, units: Sequence[Unit]) -> None:
        # A catalog's owner is a database role; a person or team named elsewhere counts first.
        for facts in sorted(self._facts.get(table.key, ()), key=lambda facts: facts.has_all_columns):
            table.description = table.description or self._with_docs(facts.description)
            table.owner = table.owner or facts.owner
            for name, description in facts.columns.items():
                if name in table.columns or not table.has_all_columns:
                    table.columns[name] = table.columns.get(name) or self._with_docs(description)
            if facts.has_all_columns and not table.has_all_columns:
                table.columns = {name: table.columns[name] for name in (*facts.columns, *table.values)}
                table.has_all_columns = True
        for unit in units:
            meta = self._tree.config_of(unit).get("meta")
            if isinstance(meta, Mapping) and isinstance(meta.get("owner"), str):
                table.owner = table.owner or meta["owner"]

    def exposures(self, terms: Sequence[Term] = ()) -> list[Exposure]:
        """One that shows a metric reads the metric's tables."""
        tables = {n.lower(): (*t.tables, *dict(t.columns)) for t in reversed(terms) for n in (t.name, *t.synonyms)}

        def reads(path: str, facts: ExposureFacts) -> Iterator[str]:
            yield from (self._naming.of_ref(ref, self._tree.project_of(path)) for ref in facts.reads)
            yield from (key for metric in facts.metrics for key in tables.get(metric, ()))

        found = {
            facts.name: Exposure(
                facts.name,
                facts.label or facts.name,
                facts.kind,
                facts.owner,
                tuple(dict.fromkeys(reads(path, facts))),
                Place(path, facts.lines),
            )
            for path, declared in self._tree.declared.items()
            for facts in declared.exposures
        }
        return list(found.values())

    def runs(self) -> list[Run]:
        return [
            Run(
                r.job,
                r.run_id,
                r.time,
                r.state,
                tuple(map(self._naming.of_relation, r.outputs)),
                r.owner,
                Place(path, r.lines),
            )
            for path, r in self._tree.runs
        ]

    def terms(self, tables: Mapping[str, Table]) -> tuple[list[Term], list[Unresolved]]:
        """The terms, and their columns that match no table."""
        finder, terms, unmatched = _Targets(tables), [], []
        for path, declared in self._tree.declared.items():
            for facts in declared.terms:
                found = {target: finder.find(target, self._tree.project_of(path).key) for target in facts.targets}
                targets = [target for matches in found.values() for target in matches]
                targets += [
                    t for name in (facts.name, *facts.synonyms) if name in declared.docs for t in self._documented[name]
                ]
                terms.append((facts, self._term(path, facts, [t for t in targets if t[0] in tables], finder)))
                if tables and (lost := [target for target, matches in found.items() if not matches]):
                    reason = f"The term {facts.name} names {', '.join(lost)}, which matches no known table or column."
                    unmatched.append(Unresolved("", path, reason, "terms"))
        by_name = {
            name.lower(): term for facts, term in terms if not facts.built_from for name in (term.name, *term.synonyms)
        }
        for _ in range(3):  # a ratio of metrics that are themselves made of measures
            terms = [
                (facts, _with_parts(term, [by_name.get(n.lower()) for n in facts.built_from])) for facts, term in terms
            ]
            by_name |= {
                n.lower(): term for _, term in terms if term.columns or term.tables for n in (term.name, *term.synonyms)
            }
        return [term for _, term in terms], unmatched

    def _term(self, path: str, facts: TermFacts, targets: Sequence[Column], finder: "_Targets") -> Term:
        metric = None
        if measure := facts.measure:
            named = [
                key for key, column in finder.find(measure.table.name, self._tree.project_of(path).key) if not column
            ]
            key = named[0] if len(named) == 1 else measure.table.name
            metric = Metric(key, measure.expression, measure.time_column, measure.condition)
            if len(named) == 1 and not any(column for _, column in targets):
                used = re.findall(r"\w+", f"{measure.expression} {measure.condition}".lower())
                targets = [(key, word) for word in used if word in finder.tables[key].columns] or [*targets, (key, "")]
        columns = tuple(dict.fromkeys(target for target in targets if target[1]))
        whole = tuple(dict.fromkeys(key for key, column in targets if not column and key not in dict(columns)))
        definition = self._with_docs(facts.definition)
        return Term(
            facts.name, definition, facts.synonyms, whole, columns, facts.owner, metric, Place(path, facts.lines)
        )

    def _with_docs(self, text: str) -> str:
        return _DOC.sub(lambda match: self._docs.get(match[1], ""), text).strip()

    @cached_property
    def _docs(self) -> Mapping[str, str]:
        return {name: text for declared in self._tree.declared.values() for name, text in declared.docs.items()}

    @cached_property
    def _facts(self) -> Mapping[str, Sequence[TableFacts]]:
        found = defaultdict(list)
        for path, declared in self._tree.declared.items():
            for facts in declared.tables:
                project, naming = self._tree.project_of(path), self._naming
                is_source = facts.ref.kind == "source"
                key = (
                    naming.refs.source_key(facts.ref.name, project) if is_source else naming.of_ref(facts.ref, project)
                )
                found[key].append(facts)
        return found

    @cached_property
    def _documented(self) -> Mapping[str, Sequence[Column]]:
        """For each docs block, the tables and columns that it describes."""
        found = defaultdict(list)
        for key, stated in self._facts.items():
            for facts in stated:
                for column, description in (("", facts.description), *facts.columns.items()):
                    for name in _DOC.findall(description):
                        found[name].append((key, column))
        return found


class _Targets:
    """Finds what a glossary means by `orders`, `orders.amount` or `amount`. A table has an empty column."""

    def __init__(self, tables: Mapping[str, Table]) -> None:
        self.tables = tables
        self._by_last_part = by_last_part(tables.values())
        self._by_column = keys_by_column(tables.values())

    def find(self, target: str, project: str) -> list[Column]:
        target = target.lower()
        owner, _, column = target.rpartition(".")
        if owner and (holders := [key for key in self._named(owner, project) if column in self.tables[key].columns]):
            return [(key, column) for key in holders]
        if named := self._named(target, project):
            return [(key, "") for key in named]
        if owner:
            return [(key, column) for key in self._named(owner, project) if not self.tables[key].has_all_columns]
        return [(key, column) for key in self._by_column.get(column, ())][:_MOST_TABLES_FOR_A_BARE_COLUMN]

    def _named(self, name: str, project: str) -> list[str]:
        alike = self._by_last_part.get(last_part(name), [])
        exact = [t.key for t in alike if t.key == node_key(project, name)] or [t.key for t in alike if t.name == name]
        return exact or [t.key for t in alike if may_be_same(t.relation, name) or may_be_same(t.name, name)]


def _with_parts(term: Term, parts: Sequence[Term | None]) -> Term:
    known = [part for part in parts if part]
    return replace(
        term,
        tables=tuple(dict.fromkeys([*term.tables, *(key for part in known for key in part.tables)])),
        columns=tuple(dict.fromkeys([*term.columns, *(column for part in known for column in part.columns)])),
    )
