"""dbt properties files: schema.yml, sources.yml and the like."""

import re
from collections.abc import Iterator
from typing import Literal

from citewell.lineage.declarations import Declared, Ref, TableFacts, TermFacts
from citewell.lineage.declared.dbt_names import (
    Owners,
    dotted,
    exposure_of,
    is_enabled,
    meta_of,
    ref_of_call,
    versioned,
)
from citewell.lineage.declared.entries import Entry, as_list, distinct, problem, text_of
from citewell.lineage.declared.metrics import Metrics, semantic_model
from citewell.lineage.declared.term_fields import synonyms_in
from citewell.lineage.declared.yaml_text import load_entries

_BuiltKind = Literal["model", "seed", "snapshot"]
_BUILT: tuple[_BuiltKind, ...] = ("model", "seed", "snapshot")
# Other tools have these sections too, so each counts only with a key that dbt puts in it.
_TELLING_KEYS = {
    "models": r"columns|(?:data_)?tests|versions|materialized|semantic_model|latest_version",
    "seeds": r"columns|description|config",
    "snapshots": r"columns|relation|description",
    "sources": r"tables",
    "exposures": r"depends_on|owner",
    "metrics": r"calculation_method|type_params|input_metrics?|numerator|base_metric|model(?=:\W+ref\()",
    "semantic_models": r"model",
}
_OTHER_KEYS = frozenset(
    {"version", "groups", "macros", "analyses", "tests", "data_tests", "unit_tests", "saved_queries", "anchors"}
)
_FIRST_KEY = re.compile(r"""^( *)["']?\w[\w-]*["']? *:""", re.MULTILINE)


def looks_like_properties(text: str) -> bool:
    if not (first := _FIRST_KEY.search(text)) or not re.search(r"""\bname["']? *:""", text):
        return False
    _, *parts = re.split(rf"""(?m)^{first[1]}["']?(\w[\w-]*)["']? *:""", text)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    lists = {key: body for key, body in sections.items() if key in _TELLING_KEYS and _starts_a_list(body)}
    is_version_2 = bool(re.match(r""" *["']?2(?:\.0)?["']?\s""", sections.get("version", "") + "\n"))
    has_only_dbt_keys = all(key in _TELLING_KEYS or key in _OTHER_KEYS or "&" in body for key, body in sections.items())
    if any(re.search(rf"""\b(?:{_TELLING_KEYS[key]})["']? *:""", body) for key, body in lists.items()):
        return is_version_2 or has_only_dbt_keys
    if not has_only_dbt_keys or not lists:
        return False
    keys = set(re.findall(r"(?m)^[ -]*(\w+):", lists.get("models", "")))
    return is_version_2 or (len(keys) > 1 and keys <= {"name", "description", "meta", "config", "owner", "group"})


def _starts_a_list(body: str) -> bool:
    return bool(re.match(r"(?:\s|#[^\n]*+|&\S++)*+[-\[]", body))


def read_properties(text: str) -> Declared:
    problems: list[str] = []
    documents = load_entries(text, {*_TELLING_KEYS, "tables"}.__contains__, problems)
    files = [document for document in documents if isinstance(document, Entry)]

    def section(key: str) -> list[Entry]:
        return [entry for file in files for entry in _named(file, key, problems) if is_enabled(entry)]

    owners = Owners(section("groups"))
    metrics = Metrics(section("semantic_models"), owners)
    terms = [metrics.term(metric) for metric in section("metrics")]
    described: list[tuple[TableFacts, list[Entry]]] = []
    for kind in _BUILT:
        for entry in section(f"{kind}s"):
            described += _built_tables(entry, kind, owners, problems)
            if entry.get("metrics"):
                model = semantic_model(entry, Ref("model", versioned(entry.text("name"), _latest_version(entry))))
                terms += [metrics.term(metric, model) for metric in _named(entry, "metrics", problems)]
    for source in section("sources"):
        described += _source_tables(source, owners, problems)
    terms += metrics.measure_terms()
    terms += [term for table, columns in described for term in column_terms(table, columns)]
    exposures = tuple(exposure_of(entry, owners) for entry in section("exposures"))
    return Declared(tuple(table for table, _ in described), exposures, tuple(terms), problems=tuple(problems))


def column_descriptions(columns: list[Entry]) -> dict[str, str]:
    return {dotted(column.text("name")): column.text("description", "comment") for column in columns}


def column_terms(table: TableFacts, columns: list[Entry]) -> Iterator[TermFacts]:
    for column in columns:
        meta = meta_of(column)
        names = [*meta.texts("term"), *meta.texts("business_term"), *meta.texts("glossary_term")]
        if (synonyms := synonyms_in(meta)) or names:
            name = names[0] if names else column.text("name").replace("_", " ")
            target = f"{table.ref.name}.{dotted(column.text('name'))}"
            others = distinct([*names, *synonyms], besides=name)
            yield TermFacts(name, column.lines, column.text("description"), others, (target,), Owners([]).of(column))


def _named(parent: Entry, key: str, problems: list[str]) -> list[Entry]:
    entries = []
    for item in as_list(parent.get(key)):
        if isinstance(item, Entry) and item.text("name"):
            entries.append(item)
        elif item is not None and not (isinstance(item, Entry) and item.keys() & {"include", "exclude"}):
            line = item.lines[0] if isinstance(item, Entry) else parent.lines_of(key)[0]
            problems.append(problem(line, f"an entry under '{key}' has no name; start it with '- name:'"))
    return entries


def _latest_version(model: Entry) -> str:
    versions = [version.text("v") for version in model.children("versions")]
    return model.text("latest_version") or max(
        versions, key=lambda version: version.partition(".")[0].zfill(9) + version, default=""
    )


def _built_tables(
    entry: Entry, kind: _BuiltKind, owners: Owners, problems: list[str]
) -> Iterator[tuple[TableFacts, list[Entry]]]:
    shared = _named(entry, "columns", problems)
    parent = ref_of_call(entry.text("relation"))
    for version in filter(is_enabled, entry.children("versions") or [Entry()]):
        columns = [*_inherited(shared, version), *_named(version, "columns", problems)]
        is_latest = bool(version.text("v")) and version.text("v") == _latest_version(entry)
        settings = {**entry.child("config"), **version.child("config")}
        table = TableFacts(
            Ref("model", versioned(entry.text("name"), version.text("v"))),
            entry.lines,
            kind,
            description=version.text("description") or entry.text("description"),
            owner=owners.of(version, entry),
            columns=column_descriptions(columns),
            parents=(parent,) if parent else None,
            config={
                key: text
                for key, value in settings.items()
                if (text := ", ".join(filter(None, map(text_of, as_list(value)))))
            },
            latest_of=entry.text("name").lower() * is_latest,
            defined_in=(version.text("defined_in") or entry.text("name") * is_latest).lower(),
        )
        yield table, columns


def _inherited(columns: list[Entry], version: Entry) -> list[Entry]:
    for rule in version.children("columns"):
        included, excluded = ({name.lower() for name in rule.texts(key)} for key in ("include", "exclude"))
        if "include" in rule and not included & {"all", "*"}:
            columns = [column for column in columns if column.text("name").lower() in included]
        columns = [column for column in columns if column.text("name").lower() not in excluded]
    return columns


def _source_tables(source: Entry, owners: Owners, problems: list[str]) -> Iterator[tuple[TableFacts, list[Entry]]]:
    place = (source.text("database", "project", "catalog"), source.text("schema", "dataset", "name"))
    for entry in filter(is_enabled, _named(source, "tables", problems)):
        columns = _named(entry, "columns", problems)
        table = TableFacts(
            Ref("source", dotted(source.text("name"), entry.text("name"))),
            entry.lines,
            "source",
            relation=dotted(*place, entry.text("identifier", "name")),
            description=entry.text("description"),
            owner=owners.of(entry, source),
            columns=column_descriptions(columns),
        )
        yield table, columns
