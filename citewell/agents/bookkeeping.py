"""A record's bookkeeping fields are quoted with its title, so they match every question about it."""

import re

from citewell.core.evidence import Evidence
from citewell.core.words import stems

_WHEN = "when|date|long ago"
_ASKS_FOR = {
    "status": r"(?:status|state|open|closed|done|resolved|fixed|finished|completed?)\b",
    "assignee": "who|assign|own",
    "updated": rf"(?:{_WHEN}|updated)\b",
    "created": rf"(?:{_WHEN}|created)\b",
}
_ASKS_OF_AN_ISSUE = {
    **_ASKS_FOR,
    "key": r"(?:key|ticket|issue|bug)s?\b",
    "type": "type|kind",
    "project": "project",
    "priority": "priorit|urgen|sever|important",
    "resolution": f"resolution|{_ASKS_FOR['status']}",
    "resolved": rf"(?:{_WHEN})\b",
    "reporter": "who|reporter",
    "creator": "who|creator",
}
_FIELDS_OF_AN_ISSUE = re.compile(r"([^\s,]+), fields(?:,|$)")


def is_unasked_field(evidence: Evidence, text: str, question: str) -> bool:
    """`text` is an excerpt as it would be quoted."""
    issue = _FIELDS_OF_AN_ISSUE.match(evidence.locator)
    if issue and "\n" in text:  # the whole list answers only a question about the issue itself
        return issue[1].casefold() not in question.casefold()
    field = re.fullmatch(rf"(?:{re.escape(evidence.context)} - |- )?(\w+): (.*)", text)
    if not field:
        return False
    name, value, patterns = field[1], field[2], _ASKS_FOR
    if issue:
        name, patterns = name.lower(), _ASKS_OF_AN_ISSUE
        if name == "summary":
            return stems(value) <= stems(question)
    is_named = bool(stems(value) & stems(question) - stems(evidence.context))  # as in "Is it blocked?"
    return name in patterns and not is_named and not re.search(rf"\b(?:{patterns[name]})", question, re.IGNORECASE)
