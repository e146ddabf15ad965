"""Tells which files declare something, and reads them."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal

from citewell.core.errors import one_line
from citewell.lineage.declarations import Declared
from citewell.lineage.declared.artifacts import artifact_kind, read_catalog, read_manifest
from citewell.lineage.declared.catalog_entries import looks_like_entry, read_entry
from citewell.lineage.declared.docs_blocks import looks_like_docs, read_docs
from citewell.lineage.declared.entries import problem
from citewell.lineage.declared.glossary_markdown import looks_like_markdown_glossary, read_markdown_glossary
from citewell.lineage.declared.glossary_table import looks_like_csv_glossary, read_csv_glossary
from citewell.lineage.declared.glossary_yaml import looks_like_yaml_glossary, read_yaml_glossary
from citewell.lineage.declared.openlineage import looks_like_events, read_events
from citewell.lineage.declared.properties import looks_like_properties, read_properties
from citewell.lineage.paths import JSON_ENDINGS, YAML_ENDINGS, is_catalog_entry

Kind = Literal["properties", "docs", "glossary", "manifest", "catalog", "openlineage", "entry"]

_MARKDOWN = (".md", ".markdown")
_TABLES = (".csv", ".tsv")
_MAX_PROBLEMS = 50
_READERS = {
    "properties": read_properties,
    "docs": read_docs,
    "manifest": read_manifest,
    "catalog": read_catalog,
    "openlineage": read_events,
    "entry": read_entry,
}


def kind_of(path: str, text: str) -> Kind | None:
    """Goes by patterns rather than by parsing, so that it is quick and a broken file keeps its kind."""
    if is_catalog_entry(path) and looks_like_entry(text):
        return "entry"
    stem, ending = _name_parts(path)
    if ending in JSON_ENDINGS:
        return artifact_kind(stem, text) or ("openlineage" if looks_like_events(text) else None)
    text = _with_plain_spaces(text)
    if ending in YAML_ENDINGS and stem.lower() != "dbt_project":
        if looks_like_properties(text):
            return "properties"
        return "glossary" if looks_like_yaml_glossary(stem, text) else None
    if ending in _MARKDOWN:
        if looks_like_docs(text):
            return "docs"
        return "glossary" if looks_like_markdown_glossary(stem, text) else None
    return "glossary" if ending in _TABLES and looks_like_csv_glossary(stem, text) else None


def read_declared(kind: Kind, path: str, text: str) -> Declared:
    """Never raises: what cannot be read is named in `problems`, and the rest is kept."""
    if kind in ("glossary", "properties"):
        text = _with_plain_spaces(text)
    try:
        declared = _read_glossary(path, text) if kind == "glossary" else _READERS[kind](text)
    except Exception as error:  # one odd file must not end an ingest
        cause = f"the file could not be read as {kind} ({type(error).__name__}: {one_line(error, 120)}); check its form"
        return Declared(problems=(problem(1, cause),))
    problems = tuple(dict.fromkeys(declared.problems))
    if len(problems) > _MAX_PROBLEMS:
        last = f"{problems[_MAX_PROBLEMS - 1]} (and {len(problems) - _MAX_PROBLEMS} more problems)"
        problems = (*problems[: _MAX_PROBLEMS - 1], last)
    return replace(declared, problems=problems)


def _read_glossary(path: str, text: str) -> Declared:
    stem, ending = _name_parts(path)
    if ending in _MARKDOWN:
        declared = read_markdown_glossary(stem, text)
    else:
        declared = read_yaml_glossary(text) if ending in YAML_ENDINGS else read_csv_glossary(text)
    if declared.terms or declared.problems:
        return declared
    return Declared(problems=(problem(1, "no terms were found in this glossary; give each a name and a definition"),))


def _with_plain_spaces(text: str) -> str:
    """Text copied from a web page has no-break spaces where YAML and Markdown need plain ones."""
    return text.replace("\xa0", " ")


def _name_parts(path: str) -> tuple[str, str]:
    name = PurePosixPath(path.replace("\\", "/"))
    if name.suffix.lower() == ".gz":
        name = PurePosixPath(name.stem)
    return name.stem, name.suffix.lower()
