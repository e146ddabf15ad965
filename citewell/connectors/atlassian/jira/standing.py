"""The fields of an issue that decide who may read it."""

from collections.abc import Sequence
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.connectors.paging import rows_of
from citewell.core.document import sha256
from citewell.core.json_values import at, text_at

_OF_PEOPLE = {"user", "group"}


async def deciding_fields(api: JiraApi) -> list[str]:
    """With every custom field that holds users or groups, as any of them may be granted a permission."""
    known = await api.if_told(api.get("field"))
    custom = [
        text_at(field, "id")
        for field in ([] if known is None else rows_of(api.site, known))
        if at(field, "custom") and _OF_PEOPLE & {text_at(field, "schema", key) for key in ("type", "items")}
    ]
    return ["project", "security", *["issuerestriction"] * api.is_cloud, "reporter", "assignee", *sorted(custom)]


def values_of(issue: Any, field: str) -> list[Any]:
    """Whether the field takes one or many."""
    value = at(issue, "fields", field)
    return [each for each in (value if isinstance(value, list) else [value]) if each]


def is_restricted(issue: Any) -> bool:
    """What a team-managed project has in place of security levels."""
    restrictions = at(issue, "fields", "issuerestriction", "issuerestrictions")
    return any(restrictions.values()) if isinstance(restrictions, dict) else bool(restrictions)


def standing(issue: Any, fields: Sequence[str]) -> str:
    """Changes when one of these fields does."""
    held = [(field, _id_of(value)) for field in fields for value in values_of(issue, field)]
    return sha256(repr((sorted(pair for pair in held if pair[1]), is_restricted(issue))))[:16]


def _id_of(value: Any) -> str:
    return next(filter(None, (text_at(value, key) for key in ("id", "accountId", "groupId", "key", "name"))), "")
