"""What dbt's ref() and source() mean, where several projects and packages use the same names."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from citewell.lineage.declarations import Ref, TableFacts
from citewell.lineage.model import may_be_same, node_key
from citewell.lineage.paths import YAML_ENDINGS, is_under
from citewell.lineage.projects import Project
from citewell.lineage.tree import Tree, Unit


@dataclass(frozen=True)
class Source:
    path: str
    facts: TableFacts
    relation: str


class Refs:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @cached_property
    def sources(self) -> Mapping[str, Source]:
        """By name; and by project too, where projects give one name to different tables."""
        declared = defaultdict(list)
        for path, found in self._tree.declared.items():
            for facts in (facts for facts in found.tables if facts.ref.kind == "source"):
                declared[facts.ref.name].append(Source(path, facts, self._relation(path, facts)))
        sources = {}
        for name, alike in declared.items():
            stated = [source.relation for source in alike if source.path.lower().endswith(YAML_ENDINGS)]
            differ = not all(may_be_same(stated[0], other) for other in stated)
            for source in sorted(alike, key=lambda source: not source.facts.has_all_columns):  # a catalog's least
                project = self._tree.project_of(source.path).key
                sources[f"{project}.{name}" if differ and project else name] = source
        return sources

    def source_key(self, name: str, project: Project) -> str:
        return own if (own := f"{project.key}.{name}") in self.sources else name

    def model_key(self, ref: Ref, project: Project) -> str:
        name = self._latest.get(ref.name, ref.name) if ref.name not in self.nodes_named else ref.name
        named = [unit for unit in self.nodes_named.get(name, ()) if ref.project in ("", unit.project.name)]
        named = named or [unit for unit in self.nodes_named.get(name, ()) if not unit.project.name]
        if len(named) > 1:  # a project may disable a package's model to put its own in its place
            named = [unit for unit in named if self._tree.is_enabled(unit)] or named
        own = [unit for unit in named if unit.project.key == project.key]
        installed = [unit for unit in named if project.folder and is_under(unit.path, project.folder)]
        if len(found := own or installed or named) == 1:
            return found[0].key
        if not project.name and any(unit.key == name for unit in self._tree.scripts):
            return name  # a model with no ref() of its own, ingested without its project file
        return node_key(ref.project or project.key, name)

    @cached_property
    def nodes_named(self) -> Mapping[str, Sequence[Unit]]:
        found = defaultdict(list)
        for unit in self._tree.nodes.values():
            found[unit.name].append(unit)
        return dict(found)

    @cached_property
    def _latest(self) -> Mapping[str, str]:
        """What a ref() without a version means: the version declared the latest, or else the highest."""
        numbered = [match for name in self.nodes_named if (match := re.fullmatch(r"(.+)_v([0-9]{1,6})", name))]
        highest = {match[1]: match[0] for match in sorted(numbered, key=lambda match: int(match[2]))}
        tables = (facts for declared in self._tree.declared.values() for facts in declared.tables)
        return highest | {facts.latest_of: facts.ref.name for facts in tables if facts.latest_of}

    def _relation(self, path: str, facts: TableFacts) -> str:
        """As much of its end as is known."""
        parts = re.findall(r"(?:\{\{.*?\}\}|\{%.*%\}|[^.])+", facts.relation, re.DOTALL)
        values = [self._tree.value_in(self._tree.project_of(path), part) for part in parts]
        known = values[max((place + 1 for place, value in enumerate(values) if not value), default=0) :]
        return ".".join(known) or facts.ref.name
