"""Pieces of CQL and JQL, in which text stays text."""

import re
from collections.abc import Iterator

from citewell.connectors.keywords import keywords

_SEARCH_SYNTAX = re.compile(r'[-+&|!(){}\[\]^~*?\\:/"]')
_QUOTED_OR_ORDER = re.compile(r'"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'|\b(order\s+by)\b', re.IGNORECASE | re.DOTALL)


def quoted(value: str) -> str:
    """For `=` and `in`. Always quoted, as a key such as IF or ~ana breaks when bare."""
    escaped = " ".join(value.split()).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def own_query(configured: str) -> str:
    """A query from the settings, fit to be joined to others."""
    end = next((match.start() for match in _QUOTED_OR_ORDER.finditer(configured) if match[1]), len(configured))
    return f"({configured[:end].strip()})" if configured[:end].strip() else ""


def text_searches(query: str, field: str = "text") -> Iterator[str]:
    """Conditions to try in turn until there are enough results: all of the query's keywords, then any.

    `~` parses its value a second time, so whatever means something there is dropped rather than escaped.
    """
    terms = [" ".join(_SEARCH_SYNTAX.sub(" ", word).lower().split()) for word in keywords(query)]
    conditions = [f"{field} ~ {quoted(term)}" for term in dict.fromkeys(terms) if term]
    if conditions:
        yield from dict.fromkeys(f"({joiner.join(conditions)})" for joiner in (" AND ", " OR "))
