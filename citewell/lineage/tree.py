"""The files of one moment, sorted into dbt nodes, scripts and declarations. Each is read only when needed."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import groupby
from pathlib import PurePath
from typing import Any, Literal

from citewell.lineage.declarations import Declared, Ref, RunFacts, TableFacts
from citewell.lineage.declared.reading import kind_of, read_declared
from citewell.lineage.macro_scripts import MacroScript
from citewell.lineage.memo import Memo
from citewell.lineage.model import node_key
from citewell.lineage.paths import DECLARING, PROJECT_FILE, SQL_ENDINGS, file_name, macro_kind, nearest, stem_of
from citewell.lineage.projects import Project, Role, read_project, told_apart
from citewell.lineage.python_models import refs_in_python
from citewell.lineage.sql.tracing import trace
from citewell.lineage.sql.values import Script
from citewell.lineage.templates.rendering import Package, Rendered, Renderer
from citewell.lineage.templates.scanning import has_jinja, snapshot_names
from citewell.lineage.timeline import Snapshot
from citewell.lineage.vba.finding import MacroFile, read_macros

_USES_DBT = re.compile(r"\{\{[^}]*\b(?:ref|source)\s*\(")
# A file by one of these names holds the query of the table that its folder is named for.
_NAMELESS = frozenset({"query", "view", "table", "main", "model", "script", "select", "definition", "index"})
_NO_PROJECT = Project("", "")
_IN_PYTHON = "It is a Python model: its ref() and source() calls were read, but not its columns."
_NOT_KEPT = "Its text is unknown: it is too large, private, not text or missing from the repository."


@dataclass(frozen=True)
class Unit:
    """Something that builds tables. A script's key is the table that its bare query stands for."""

    key: str
    name: str
    kind: Literal["model", "seed", "snapshot", "script"]
    path: str
    project: Project = field(default=_NO_PROJECT, compare=False)
    facts: TableFacts | None = field(default=None, compare=False)  # for a node that no file of its own defines
    macro: MacroScript | None = field(default=None, compare=False)  # for a script that VBA builds


class Tree:
    def __init__(self, snapshot: Snapshot, memo: Memo) -> None:
        self.files = snapshot.files
        self.memo = memo
        self._dialects = snapshot.dialects
        self._until = snapshot.until
        self.rendered = cache(self._render)
        self._traced_alone = cache(self._trace)
        self._renderers: dict[tuple[str, str], tuple[str, Renderer]] = {}

    def text(self, path: str) -> str:
        return self.memo.text(self.files[path]) or "" if path in self.files else ""

    @cached_property
    def projects(self) -> Mapping[str, Project]:
        def read(path: str) -> Project:
            return self.memo.briefly(f"project {path} {self.files[path]}", lambda: read_project(path, self.text(path)))

        return told_apart([read(path) for path in self.files if file_name(path) == PROJECT_FILE])

    def project_of(self, path: str) -> Project:
        return nearest(self.projects, path) or _NO_PROJECT

    @cached_property
    def declared(self) -> Mapping[str, Declared]:
        def read(path: str) -> Declared:
            kind = kind_of(path, self.text(path))
            return read_declared(kind, path, self.text(path)) if kind else Declared()

        return {
            path: self.memo.get(Declared, (file_name(path), version), lambda path=path: read(path))  # type: ignore[misc]
            for path, version in self.files.items()
            if path.lower().removesuffix(".gz").endswith(DECLARING) and file_name(path) != PROJECT_FILE
        }

    @cached_property
    def runs(self) -> Sequence[tuple[str, RunFacts]]:
        """Oldest first, each with the file it is in."""
        runs = [(path, run) for path, declared in self.declared.items() for run in declared.runs]
        runs = [(path, run) for path, run in runs if not (self._until and run.time and run.time > self._until)]
        return sorted(runs, key=lambda found: found[1].time.timestamp() if found[1].time else 0)

    @cached_property
    def nodes(self) -> Mapping[str, Unit]:
        """dbt's models, seeds and snapshots. A project's own files count before a manifest's copy of them."""
        stated = {}
        for path, declared in self.declared.items():
            for facts in declared.tables:
                if facts.parents is not None and facts.kind in ("model", "seed", "snapshot"):
                    own = self.project_of(path)
                    project = own if facts.ref.project in ("", own.name) else Project("", facts.ref.project)
                    key = node_key(project.key, facts.ref.name)
                    stated[key] = Unit(key, facts.ref.name, facts.kind, path, project, facts)
        return stated | {key: units[0] for key, units in self.node_files.items()}

    @cached_property
    def node_files(self) -> Mapping[str, Sequence[Unit]]:
        """The enabled files for each node. There are several where only a run's variables would choose."""
        versions = {
            node_key(self.project_of(path).key, facts.defined_in): facts.ref.name
            for path, facts in self.properties.values()
            if facts.defined_in
        }
        found = defaultdict(list)
        for path, role in self._roles.items():
            if role in ("model", "seed", "snapshot"):
                project = self.project_of(path)
                in_blocks = snapshot_names(self.text(path)) if role == "snapshot" else ()
                for name in map(str.lower, in_blocks or [stem_of(path)]):
                    name = versions.get(node_key(project.key, name), name)
                    key = node_key(project.key, name)
                    found[key].append(Unit(key, name, role, path, project))
        return {
            k: units if len(units) == 1 else list(filter(self.is_enabled, units)) or units for k, units in found.items()
        }

    @cached_property
    def properties(self) -> Mapping[str, tuple[str, TableFacts]]:
        """What schema.yml and its like say of each node, with the file that says it."""
        return {
            node_key(self.project_of(path).key, facts.ref.name): (path, facts)
            for path, declared in self.declared.items()
            for facts in declared.tables
            if facts.ref.kind == "model" and not facts.ref.project
        }

    def is_enabled(self, unit: Unit) -> bool:
        return str(self.config_of(unit).get("enabled", True)).lower() != "false"

    @cached_property
    def vba_files(self) -> Mapping[str, MacroFile]:
        def read(path: str) -> MacroFile:
            return self.memo.get(
                MacroFile, (file_name(path), self.files[path]), lambda: read_macros(path, self.text(path))
            )

        return {path: read(path) for path in self.files if macro_kind(path)}

    @cached_property
    def scripts(self) -> Sequence[Unit]:
        macros = [
            Unit(f"{path} {name}", name, "script", path, macro=MacroScript(path, tuple(statements)))
            for path, found in self.vba_files.items()
            for name, statements in groupby(found.statements, lambda statement: statement.macro)
        ]
        return [*self._script_files(), *macros]

    def _script_files(self) -> Sequence[Unit]:
        """Each is named for its file, with as many of its folders as tell it from the others."""
        steps = {}
        for path in (path for path, role in self._roles.items() if role is None):
            folders = list(PurePath(path.lower()).parts[1:-1])
            steps[path] = folders if stem_of(path) in _NAMELESS and folders else [*folders, stem_of(path)]
        depth = {path: 1 + (stem_of(path) in _NAMELESS) for path in steps}
        taken = {unit.name for unit in self.nodes.values()}
        while True:
            names = {path: ".".join(parts[-depth[path] :]) for path, parts in steps.items()}
            counts = Counter([*names.values(), *taken])
            if not (clashing := [p for p in steps if counts[names[p]] > 1 and depth[p] < min(4, len(steps[p]))]):
                return [Unit(name, name, "script", path) for path, name in names.items()]
            for path in clashing:
                depth[path] += 1

    @property
    def units(self) -> Sequence[Unit]:
        return [*self.nodes.values(), *self.scripts]

    def dialect_of(self, unit: Unit) -> str:
        own = unit.facts.dialect if unit.facts else ""
        named = own or nearest(self._dialects, unit.path) or self.project_of(unit.path).dialect
        return unit.macro.dialect(named) if unit.macro else named

    def _render(self, unit: Unit, incremental: bool = True) -> Rendered:
        if unit.facts:
            return _plain(unit.facts.sql, unit.facts.parents or ())
        if unit.kind == "seed" or unit.macro:
            return _plain(unit.macro.sql if unit.macro else "")
        if (text := self.memo.text(self.files[unit.path])) is None:
            return _plain("", problem=_NOT_KEPT)
        if unit.path.endswith(".py"):
            refs = refs_in_python(text)
            return _plain("", refs or (), "It is not valid Python." if refs is None else _IN_PYTHON)
        if unit.kind == "script" and not has_jinja(text):
            return _plain(text)
        signature, renderer = self._renderer(unit.project, self.dialect_of(unit))
        inputs = (signature, self.files[unit.path], unit.name, incremental)
        rendered = self.memo.get(Rendered, inputs, lambda: renderer.render(text, unit.name, incremental))
        # Braces in a script may be no template at all.
        return _plain(text) if unit.kind == "script" and not rendered.sql else rendered

    def traced(self, unit: Unit, schemas: Mapping[str, Sequence[str]] | None = None) -> Script:
        return self._trace(unit, schemas) if schemas else self._traced_alone(unit)

    def _trace(self, unit: Unit, schemas: Mapping[str, Sequence[str]] | None = None) -> Script:
        sql, dialect = self.rendered(unit).sql, self.dialect_of(unit)
        script = Script((), dialect, ())
        if sql.strip():
            script = self.memo.get(Script, (sql, dialect, schemas or {}), lambda: trace(sql, dialect, schemas or {}))
        return unit.macro.settled(script) if unit.macro else script

    def config_of(self, unit: Unit) -> dict[str, Any]:
        from_folders = unit.project.config_of(unit.path) if unit.project.folder and not unit.facts else {}
        from_properties = self.properties[unit.key][1].config if unit.key in self.properties else {}
        return {**from_folders, **from_properties, **self.rendered(unit).config}

    def value_in(self, project: Project, text: object) -> str:
        """A setting such as "{{ var('schema') }}", as far as it is known."""
        text = str(text or "")
        return (self._renderer(project, project.dialect)[1].value(text) if "{" in text else text).strip().lower()

    @cached_property
    def _roles(self) -> Mapping[str, Role | None]:
        """The files that hold code or seeds. None is for SQL that dbt does not run."""
        roles: dict[str, Role | None] = {}
        for path, version in self.files.items():
            is_sql = path.lower().endswith(SQL_ENDINGS)
            if not is_sql and not path.lower().endswith((".csv", ".py")):
                continue
            if (project := self.project_of(path)) is not _NO_PROJECT and (found := project.role_of(path)):
                if found[0] == "seed" or is_sql or (found[0] == "model" and path.endswith(".py")):
                    roles[path] = found[0]
            elif is_sql:  # a models folder may have been ingested without its project file
                roles[path] = self.memo.briefly(f"role {version}", lambda path=path: _role_by_text(self.text(path)))  # type: ignore[misc]
        return roles

    @cached_property
    def _macro_files(self) -> Mapping[str, Sequence[str]]:
        by_folder = defaultdict(list)
        for path, role in self._roles.items():
            if role == "macro":
                by_folder[self.project_of(path).folder].append(path)
        return by_folder

    def _renderer(self, project: Project, dialect: str) -> tuple[str, Renderer]:
        """With a hash of all that it knows, since most commits leave that as it was."""
        if (project.folder, dialect) not in self._renderers:
            # dbt_utils' own macros ask the warehouse for columns, where the renderer's stand-ins need not.
            packages = [p for p in self.projects.values() if p.folder != project.folder and p.name != "dbt_utils"]
            projects = [project, *(packages if project.folder else ())]
            macros = [{path: self.files[path] for path in self._macro_files[p.folder]} for p in projects]
            signature = self.memo.key(Renderer, (dialect, macros, [(p.name, p.variables) for p in projects]))

            def build() -> Renderer:
                own, *others = (
                    Package(p.name, {path: self.text(path) for path in paths}, p.variables)
                    for p, paths in zip(projects, macros, strict=True)
                )
                return Renderer(own, others, dialect)

            self._renderers[project.folder, dialect] = (signature, self.memo.briefly(signature, build))
        return self._renderers[project.folder, dialect]


def _role_by_text(text: str) -> Role | None:
    if re.search(r"\{%-?\s*snapshot\s", text):
        return "snapshot"
    if re.match(r"\s*(?:\{#.*?#\}\s*|--[^\n]*\n\s*)*+\{%-?\s*(?:macro|test)\s", text, re.DOTALL) and re.search(
        r"\{%-?\s*end(?:macro|test)\s*-?%\}\s*$", text
    ):
        return "macro"
    return "model" if _USES_DBT.search(text) else None


def _plain(sql: str, refs: Sequence[Ref] = (), problem: str = "") -> Rendered:
    return Rendered(sql, {}, tuple(refs), {}, frozenset(), frozenset(), not problem, (problem,) * bool(problem))
