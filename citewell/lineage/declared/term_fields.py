"""A glossary entry from its labelled fields, whichever format they were written in."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from citewell.lineage.declarations import Lines, MeasureFacts, Ref, TermFacts
from citewell.lineage.declared.dbt_names import dotted, people, ref_of_call
from citewell.lineage.declared.entries import Entry, as_list, distinct, text_of
from citewell.lineage.declared.expressions import columns_in, is_aggregate

_LABELS = {
    "term": "term, business term, glossary term, term name, preferred term, concept, word, phrase",
    "name": "name, business name, display name, metric name, kpi name, kpi, label, title",
    "metric": "metric",
    "acronym": "acronym, abbreviation, abbr, abbrev, short name, short form, initialism",
    "expansion": "stands for, full name, full form, long name, long form, expansion, short for",
    "synonym": "synonym, alias, aliases, aka, a k a, also known as, also called, other name, alternative name",
    "definition": "definition, business definition, meaning, what it means, def, explanation",
    "description": "description, business description, column description, field description, desc, summary",
    "column": "column, field, column name, field name, source column, related column, mapped column, maps to, target",
    "table": "table, table name, source table, related table, model, dbt model, dataset",
    "owner": "owner, steward, data owner, business owner, data steward, owned by",
    "measure": "measure, aggregate, aggregation, expression, sql, formula, calculation",
    "time": "time column, date column, time field, date field, timestamp, time dimension, time",
    "filter": "filter, where, condition",
}
_ROLES = {label: role for role, labels in _LABELS.items() for label in labels.split(", ")}
DEFINING_ROLES = frozenset({"definition", "description", "expansion"})
NAMING_ROLES = ("term", "name", "metric", "acronym", "column", "expansion")  # the first one given names the entry
_NAME_PART = r"[^\W\d][\w$-]*"
_QUOTED_TARGET = re.compile(rf"`({_NAME_PART}(?:\.{_NAME_PART})+)`")
_FILE_ENDING = re.compile(r"(?i)\.(?:sql|py|md|ya?ml|csv|tsv|json|txt|xlsx?|html?|pdf|toml|sh|com|org|io)$")
_BRACKETED = re.compile(r"(.*\S)\s+\(([^()]+)\)")
_SAYS_SYNONYM = re.compile(r"(?i)^(?:also known as|also called|a\.?k\.?a\.?|also|or|formerly)[:,]?\s+")
_PLACEHOLDERS = frozenset({"", "-", "–", "—", "n/a", "none", "null", "tbd", "?"})


def role_of(label: str) -> str:
    """What a column heading, key or label such as `Synonym(s)` or `timeColumn` holds; nothing if unknown."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", label[:80])
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"\(.*?\)", "", spaced).lower()))
    if role := _ROLES.get(words) or _ROLES.get(words.removesuffix("s"), ""):
        return role
    first, *others = re.split(r"/|&| or | and ", label[:80])
    return role_of(first) if others and all(map(role_of, others)) else ""


def synonyms_in(meta: Entry) -> tuple[str, ...]:
    keys = (key for key in meta if key != "alias" and role_of(key) in ("synonym", "acronym"))
    return distinct(name for key in keys for name in _listed([meta[key]]))


def term_of(fields: Iterable[tuple[str, Any]], lines: Lines) -> TermFacts | None:
    """Fields are pairs of a role and a value. Nothing comes of an entry without a name."""
    given: dict[str, list[Any]] = defaultdict(list)
    for role, value in fields:
        if role in ("metric", "measure") and isinstance(value, dict):
            for key, inner in value.items():
                if (inner_role := role_of(key)) in ("measure", "table", "time", "filter", "column"):
                    given[inner_role].append(inner)
        elif value:
            given[role].append(value)
    naming = next((role for role in NAMING_ROLES if _first(given, role)), None)
    if naming is None:
        return None
    name, *synonyms = _names(" ".join(_first(given, naming).replace("`", "").split()))
    definition = _first(given, "definition", "description", "expansion")
    synonyms += _listed([*given["acronym"], *given["synonym"]])
    synonyms += [_first(given, "expansion"), _first(given, "name"), _spelled_out(name, definition)]
    tables = [table for text in _listed(given["table"]) if (table := _table(text))]
    columns = [_under(tables, column) for column in _columns(given["column"])]
    measure = _measure(given, tables, columns)
    if measure:
        columns += [_under([measure.table], column) for column in columns_in(measure.expression)]
    whole_tables = [table.name for table in tables if not any(f".{table.name}." in f".{one}" for one in columns)]
    quoted = [found.lower() for found in _QUOTED_TARGET.findall(definition) if not _FILE_ENDING.search(found)]
    owner = ", ".join(distinct(one for one in map(people, given["owner"]) if one.lower() not in _PLACEHOLDERS))
    targets = distinct([*columns, *whole_tables, *quoted])
    return TermFacts(name, lines, definition, distinct(synonyms, besides=name), targets, owner, measure)


def _first(given: Mapping[str, list[Any]], *roles: str) -> str:
    texts = ("\n".join(map(text_of, as_list(value))).strip() for role in roles for value in given[role])
    return next((text for text in texts if text.strip("-–—?")), "")


def _listed(values: list[Any]) -> list[str]:
    """Items of lists are taken whole; a text is cut where people separate names."""
    items: list[str] = []
    for value in values:
        if isinstance(value, list):
            items += map(text_of, value)
        else:
            items += re.split(r"[,;|\n](?![^()]{0,200}\))| / ", text_of(value).removeprefix("[").removesuffix("]"))
    cleaned = (re.sub(r"^(?:[-*•]|or|and)\s+", "", item.strip()).strip("\"'`“” ") for item in items)
    return [" ".join(item.split()) for item in cleaned if item.lower() not in _PLACEHOLDERS]


def _names(written: str) -> list[str]:
    """Brackets hold another name in `Net revenue (NR)`, but tell two terms apart in `Revenue (net)`."""
    if len(written) > 200 or not (match := _BRACKETED.fullmatch(written)):
        return [written]
    outside, inside = match.groups()
    others = _listed([_SAYS_SYNONYM.sub("", inside)])
    if _SAYS_SYNONYM.match(inside) or any(_shortens(one, outside) or _shortens(outside, one) for one in others):
        return [outside, *others]
    return [written]


def _shortens(short: str, long: str) -> bool:
    letters, remaining = re.findall(r"[^\W_]", short.lower()), iter(long.lower())
    has_capitals = short[1:] != short[1:].lower() or (short[:1].isupper() and len(short) <= 4)
    starts_alike = short[:1].lower() == long[:1].lower()
    return has_capitals and starts_alike and all(letter in remaining for letter in letters)


def _spelled_out(name: str, definition: str) -> str:
    """The words of an acronym whose definition starts by giving them."""
    opening = re.split(r"[.,;:(\n]| [-–—] ", definition[:200], maxsplit=1)[0].strip()
    words = re.findall(r"[^\W_]+", opening.lower())
    main = [word for word in words if word not in ("of", "and", "the", "to", "per", "for", "on", "a")]
    initials = {"".join(word[0] for word in some) for some in (words, main)}
    return opening if len(name) > 1 and name.lower() in initials else ""


def _identifiers(text: str) -> list[str]:
    """The names in one item of a list. Prose such as `ask finance` holds none."""
    names = [dotted(name) for name in re.sub(r"\([^()]*\)|\band\b", " ", text).rstrip(". ").split()]
    valid = [name for name in names if re.fullmatch(rf"{_NAME_PART}(?:\.[\w$-]+)*", name)]
    return valid if len(names) == 1 else [name for name in valid if "." in name or "_" in name]


def _table(text: str) -> Ref | None:
    return ref_of_call(text) or next((Ref("relation", name) for name in _identifiers(text)), None)


def _columns(values: list[Any]) -> list[str]:
    mappings = [Entry(item) for value in values for item in as_list(value) if isinstance(item, dict)]
    pairs = [dotted(one.text("table", "model"), one.text("column", "field", "name")) for one in mappings]
    return [name for text in (*_listed(values), *pairs) for name in _identifiers(text)]


def _under(tables: list[Ref], column: str) -> str:
    return f"{tables[0].name}.{column}" if len(tables) == 1 and "." not in column else column


def _measure(given: Mapping[str, list[Any]], tables: list[Ref], columns: list[str]) -> MeasureFacts | None:
    texts = (text_of(value).strip("`") for role in ("measure", "metric") for value in given[role])
    expression = next((text for text in texts if is_aggregate(text)), "")
    homes = set(tables) or {Ref("relation", column.rpartition(".")[0]) for column in columns if "." in column}
    filters = [text_of(one).strip("`") for value in given["filter"] for one in as_list(value)]
    if not expression or len(homes) != 1 or not all(filters):
        return None
    filters = [one for one in filters if one.lower() not in _PLACEHOLDERS]
    condition = " and ".join(f"({one})" if len(filters) > 1 else one for one in filters)
    time_column = next(iter(_columns(given["time"])), "").rpartition(".")[2]
    return MeasureFacts(homes.pop(), expression, time_column, condition)
