"""The JSON that Jira imports from other trackers, put into the shape of its REST API."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from citewell.core.json_values import at, items_at, text_at
from citewell.ingest.formats.atlassian.jira_issue import Issue
from citewell.ingest.formats.atlassian.jira_json import issue

_REST_NAMES = {
    "issueType": "issuetype",
    "resolutionDate": "resolutiondate",
    "affectedVersions": "versions",
    "fixedVersions": "fixVersions",
    "attachments": "attachment",
    "comments": "comment",
}
_READ_APART = ("key", "externalId", "history", "customFieldValues", "worklogs")


def issues_in(value: Any) -> Iterator[Issue] | None:
    """None for any other JSON."""
    listed = [(raw, project) for project in items_at(value, "projects") for raw in items_at(project, "issues")]
    if not listed or not all(text_at(raw, "summary") and text_at(project, "key") for raw, project in listed):
        return None
    people = {text_at(user, "name"): name for user in items_at(value, "users") if (name := text_at(user, "fullname"))}
    links = _links(value, {text_at(raw, "externalId"): _key(raw) for raw, _ in listed})
    return (issue(_as_rest(raw, project, links[_key(raw)], people), None, people) for raw, project in listed)


def _key(raw: Any) -> str:
    """Jira gives an issue its key on import, if it has none."""
    return text_at(raw, "key") or text_at(raw, "externalId")


def _links(value: Any, keys: dict[str, str]) -> dict[str, list[Any]]:
    links = defaultdict(list)
    for link in items_at(value, "links"):
        source, target = (keys.get(text_at(link, end), text_at(link, end)) for end in ("sourceId", "destinationId"))
        name = text_at(link, "name")
        outward, inward = ("parent", "subtask") if name == "sub-task-link" else (f"{name} link to", f"{name} link from")
        if source and target:
            links[source].append({"type": {"outward": outward}, "outwardIssue": {"key": target}})
            links[target].append({"type": {"inward": inward}, "inwardIssue": {"key": source}})
    return links


def _as_rest(raw: dict[str, Any], project: Any, links: list[Any], people: dict[str, str]) -> dict[str, Any]:
    fields = {_REST_NAMES.get(name, name): value for name, value in raw.items() if name not in _READ_APART}
    for role in fields.keys() & {"watchers", "voters"}:
        fields[role] = [people.get(text_at(account), account) for account in items_at(fields, role)]
    custom = {f"customfield_{number}": field for number, field in enumerate(items_at(raw, "customFieldValues"))}
    fields |= {field_id: at(field, "value") for field_id, field in custom.items()}
    work = [{**log, "started": log.get("startDate")} for log in items_at(raw, "worklogs") if isinstance(log, dict)]
    own_project = {"key": text_at(project, "key"), "name": text_at(project, "name")}
    return {
        "key": _key(raw),
        "fields": {**fields, "project": own_project, "issuelinks": links, "worklog": {"worklogs": work}},
        "names": {field_id: text_at(field, "fieldName") for field_id, field in custom.items()},
        "changelog": {"histories": items_at(raw, "history")},
    }
