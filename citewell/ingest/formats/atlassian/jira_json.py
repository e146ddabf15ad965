"""Issues as Jira's REST API returns them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from citewell.core.json_values import at, items_at, text_at
from citewell.ingest.formats.atlassian import adf
from citewell.ingest.formats.atlassian.jira_dates import iso_date, shown_date
from citewell.ingest.formats.atlassian.jira_fields import people_in, person, rich_text, shown
from citewell.ingest.formats.atlassian.jira_issue import UNASSIGNED, Issue, Part, authored, is_internal

_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]*-\d+")
_SITE = re.compile(r"(https?://(?!api\.atlassian\.com[:/])[^\s?#@]+?)/rest/(?:api|agile)/")
_COMMENTED_ISSUE = re.compile(rf"/rest/api/\w+/issue/({_KEY.pattern})/comment")
_PAGING = {"startAt", "maxResults", "total", "self", "isLast", "expand"}
# In the order in which they are listed.
_LABELS = {
    "issuetype": "Type",
    "status": "Status",
    "priority": "Priority",
    "resolution": "Resolution",
    "assignee": "Assignee",
    "reporter": "Reporter",
    "creator": "Creator",
    "created": "Created",
    "updated": "Updated",
    "resolutiondate": "Resolved",
    "duedate": "Due",
    "project": "Project",
    "components": "Components",
    "labels": "Labels",
    "versions": "Affects versions",
    "fixVersions": "Fix versions",
    "sprint": "Sprint",
    "closedSprints": "Closed sprints",
    "epic": "Epic",
    "parent": "Parent",
    "subtasks": "Subtasks",
    "attachment": "Attachments",
    "security": "Security level",
    "environment": "Environment",
}
_TIMES = {
    "Original estimate": ("originalEstimate", "timeoriginalestimate"),
    "Remaining estimate": ("remainingEstimate", "timeestimate"),
    "Time spent": ("timeSpent", "timespent"),
}
# Read on their own, or counters and copies that Jira keeps for itself.
_NOT_LISTED = re.compile(
    r"summary|description|comment|worklog|issuelinks|lastViewed|workratio|watches|votes|progress|issuerestriction"
    r"|statusCategory|statuscategorychangedate|aggregate\w+|time(?:tracking|spent|estimate|originalestimate)"
)


def issues_in(value: Any) -> Iterator[Issue] | None:
    """One issue, a search or sprint result, a list of either, or a page of comments. None for any other JSON."""
    if _is_comment_page(value):
        return iter([_commented_issue(value)])
    replies = value if isinstance(value, list) else [value]
    listed = [(raw, reply) for reply in replies for raw in _listed_in(reply)]
    if not listed or not all(_is_issue(raw) for raw, _ in listed):
        return None
    people = people_in(value)
    return (issue(raw, at(reply, "names"), people) for raw, reply in listed)


def issue(raw: Any, names: Mapping[str, str] | None = None, people: Mapping[str, str] | None = None) -> Issue:
    """`names` gives the names of custom fields by id, and `people` display names by account."""
    people = people_in(raw) if people is None else people
    key, fields = text_at(raw, "key"), at(raw, "fields") or {}
    facts, parts = [], [Part("description", rich_text(fields.get("description"), people))]
    for field in (*_LABELS, *(field for field in fields if field not in _LABELS and not _NOT_LISTED.fullmatch(field))):
        value = fields.get(field)
        if field == "assignee" and field in fields and not value:
            value = UNASSIGNED
        label = _LABELS.get(field) or text_at(names, field) or text_at(raw, "names", field) or field
        if not (
            text := person(value, people) if field in ("assignee", "reporter", "creator") else shown(value, people)
        ):
            continue
        if "\n" in text:
            parts.append(
                Part(label, rich_text(value, people) if isinstance(value, str) or adf.is_document(value) else text)
            )
        else:
            facts.append((label, text))
    facts += [(label, _duration(fields, *keys)) for label, keys in _TIMES.items()]
    facts += [_link(link, people) for link in items_at(fields, "issuelinks")]
    comments, notices = _comments(fields.get("comment"), key, people)
    work = [_authored_part("work logged", log, "comment", people) for log in items_at(fields, "worklog", "worklogs")]
    notices += _shortfall(key, len(work), fields.get("worklog"), "work logs")
    changes = items_at(raw, "changelog", "histories") or items_at(raw, "changelog", "values")
    notices += _shortfall(key, len(changes), at(raw, "changelog"), "changelog entries")
    components = (shown(component, people) for component in items_at(fields, "components"))
    return Issue(
        key=key,
        summary=text_at(fields, "summary"),
        fields=tuple(facts),
        parts=(*parts, *comments, *work, Part("changelog", "\n".join(_changelog(changes, people)))),
        updated=iso_date(text_at(fields, "updated") or text_at(fields, "created")),
        labels=tuple(map(text_at, items_at(fields, "labels"))),
        categories=(*components, shown(fields.get("issuetype"), people)),
        projects=(text_at(fields, "project", "key") or key.rpartition("-")[0], text_at(fields, "project", "name")),
        url=_browse_address(text_at(raw, "self"), key),
        notices=notices,
    )


def _listed_in(reply: Any) -> list[Any]:
    return items_at(reply, "issues") if isinstance(at(reply, "issues"), list) else [reply]


def _is_issue(raw: Any) -> bool:
    """Other systems have records with a key and fields too, and would lose what Jira does not have."""
    fields = at(raw, "fields")
    if not isinstance(fields, dict) or not _KEY.fullmatch(text_at(raw, "key")):
        return False
    return "/rest/" in text_at(raw, "self") or bool(fields.keys() & {"summary", "issuetype", "description", "comment"})


def _is_comment_page(value: Any) -> bool:
    comments = items_at(value, "comments")
    if not comments or not value.keys() <= {"comments", *_PAGING} or any(at(one, "body") is None for one in comments):
        return False
    return "maxResults" in value or "startAt" in value or "/rest/api/" in text_at(comments[0], "self")


def _commented_issue(page: Any) -> Issue:
    """Its links name the issue by key or, more often, only by id."""
    link = text_at(page, "self") or text_at(page["comments"][0], "self")
    key = match[1] if (match := _COMMENTED_ISSUE.search(link)) else ""
    parts, notices = _comments(page, key, people_in(page))
    dates = (iso_date(text_at(comment, "updated") or text_at(comment, "created")) for comment in page["comments"])
    updated = max(filter(None, dates), default=None)
    return Issue(key, parts=parts, updated=updated, url=_browse_address(link, key), notices=notices)


def _browse_address(own_link: str, key: str) -> str:
    site = _SITE.match(own_link)
    return f"{site[1]}/browse/{key}" if site and key else ""


def _duration(fields: Any, in_words: str, in_seconds: str) -> str:
    seconds = text_at(fields, in_seconds)
    return text_at(fields, "timetracking", in_words) or (seconds and f"{seconds} seconds")


def _link(link: Any, people: Mapping[str, str]) -> tuple[str, str]:
    side = "outward" if at(link, "outwardIssue") else "inward"
    relation = text_at(link, "type", side) or text_at(link, "type", "name") or "linked to"
    return relation[:1].upper() + relation[1:], shown(at(link, f"{side}Issue"), people)


def _comments(page: Any, key: str, people: Mapping[str, str]) -> tuple[tuple[Part, ...], tuple[str, ...]]:
    comments = page if isinstance(page, list) else items_at(page, "comments")
    parts = tuple(_authored_part("comment", comment, "body", people) for comment in comments)
    return parts, _shortfall(key, len(comments), page, "comments")


def _shortfall(key: str, count: int, page: Any, nouns: str) -> tuple[str, ...]:
    total = text_at(page, "total")
    is_short = total.isdecimal() and len(total) < 10 and int(total) > count
    return (f"it holds only {count} of the {total} {nouns} of {key or 'its issue'}",) if is_short else ()


def _authored_part(kind: str, entry: Any, body: str, people: Mapping[str, str]) -> Part:
    if at(entry, "visibility") or at(entry, "jsdPublic") is False:
        kind = f"internal {kind}"
    name = authored(kind, person(at(entry, "author"), people), text_at(entry, "started") or text_at(entry, "created"))
    return Part(name, "\n\n".join(filter(None, (text_at(entry, "timeSpent"), rich_text(at(entry, body), people)))))


def _changelog(histories: list[Any], people: Mapping[str, str]) -> Iterator[str]:
    for history in sorted(histories, key=lambda history: text_at(history, "created")):
        day, author = shown_date(text_at(history, "created")), person(at(history, "author"), people) or "Someone"
        for item in items_at(history, "items"):
            field = text_at(item, "field")
            before, after = (" ".join(text_at(item, key).split()) for key in ("fromString", "toString"))
            if field in ("Rank", "WorklogId") or is_internal(after) or not (before or after):
                continue
            if before and after:
                change = f'changed {field} from "{before}" to "{after}"'
            else:
                change = f'set {field} to "{after}"' if after else f'removed "{before}" from {field}'
            yield f"- {author} {change}{f' on {day}' if day else ''}."
