"""Reads one issue whole, though Jira cuts short each list that it puts into one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.connectors.atlassian.jira.comments import all_comments
from citewell.connectors.atlassian.jira.times import in_utc
from citewell.core.json_values import at, items_at, text_at


@dataclass(frozen=True)
class WholeIssue:
    issue: Any
    comments: Sequence[Any]
    changes: Sequence[Any]
    web_links: Sequence[Any]


async def read_issue(api: JiraApi, id_or_key: str) -> Any:
    """A former key gives the issue under its present one."""
    issue = await api.get("issue/{}", id_or_key, fields="*all,security", expand="names,schema,changelog")
    if not (text_at(issue, "id").isdecimal() and text_at(issue, "key") and at(issue, "fields", "project", "id")):
        raise api.site.unexpected("the issue")
    return in_utc(issue)


async def completed(api: JiraApi, issue: Any) -> WholeIssue:
    issue_id = text_at(issue, "id")
    comments = _if_whole(at(issue, "fields", "comment"), "comments")
    # Data Center tells which comments are internal only when they are asked for by themselves.
    if comments is None or (comments and not api.is_cloud):
        comments = in_utc(await all_comments(api, issue_id))
    changes = _if_whole(at(issue, "changelog"), "histories")
    if changes is None and api.is_cloud:
        changes = in_utc(await api.all_of(api.path("issue/{}/changelog", issue_id)))
    links = await api.if_told(api.get("issue/{}/remotelink", issue_id))  # refused where linking is turned off
    return WholeIssue(issue, comments, changes or items_at(issue, "changelog", "histories"), items_at(links))


async def worklogs_of(api: JiraApi, issue: Any) -> list[Any]:
    if "worklog" not in issue["fields"]:  # time tracking is off
        return []
    logs = _if_whole(issue["fields"]["worklog"], "worklogs")
    return in_utc(await api.all_of(api.path("issue/{}/worklog", issue["id"]), "worklogs")) if logs is None else logs


def _if_whole(page: Any, key: str) -> list[Any] | None:
    rows, total = items_at(page, key), at(page, "total")
    return rows if isinstance(total, int) and total <= len(rows) else None
