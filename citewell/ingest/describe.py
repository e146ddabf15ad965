"""A document's date, tags and names, from its own metadata and text."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from citewell.core.document import OUTDATED
from citewell.core.names import TICKET_KEY, graph_names

_DATE_KEYS = ("updated", "updated_at", "last_updated", "modified", "date", "created", "created_at")
_DATE_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_RETIRED = r"outdated|out of date|superseded|deprecated|obsolete|archived|no longer (?:valid|current|maintained)"
_SAYS_RETIRED = re.compile(
    rf"^[\W_]*(?:(?:note|warning|status)\W+)?(?:{_RETIRED})(?:[\W_]*$|[*_]*[.:!,]|\s+(?:by|on|in|since|as of)\b)"
    rf"|\bthis (?:page|document|doc|guide) (?:is|was|has been) (?:now )?(?:{_RETIRED})"
    rf"|[(\[](?:old|{_RETIRED})[)\]]\s*$",
    re.IGNORECASE | re.MULTILINE,
)
_MOST_MENTIONS = 300


def date_of(metadata: Mapping[str, Any], otherwise: str | None = None) -> str | None:
    """The stated date. None if it is ambiguous, like 09/03/2026: no date is better than a wrong one."""
    stated = next((str(metadata[key]).strip() for key in _DATE_KEYS if metadata.get(key)), None)
    if stated is None:
        return otherwise
    for form in _DATE_FORMS:
        with suppress(ValueError):
            return datetime.strptime(stated[:10] if form.startswith("%Y") else stated, form).date().isoformat()
    return None


def facets(metadata: Mapping[str, Any], title: str, opening: str) -> dict[str, Any]:
    """Tags, categories and projects. A page that opens by saying it is replaced is tagged so."""
    found = {key: _strings(metadata.get(key)) for key in ("tags", "categories", "projects")}
    notices = (title, opening[:600], *_strings(metadata.get("status")), *found["tags"])
    if any(map(_SAYS_RETIRED.search, notices)):
        found["tags"] = tuple(dict.fromkeys((*found["tags"], OUTDATED)))
    return found


def keys_in(*labels: str) -> set[str]:
    """Ticket keys that open an id, a title or a file name."""
    return {match[0].casefold() for label in labels if (match := TICKET_KEY.match(label.lstrip("[")))}


def mentions(text: str, origin: str) -> frozenset[str]:
    return frozenset(graph_names(text, origin)[:_MOST_MENTIONS])


def _strings(value: Any) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    return tuple(dict.fromkeys(item.strip() for item in items if isinstance(item, str) and item.strip()))
