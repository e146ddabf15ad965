"""Finds issues for a live call, within the projects and the query of the settings."""

import re
from typing import Any

from citewell.connectors.atlassian.jira.comments import is_private
from citewell.connectors.atlassian.jira.connector import Jira
from citewell.connectors.atlassian.jira.content import issue_content
from citewell.connectors.atlassian.jira.issues import completed, read_issue, worklogs_of
from citewell.connectors.atlassian.jira.scope import Project
from citewell.connectors.atlassian.jira.work import work_items
from citewell.connectors.atlassian.queries import own_query, text_searches
from citewell.connectors.errors import RefusedError
from citewell.connectors.live import Found
from citewell.connectors.values import Item
from citewell.core.counts import counted
from citewell.core.json_values import text_at
from citewell.core.names import literals

ISSUE_KEY = r"^[A-Za-z][A-Za-z0-9_]*-[0-9]+$"
_MOST_KEYS = 3


async def search(jira: Jira, query: str, limit: int) -> Found:
    """The issues that the query names by key, then those with all of its words, then those with any."""
    if not (conditions := list(text_searches(query))):
        return Found(notes=["The query has no word to search Jira for."])
    projects = await _projects(jira)
    if jira.scope.named and not projects:
        return Found(notes=[f"You can browse none of the projects that {jira.api.site.label} is set to search."])
    found: dict[str, Item] = {}
    for key in [name for name in literals(query) if re.fullmatch(ISSUE_KEY, name)][: min(limit, _MOST_KEYS)]:
        if issue := await issue_named(jira, key):
            found[issue["id"]] = Item(
                issue["id"], "", content=issue_content(jira.api, await completed(jira.api, issue))
            )
    notes = []
    for condition in conditions:
        if len(found) > limit:
            break
        for row in await jira.api.first_issues(jira.scope.jql(projects, condition), ["project"], limit + 1):
            if await _is_in_projects(jira, row):
                found.setdefault(text_at(row, "id"), Item(text_at(row, "id"), ""))
    if len(found) > limit:
        notes.append(f"Read the first {counted(limit, 'issue')} that {jira.api.site.label} found; more match.")
    return Found(list(found.values())[:limit], notes)


async def details(jira: Jira, key: str) -> Found:
    api = jira.api
    if (issue := await issue_named(jira, key)) is None:
        return Found(notes=[no_such_issue(jira, key)])
    whole = await completed(api, issue)
    work = work_items(api, issue, await worklogs_of(api, issue))
    notes = [f"{key.upper()} has moved, and is now {issue['key']}."] * (issue["key"] != key.upper())
    if private := sum(map(is_private, whole.comments)):
        notes.append(f"Left out of {issue['key']}: {counted(private, 'restricted comment')}.")
    return Found([Item(issue["id"], "", content=issue_content(api, whole)), *work], notes)


async def issue_named(jira: Jira, key: str) -> Any:
    """None alike for one that is missing, hidden, or outside what the settings name."""
    try:
        issue = await read_issue(jira.api, key.upper())
    except RefusedError as error:
        # Data Center says 403 for a hidden issue, where Cloud says 404.
        if error.status == 404 or (error.status == 403 and not jira.api.is_cloud):
            return None
        raise
    if not await _is_in_projects(jira, issue):
        return None
    if own_query(jira.settings.jql):
        return issue if await jira.api.first_issues(jira.scope.jql([], f"id = {issue['id']}"), ["id"], 1) else None
    return issue


def no_such_issue(jira: Jira, key: str) -> str:
    return f"{jira.api.site.label} has no issue {key.upper()} that you can see, among those that it is set to read."


async def _projects(jira: Jira) -> list[Project]:
    return await jira.once("projects", jira.scope.visible)


async def _is_in_projects(jira: Jira, issue: Any) -> bool:
    key, own_id = (text_at(issue, "fields", "project", name) for name in ("key", "id"))
    if not jira.scope.named or key in jira.scope.named:
        return True
    return any(project.id == own_id for project in await _projects(jira))  # the settings may have its former key
