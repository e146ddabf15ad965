"""The value of a Jira field as its screen shows it, without the ids, links and avatars around it."""

import re
from collections.abc import Mapping
from typing import Any

from citewell.core.json_values import at, text_at
from citewell.ingest.formats.atlassian import adf
from citewell.ingest.formats.atlassian.jira_issue import is_internal
from citewell.ingest.formats.atlassian.jira_wiki import wiki_to_markdown

_NAMING_KEYS = ("displayName", "filename", "value", "name", "title", "label", "text")
# Data Center gives a sprint as the Java object prints itself.
_SPRINT = re.compile(r"com\.atlassian\.greenhopper\S*?\[.*?\bname=(.*?)(?:,\w+=|\]$)", re.DOTALL)
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d)[\d:.]*(Z|[+-][\d:]+)?")


def shown(value: Any, people: Mapping[str, str]) -> str:
    """Nothing where the value is only of use to Jira itself."""
    if isinstance(value, list):
        return ", ".join(filter(None, (shown(item, people) for item in value)))
    if adf.is_document(value):
        return adf.to_markdown(value)
    if isinstance(value, dict):
        return _shown_object(value, people)
    text = text_at(value).strip()
    if sprint := _SPRINT.match(text):
        return sprint[1]
    if moment := _TIMESTAMP.fullmatch(text):
        return " ".join(filter(None, moment.groups())).replace("Z", "UTC")
    return "" if is_internal(text) else text


def rich_text(value: Any, people: Mapping[str, str]) -> str:
    """Version 3 of the API gives ADF, and the others wiki markup."""
    return wiki_to_markdown(value, people) if isinstance(value, str) else adf.to_markdown(value)


def person(value: Any, people: Mapping[str, str]) -> str:
    name = shown(value, people)
    return people.get(name or text_at(value, "accountId"), name)


def people_in(value: Any) -> dict[str, str]:
    """Display names by account, for the mentions in wiki markup."""
    people, waiting = {}, [value]
    while waiting:
        part = waiting.pop()
        if name := text_at(part, "displayName"):
            people.update({text_at(part, key): name for key in ("accountId", "name", "key") if text_at(part, key)})
        waiting.extend(part.values() if isinstance(part, dict) else part if isinstance(part, list) else ())
    return people


def _shown_object(value: dict[str, Any], people: Mapping[str, str]) -> str:
    summary = text_at(value, "fields", "summary") or text_at(value, "summary")
    if (key := text_at(value, "key")) and (summary or "fields" in value):  # another issue
        epic_name = text_at(value, "name")
        return f"{key} ({'; '.join(dict.fromkeys(filter(None, (epic_name, summary))))})" if summary else key
    if not (name := next(filter(None, (text_at(value, key) for key in _NAMING_KEYS)), "")):
        return key or shown(at(value, "requestType"), people)
    return " > ".join(filter(None, (name, shown(at(value, "child"), people))))  # a cascading choice
