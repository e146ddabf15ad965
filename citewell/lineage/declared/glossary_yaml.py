"""Glossaries in YAML: a list of entries, or terms as keys, at the top or in groups."""

import re
from collections.abc import Iterator
from typing import Any

from citewell.lineage.declarations import Declared, Lines, TermFacts
from citewell.lineage.declared.entries import Entry, problem
from citewell.lineage.declared.glossary_titles import may_name_glossary, surely_names_glossary
from citewell.lineage.declared.term_fields import role_of, term_of
from citewell.lineage.declared.yaml_text import load_entries

_TOP_KEY = re.compile(r"""(?m)^["']?(\w[\w -]{0,60})["']?:[ \t]*(?:[#\[{].*)?$""")
_TERM_KEY = re.compile(r"""(?im)^[ -]*(?:\{ *)?["']?(?:term|acronym|abbreviation)["']? *:""")
_DEFINITION_KEY = re.compile(r"""(?i)\b(?:definition|meaning)["']? *:""")
_DESCRIPTION_KEY = re.compile(r"""(?i)\bdescription["']? *:""")
_SCHEMA_KEY = re.compile(
    r"""(?m)^\s*["']?(?:\$ref|\$schema|properties|swagger|openapi|apiVersion|steps?|script)["']?:"""
)
_WORDS_AS_VALUE = re.compile(r"(?m)^\s*(?:- )?[^\s#][^:\n]{0,80}: +(?:[>|]|[^\s#]+ +[^\s#])")
_ABOUT_THE_FILE = frozenset({"version", "title", "name", "description", "owner", "owners", "updated", "url", "source"})
_NAMING = frozenset({"term", "name", "acronym"})
_DEFINING = frozenset({"definition", "description", "expansion"})


def looks_like_yaml_glossary(stem: str, text: str) -> bool:
    if surely_names_glossary(stem):
        return True
    keys = [key for key in _TOP_KEY.findall(text) if may_name_glossary(key)]
    is_defined = bool(_DEFINITION_KEY.search(text))
    if not (keys or may_name_glossary(stem) or (is_defined and _TERM_KEY.search(text))) or _SCHEMA_KEY.search(text):
        return False
    if is_defined or any(map(surely_names_glossary, keys)):
        return True
    if any(key.lower() == "definitions" for key in keys) and re.search(r": +&\w", text):
        return False  # where CI files keep their anchors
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
    if isinstance(value, list):
        for item in value:
            if isinstance(item, Entry) and not _sections(item) and len(item) > 1 and _roles(item):
                yield from _term(item, None, item.lines, problems)
            elif isinstance(item, Entry):
                yield from _terms(item, lines, problems)
            elif item:
                problems.append(problem(lines[0], "an item of this list has no definition; write it as 'term: text'"))
    elif isinstance(value, Entry):
        if sections := _sections(value):
            for key in value if is_top else sections:
                if key in sections or (_holds_entries(value[key]) and _defines(value[key])):
                    yield from (
                        _keyed(key, value, problems)
                        if key not in sections
                        else _terms(value[key], value.lines_of(key), problems)
                    )
        elif _roles(value) & _NAMING and _roles(value) & _DEFINING and _is_flat(value):
            yield from _term(value, None, value.lines, problems)
        else:
            has_entries = any(map(_holds_entries, value.values()))
            for key in value:
                is_about_file = is_top and key in _ABOUT_THE_FILE and (has_entries or key == "version")
                if not is_about_file or _defines(value[key]):
                    yield from _keyed(key, value, problems)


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
    return any(isinstance(item, Entry) and _roles(item) & _DEFINING for item in items)


def _is_flat(entry: Entry) -> bool:
    """Not a group of entries, which may have a name and a description of its own."""
    return not any(_defines(value) for key, value in entry.items() if role_of(key) not in ("column", "metric", "table"))


def _has_fields(entry: Entry) -> bool:
    """Among many terms, one may happen to be called `Owner` or `KPI`."""
    return bool(_roles(entry) & _DEFINING) or 2 * len(
        _roles(entry) - _NAMING - {"metric"} | _roles(entry) & {"acronym"}
    ) >= len(entry)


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
