"""dbt's manifest.json and catalog.json."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from citewell.lineage.declarations import Declared, TableFacts, TermFacts
from citewell.lineage.declared.dbt_names import Owners, dotted, exposure_of, is_enabled, parents_of, ref_of_id
from citewell.lineage.declared.docs_blocks import is_overview
from citewell.lineage.declared.entries import Entry, problem
from citewell.lineage.declared.json_text import read_sections
from citewell.lineage.declared.metrics import Metrics
from citewell.lineage.declared.properties import column_descriptions, column_terms

_SCHEMA = re.compile(r'"dbt_schema_version"\s*:\s*"[^"]{0,80}?/dbt\\?/([\w-]+)\\?/v\d')
_FIRST_KEY = re.compile(r'\s*\{\s*"(metadata|child_map|disabled|docs|errors|exposures|nodes)"')
_OPENING = 4000
_MANIFEST = ("metadata", "nodes", "sources", "exposures", "metrics", "semantic_models", "groups", "docs")
_KINDS: dict[str, Literal["model", "seed", "snapshot", "source"]] = {
    "model": "model",
    "seed": "seed",
    "snapshot": "snapshot",
    "source": "source",
}


def artifact_kind(stem: str, text: str) -> Literal["manifest", "catalog"] | None:
    if not (first := _FIRST_KEY.match(text)):
        return None
    # dbt writes its metadata first, but a tool that sorts keys moves it.
    found = _SCHEMA.search(text, 0, _OPENING if first[1] == "metadata" else len(text))
    name = found[1] if found else stem.lower() if '"dbt_' in text[:_OPENING] else ""
    return "manifest" if name == "manifest" else "catalog" if name == "catalog" else None


def read_manifest(text: str) -> Declared:
    problems: list[str] = []
    manifest = read_sections(text, _MANIFEST, problems)
    _expect_nodes(manifest, problems)
    owners = Owners(_members(manifest, "groups"))
    metrics = Metrics(_members(manifest, "semantic_models"), owners)
    terms: list[TermFacts] = [metrics.term(metric) for metric in _members(manifest, "metrics")]
    terms += metrics.measure_terms()
    dialect = manifest.child("metadata").text("adapter_type").lower()
    tables = []
    for table, node in _tables(manifest):
        columns = _members(node, "columns")
        described = replace(
            table,
            relation=_relation(node),
            description=node.text("description"),
            owner=owners.of(node, Entry({"meta": node.get("source_meta")})),
            columns=column_descriptions(columns),
            parents=None if table.kind == "source" else parents_of(node),
            sql="" if node.text("language") == "python" else node.text("compiled_code", "compiled_sql"),
            dialect=dialect,
        )
        tables.append(described)
        terms += column_terms(described, columns)
    blocks = (block for block in _members(manifest, "docs") if not is_overview(block.text("name")))
    return Declared(
        tuple(tables),
        tuple(exposure_of(exposure, owners) for exposure in _members(manifest, "exposures")),
        tuple(terms),
        docs={block.text("name").lower(): block.text("block_contents") for block in blocks},
        problems=tuple(problems),
    )


def read_catalog(text: str) -> Declared:
    problems: list[str] = []
    catalog = read_sections(text, ("nodes", "sources"), problems)
    _expect_nodes(catalog, problems)
    tables = []
    for table, node in _tables(catalog):
        about = node.child("metadata")
        columns = sorted(_members(node, "columns"), key=lambda column: column.text("index").zfill(9))
        found = replace(
            table,
            relation=dotted(about.text("database"), about.text("schema"), about.text("name")),
            description=about.text("comment"),
            owner=about.text("owner"),
            columns=column_descriptions(columns),
            has_all_columns=bool(columns),
        )
        tables.append(found)
    return Declared(tuple(tables), problems=tuple(problems))


def _expect_nodes(artifact: Entry, problems: list[str]) -> None:
    if "nodes" not in artifact and not problems:
        problems.append(problem(1, "this dbt artifact has no 'nodes'; write it again with dbt docs generate"))


def _members(parent: Entry, key: str) -> list[Entry]:
    section = parent.child(key)
    return [member for member in map(section.child, section) if member.text("name") and is_enabled(member)]


def _tables(artifact: Entry) -> Iterator[tuple[TableFacts, Entry]]:
    for section in map(artifact.child, ("nodes", "sources")):
        for unique_id in section:
            node = section.child(unique_id)
            if (kind := _KINDS.get(unique_id.partition(".")[0])) and (ref := ref_of_id(unique_id)) and is_enabled(node):
                yield TableFacts(ref, node.lines, kind), node


def _relation(node: Entry) -> str:
    if node.child("config").text("materialized") == "ephemeral":
        return ""  # it is written into the models that use it, and is no table
    parts = (node.text("database"), node.text("schema"), node.text("identifier", "alias", "name"))
    return dotted(node.text("relation_name")) or dotted(*parts)
