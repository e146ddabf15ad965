"""The part of dbt's context that belongs to one model: what it refers to, its settings, and the warehouse."""

import contextlib
import copy
from collections.abc import Mapping, Sequence
from typing import Any

from citewell.lineage.declarations import Ref
from citewell.lineage.templates.budget import LimitError, budget, new_budget
from citewell.lineage.templates.macros import Package
from citewell.lineage.templates.relations import (
    SOURCES,
    Relation,
    column,
    digest,
    model_relation,
    plain_name,
    referenced_model,
    source_parts,
)
from citewell.lineage.templates.sandbox import run_macro
from citewell.lineage.templates.scanning import Call
from citewell.lineage.templates.values import MARK, PREFIX, Gaps, Record, Unknown, nothing

ABSENT: Any = object()
_ADAPTERS = {"": "postgres", "tsql": "sqlserver", "presto": "trino"}  # where dbt's name is not sqlglot's
_BACKTICK_ADAPTERS = ("bigquery", "spark", "databricks", "hive", "mysql")


class References:
    """The models and sources that a model depends on, and the placeholders that stand for them."""

    def __init__(self, name: str, gaps: Gaps) -> None:
        self._gaps = gaps
        self._own = Ref("model", name.lower())
        self.this = model_relation(self._own)
        self.refs: dict[Ref, None] = {}
        self.relations = {self.this.text: self._own}

    def ref(self, *args: Any, **kwargs: Any) -> Relation:
        ref = referenced_model(*args, **kwargs)
        return self._record(ref, model_relation(ref))

    def source(self, source_name: Any, table_name: Any) -> Relation:
        parts = source_parts(source_name, table_name)
        return self._record(Ref("source", ".".join(parts)), Relation(SOURCES, *map(plain_name, parts)))

    def add_literal(self, call: Call) -> None:
        function = self.ref if call.function == "ref" else self.source
        with new_budget(), contextlib.suppress(TypeError, LimitError):  # wrong arguments name nothing
            function(*(value for key, value in call.arguments if not key), **{k: v for k, v in call.arguments if k})

    def _record(self, ref: Ref, relation: Relation) -> Relation:
        if not ref.name or MARK.search(ref.name + ref.project) or PREFIX in ref.name:
            self._gaps.note(f"The name of a {ref.kind} that it reads is known only when dbt runs.")
            return Relation(identifier=f"{PREFIX}_{ref.kind}_{ref.name.replace('.', '_')}")
        self.refs[ref] = None
        self.relations[relation.text] = ref
        return relation


def variable(name: str, project: Package, others: Sequence[Package], caller: str) -> Any:
    """A copy, since a template may change a list. A package's own values serve as defaults for its macros."""
    scopes = [project.variables.get(project.name), project.variables]
    for other in others:
        scopes.append(other.variables.get(project.name))
        if other.name == caller:
            scopes += [project.variables.get(caller), other.variables.get(caller), other.variables]
    for scope in scopes:
        if isinstance(scope, Mapping) and name in scope:
            budget().weigh(scope[name])
            return copy.deepcopy(scope[name])
    return ABSENT


def config_object(settings: dict[str, Any], gaps: Gaps) -> Record:
    def update(*mappings: Any, **given: Any) -> str:
        for mapping in (*mappings, given):
            settings.update(mapping if isinstance(mapping, dict) else {})
        return ""

    def get(name: str, default: Any = None, **_: Any) -> Any:
        return settings.get(name, default)

    def require(name: str, **_: Any) -> Any:
        return settings.get(name, Unknown(gaps, name, "variable"))

    def meta_get(name: str, default: Any = None) -> Any:
        return settings.get("meta", {}).get(name, default)

    members = {"get": get, "require": require, "meta_get": meta_get, "set": lambda name, value: update({name: value})}
    return Record("config", members, otherwise=get, function=update)


def adapter_type(dialect: str) -> str:
    return _ADAPTERS.get(dialect, dialect)


class Warehouse:
    """Stands in for all that dbt would ask of the database."""

    def __init__(self, gaps: Gaps, dialect: str) -> None:
        self._gaps = gaps
        self._type = adapter_type(dialect)
        self._statements: dict[str, Unknown] = {}

    def names(self, dispatch: Any) -> dict[str, Any]:
        adapter = {
            **dict.fromkeys(("commit", "create_schema", "drop_relation", "drop_schema", "rename_relation"), nothing),
            "dispatch": dispatch,
            "type": lambda: self._type,
            "quote": self._quote,
            "get_columns_in_relation": self._columns,
            "get_relation": Relation,
            "check_schema_exists": lambda *_, **__: True,
            "already_exists": lambda *_, **__: True,
        }
        target = {"name": "prod", "target_name": "prod", "type": self._type, "threads": 1}
        return {
            "adapter": Record("adapter", adapter, lambda name: Record(name, function=self._asked)),
            "target": Record("target", target | {"get": target.get}, self._target_setting),
            "run_query": self._query,
            "statement": self._statement,
            "load_result": lambda name: self._statements.get(name),
            "get_columns_in_relation": self._columns,
            **dict.fromkeys(("load_relation", "load_cached_relation"), lambda relation: relation),
        }

    def _target_setting(self, name: str) -> Unknown:
        return Unknown(self._gaps, f"target.{name}", "variable")

    def _quote(self, identifier: Any) -> str:
        quote = "`" if self._type in _BACKTICK_ADAPTERS else '"'
        return f"{quote}{identifier}{quote}"

    def _columns(self, relation: Any) -> list[Record]:
        stand_in = column(str(Unknown(self._gaps, "column", "result")))

        def member(name: str) -> Any:
            self._gaps.note("It goes through a table's columns, which are known only when dbt runs.")
            return stand_in.member(name)

        return [Record(str(stand_in), otherwise=member)]

    def _asked(self, *args: Any, **kwargs: Any) -> Unknown:
        return self._query(f"{args} {kwargs}")

    def _query(self, sql: Any, **_: Any) -> Unknown:
        self._gaps.note()
        return Unknown(self._gaps, f"query_{digest(' '.join(str(sql).lower().split()))}", "result")

    def _statement(self, name: str = "", *_: Any, caller: Any, **__: Any) -> str:
        self._statements[name] = self._query(run_macro(caller, (), {}))
        return ""
