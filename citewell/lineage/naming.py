"""Decides which table a name means, since one table is spelled in several ways and several tables in one."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property

from citewell.lineage.catalog import Catalog
from citewell.lineage.declarations import Ref
from citewell.lineage.model import bare_name, last_part, may_be_same
from citewell.lineage.paths import PROJECT_FILE, YAML_ENDINGS
from citewell.lineage.projects import Project
from citewell.lineage.refs import Refs, Source
from citewell.lineage.tree import Tree, Unit

# Schemas that data is loaded into, whose tables are seldom what a bare name of the same spelling builds.
_LANDING = re.compile(r"(?:^|\.)(?:raw\w*|src|sources?|landing|bronze|ext|external)\.")
_ALIAS = re.compile(r"\balias\W*[=:]")
_WRITES = re.compile(
    r"\b(?:create|insert|merge|update|delete|into|alter|replace|upsert|truncate|copy|load)\b", re.IGNORECASE
)


class Naming:
    """Looks only at the files that could bear on a name, so one table's past needs no parse of all the rest."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.refs = Refs(tree)
        self.catalog = Catalog(self)
        self.spellings: dict[str, set[str]] = defaultdict(set)  # the fuller names that were taken to mean a table
        self.doubts: dict[str, list[str]] = {}  # a table, and others that it may be the same as
        self.of_relation = cache(self._of_relation)
        self.relation_of = cache(self._relation_of)
        self.targets_of = cache(self._targets_of)
        self._writers = cache(self._find_writers)
        self._built_as = cache(self._find_built_as)
        self._raw_reads = cache(self._find_raw_reads)

    @property
    def sources(self) -> Mapping[str, Source]:
        return self.refs.sources

    def of_ref(self, ref: Ref, project: Project) -> str:
        if ref.kind == "relation":
            return self.of_relation(ref.name)
        if ref.kind == "source":
            return self._of_source(self.refs.source_key(ref.name, project), project.key)
        return self.refs.model_key(ref, project)

    def of_read(self, unit: Unit, name: str) -> str:
        """The key for a table that a unit's SQL reads."""
        rendered = self.tree.rendered(unit)
        if ref := rendered.relations.get(name):
            return self.of_ref(ref, unit.project)
        if unit.facts:
            parents = (self.of_ref(ref, unit.project) for ref in rendered.refs)
            return next((key for key in (unit.key, *parents) if self.relation_of(key) == name), self.of_relation(name))
        return self.of_relation(name)

    def units_of(self, key: str) -> list[Unit]:
        """What builds a table."""
        writers = self._writers(last_part(self.relation_of(key)))
        scripts = [unit for spelling, unit in writers if unit and self.of_target(unit, spelling) == key]
        return list(dict.fromkeys([*([self.tree.nodes[key]] if key in self.tree.nodes else []), *scripts]))

    def _targets_of(self, unit: Unit) -> list[str]:
        """The names that a script writes to. Bare queries beside its writes are taken for checks."""
        script = self.tree.traced(unit)
        written = list(dict.fromkeys(flow.target for flow in script.flows if flow.target))
        failed = script.problems or (self.tree.rendered(unit).problems and not self.tree.rendered(unit).sql)
        is_query = not unit.macro and bool(failed or any(flow.reads for flow in script.flows))
        return written or [unit.key] * is_query

    def of_target(self, unit: Unit, spelling: str) -> str:
        is_bare = not any(flow.target for flow in self.tree.traced(unit).flows)
        return spelling if is_bare else self.of_relation(spelling)

    def _relation_of(self, key: str) -> str:
        if key in self.sources:
            return self.sources[key].relation
        if not (unit := self.tree.nodes.get(key)):
            return bare_name(key)
        if unit.facts and unit.facts.relation:
            return unit.facts.relation
        config = self.tree.config_of(unit)
        schema = self.tree.value_in(unit.project, config.get("schema") or config.get("target_schema"))
        return ".".join(filter(None, (schema, self.tree.value_in(unit.project, config.get("alias")) or unit.name)))

    def _of_source(self, name: str, project: str) -> str:
        """One project's source may be another's model. Within a project, that is only noted as a doubt."""
        source = self.sources.get(name)
        if not source or not source.path.lower().endswith(YAML_ENDINGS):
            return name
        fits = [
            unit.key
            for unit in self._built_as(last_part(source.relation))
            if self._shared(unit.key, source.relation) > 1 and not self._leads_to(source.relation, unit)
        ]
        if len(fits) == 1 and self.tree.nodes[fits[0]].project.key != project:
            return fits[0]
        if fits:
            self.doubts[name] = fits
        return name

    def matches(self, name: str) -> tuple[list[str], list[str]]:
        """The tables of the files that a name fits, and those that it only may be."""
        declared, near_misses = self._declared_as(name)
        written, unsure = self._written_as(name)
        return declared or written, near_misses or unsure

    def _of_relation(self, name: str) -> str:
        found, near = self.matches(name)
        if len(found) == 1:
            if name.count(".") > self.relation_of(found[0]).count("."):
                self.spellings[found[0]].add(name)
            return found[0]
        if any(spelling == name for spelling, _ in self._writers(last_part(name))):
            return name
        listed = [] if found else self.catalog.keys_fitting(name)
        if len(listed) == 1:
            return listed[0]
        if doubted := found or near or listed:
            self.doubts[name] = doubted
        return name

    def _declared_as(self, name: str) -> tuple[list[str], list[str]]:
        """The dbt nodes or the source that a name fits best, and the nodes that only end like it."""
        last = last_part(name)
        nodes = [unit for unit in self._built_as(last) if self._is_exact(unit, name) or not self._leads_to(name, unit)]
        keys = [*(unit.key for unit in nodes), *self._sources_by_last_part.get(last, ())]
        # With equal claims, a manifest's source counts before the seed that loads it, and a model before a source.
        claims = {key: (self._shared(key, name), key in self.sources and not self._is_model(nodes)) for key in keys}
        best = [key for key, claim in claims.items() if claim == max(claims.values()) and claim[0]]
        best = [key for key in best if key in self.tree.nodes] or best
        is_one_source = bool(best) and best[0] in self.sources and len(set(map(self.relation_of, best))) == 1
        return best[:1] if is_one_source else best, [unit.key for unit in nodes]

    def _written_as(self, name: str) -> tuple[list[str], list[str]]:
        """The tables that scripts and jobs write under another spelling of a name, and those that may be it."""
        writers = self._writers(last_part(name))
        own = [unit for spelling, unit in writers if spelling == name]
        found, unsure = set[str](), set[str]()
        for spelling, unit in writers:
            # A written name only ever leads to a longer one, so that two cannot lead to each other.
            if not may_be_same(spelling, name) or (own and len(spelling) <= len(name)):
                continue
            if self._leads_to(name, unit, exactly=True) or any(self._leads_to(spelling, writer) for writer in own):
                continue
            # Where two guesses would close a cycle, neither is made, though one of them may be right.
            is_cycle, is_raw = self._leads_to(name, unit), "." not in spelling and bool(_LANDING.search(name))
            key = self.of_target(unit, spelling) if unit else self.of_relation(spelling)
            if not (is_cycle and is_raw):
                (unsure if is_cycle or is_raw else found).add(key)
        return sorted(found), sorted(unsure)

    def _is_exact(self, unit: Unit, name: str) -> bool:
        return bool(unit.facts and unit.facts.relation == name)

    def _is_model(self, nodes: Sequence[Unit]) -> bool:
        return any(unit.kind != "seed" for unit in nodes)

    def _shared(self, key: str, name: str) -> int:
        """How many parts of a name agree with a table's, from the end; none if any differ."""
        pairs = list(zip(reversed(self.relation_of(key).split(".")), reversed(name.split(".")), strict=False))
        # dbt builds a model of the schema `marts` in one such as `prod_marts`.
        agree = (
            own == given or (i == 1 and key in self.tree.nodes and given.endswith(f"_{own}"))
            for i, (own, given) in enumerate(pairs)
        )
        return len(pairs) if all(agree) and (len(pairs) > 1 or not _LANDING.search(name)) else 0

    def _leads_to(self, name: str, unit: Unit | None, exactly: bool = False) -> bool:
        """Whether the unit is built from `name`, as `orders` often is from `raw.orders`. Then they are two tables."""
        seen, pending = {unit}, [unit]
        while pending:
            if not (current := pending.pop()):
                continue
            names, nodes = self._raw_reads(current)
            if name in names:
                return True
            writers = [
                writer
                for read in names
                for spelling, writer in self._writers(last_part(read))
                if spelling == read or (not exactly and may_be_same(spelling, read) and not _LANDING.search(read))
            ]
            pending += (found := {*nodes, *writers} - seen)
            seen |= found
        return False

    def _find_raw_reads(self, unit: Unit) -> tuple[frozenset[str], list[Unit]]:
        rendered = self.tree.rendered(unit)
        names = {name for flow in self.tree.traced(unit).flows for name in flow.reads if name not in flow.probes}
        sources = [self.refs.source_key(ref.name, unit.project) for ref in rendered.refs if ref.kind == "source"]
        relations = list(map(self.relation_of, sources))
        names.update(relation.split(".", cut)[-1] for relation in relations for cut in (0, relation.count(".") - 1))
        keys = [self.of_ref(ref, unit.project) for ref in rendered.refs if ref.kind == "model"]
        return frozenset(names - set(rendered.relations)), [self.tree.nodes[k] for k in keys if k in self.tree.nodes]

    def _find_writers(self, last: str) -> list[tuple[str, Unit | None]]:
        """The spellings that end so and are written to, each with its script; a job's output has none."""
        word = max(re.findall(r"\w+", last), key=len, default="")
        suspects = [unit for unit, words in self._script_words if word in words or last_part(unit.key) == last]
        found = [(name, unit) for unit in suspects for name in self.targets_of(unit) if last_part(name) == last]
        return [*found, *((name, None) for name in self._outputs if last_part(name) == last)]

    def _find_built_as(self, last: str) -> list[Unit]:
        suspects = [*self.refs.nodes_named.get(last, ()), *self._aliased.get(last, ())]
        return [unit for unit in dict.fromkeys(suspects) if last_part(self.relation_of(unit.key)) == last]

    @cached_property
    def _script_words(self) -> Sequence[tuple[Unit, frozenset[str]]]:
        def words(unit: Unit) -> frozenset[str]:
            text = self.tree.rendered(unit).sql
            return frozenset(re.findall(r"\w+", text.lower())) if _WRITES.search(text) else frozenset()

        return [
            (unit, self.tree.memo.briefly(f"words {unit.key} {self.tree.files[unit.path]}", lambda u=unit: words(u)))  # type: ignore[misc]
            for unit in self.tree.scripts
        ]

    @cached_property
    def _outputs(self) -> Sequence[str]:
        return list(dict.fromkeys(name for _, run in self.tree.runs for name in run.outputs))

    @cached_property
    def _aliased(self) -> Mapping[str, Sequence[Unit]]:
        """By the last part of their relations, the nodes that may be built under another name."""
        tree, found = self.tree, defaultdict(list)
        for unit in tree.nodes.values():
            settings = (
                "" if unit.facts or unit.kind == "seed" else tree.text(unit.path),
                tree.text(os.path.join(unit.project.folder, PROJECT_FILE)),
            )
            in_properties = unit.key in tree.properties and "alias" in tree.properties[unit.key][1].config
            if unit.facts or in_properties or any(map(_ALIAS.search, settings)):
                found[last_part(self.relation_of(unit.key))].append(unit)
        return dict(found)

    @cached_property
    def _sources_by_last_part(self) -> Mapping[str, Sequence[str]]:
        found = defaultdict(list)
        for key, source in self.sources.items():
            found[last_part(source.relation)].append(key)
        return dict(found)
