"""Glossaries in YAML: a list of entries, or terms as keys, at the top or in groups."""

import re
from collections.abc import Iterator
from typing import Any

from citewell.lineage.declarations import Declared, Lines, TermFacts
from citewell.lineage.declared.entries import Entry, problem
from citewell.lineage.declared.glossary_titles import may_name_glossary, surely_names_glossary
from citewell.lineage.declared.term_fields import DEFINING_ROLES, role_of, term_of
from citewell.lineage.declared.yaml_text import load_entries

_TOP_KEY = re.compile(r"""(?m)^["']?(\w[\w -]{0,60})["']?:[ \t]*(?:[#\[{].*)?$""")
_TERM_KEY = re.compile(r"""(?im)^[ -]*(?:\{ *)?["']?(?:term|acronym|abbreviation)["']? *:""")
_DEFINITION_KEY = re.compile(r"""(?i)\b(?:definition|meaning)["']? *:""")
_DESCRIPTION_KEY = re.compile(r"""(?i)\bdescription["']? *:""")
_SCHEMA_KEY = re.compile(
    r"""(?m)^\s*["']?(?:\$ref|\$schema|properties|swagger|openapi|apiVersion|steps?|script)["']?:"""
)
_WORDS_AS_VALUE = re.compile(r"(?m)^\s*(?:- )?[^\s#][^:\n]{0,80}: +(?:[>|]|[^\s#]+ +[^\s#])")
_ABOUT_A_GROUP = frozenset({"version", "title", "name", "category", "description", "owner", "owners", "updated", "url"})
_NAMING = frozenset({"term", "name", "acronym"})


def looks_like_yaml_glossary(stem: str, text: str) -> bool:
    if surely_names_glossary(stem):
        return True
    keys = [key for key in _TOP_KEY.findall(text) if may_name_glossary(key)]
    is_defined = bool(_DEFINITION_KEY.search(text))
    if not (keys or may_name_glossary(stem) or (is_defined and _TERM_KEY.search(text))) or _SCHEMA_KEY.search(text):
        return False
    if is_defined or any(map(surely_names_glossary, keys)):
        return True
    if "definitions" in keys and not may_name_glossary(stem):  # also where CI files and schemas keep shared parts
        return bool(_DESCRIPTION_KEY.search(text) and _TERM_KEY.search(text))
    return bool(_DESCRIPTION_KEY.search(text) or _WORDS_AS_VALUE.search(text))


def read_yaml_glossary(text: str) -> Declared:
    problems: list[str] = []
    documents = load_entries(text, _is_section, problems)
    terms = tuple(term for document in documents for term in _terms(document, (1, 1), problems, is_top=True))
    return Declared(terms=terms, problems=tuple(problems))


def _is_section(key: str) -> bool:
    return may_name_glossary(key) or key.lower() in ("entries", "items", "metrics", "categories", "groups", "nodes")


def _sections(entry: Entry) -> list[str]:
    """The keys that hold further terms. A term's own `acronyms` or `related terms` are only names."""
    return [key for key, value in entry.items() if _is_section(key) and _holds_entries(value)]


def _holds_entries(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict) for item in value))


def _terms(value: Any, lines: Lines, problems: list[str], is_top: bool = False) -> Iterator[TermFacts]:
    if isinstance(value, Entry):
        yield from _mapping_terms(value, problems, is_top)
    for item in value if isinstance(value, list) else ():
        if not isinstance(item, Entry):
            problems.append(problem(lines[0], "an item of this list has no definition; write it as 'term: text'"))
        elif not _sections(item) and _is_flat(item) and _roles(item) and (len(item) > 1 or _is_lone_field(item)):
            yield from _term(item, None, item.lines, problems)
        else:
            yield from _mapping_terms(item, problems, is_top=False)


def _mapping_terms(mapping: Entry, problems: list[str], is_top: bool) -> Iterator[TermFacts]:
    if sections := _sections(mapping):
        for key, value in mapping.items():
            if key in sections:
                yield from _terms(value, mapping.lines_of(key), problems)
            elif _defines(value):
                yield from _keyed(key, mapping, problems)
    elif _roles(mapping) & _NAMING and _roles(mapping) & DEFINING_ROLES and _is_flat(mapping):
        yield from _term(mapping, None, mapping.lines, problems)
    else:
        has_entries = any(map(_holds_entries, mapping.values()))
        for key, value in mapping.items():
            is_about_group = key in _ABOUT_A_GROUP and (has_entries or (is_top and key == "version"))
            if not is_about_group or _defines(value):
                yield from _keyed(key, mapping, problems)


def _is_lone_field(item: Entry) -> bool:
    """`- term: Dock` lacks its definition, while `- Owner: who answers for it` is whole."""
    return all(key in ("term", "name", "definition", "description") and not _defines(item[key]) for key in item)


def _keyed(key: str, parent: Entry, problems: list[str]) -> Iterator[TermFacts]:
    value, lines = parent[key], parent.lines_of(key)
    if isinstance(value, Entry) and not _sections(value) and _is_flat(value) and _has_fields(value):
        yield from _term(value, key, lines, problems)
    elif _holds_entries(value):
        yield from _terms(value, lines, problems)
    else:
        yield from _term(Entry({"definition": value}), key, lines, problems)


def _roles(entry: Entry) -> set[str]:
    return set(map(role_of, entry)) - {""}


def _defines(value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    return any(isinstance(item, Entry) and _roles(item) & DEFINING_ROLES for item in items)


def _is_flat(entry: Entry) -> bool:
    """Not a group of entries, which may have a name and a description of its own."""
    return not any(_defines(value) for key, value in entry.items() if role_of(key) not in ("column", "metric", "table"))


def _has_fields(entry: Entry) -> bool:
    """In a group of terms, one may happen to be called `Owner` or `KPI`."""
    roles = _roles(entry) - {"term", "name", "metric"}
    return bool(roles & DEFINING_ROLES) or 2 * len(roles) >= len(entry)


def _term(entry: Entry, key: str | None, lines: Lines, problems: list[str]) -> Iterator[TermFacts]:
    fields = [(role_of(label), value) for label, value in entry.items()]
    if key is not None:
        fields.append(("synonym", [key]) if _roles(entry) & {"term", "name"} else ("term", key))
    elif not _roles(entry) & _NAMING and not next(iter(entry.values())):
        fields.append(("term", next(iter(entry))))  # `- Churn:` with its fields beside it rather than beneath
    if term := term_of(fields, lines):
        yield term
    else:
        problems.append(problem(lines[0], "this entry names no term; add 'term:'"))
