"""An issue as a document that holds only what every reader of the issue may see."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.connectors.atlassian.jira.comments import is_private, private_files
from citewell.connectors.atlassian.jira.issues import WholeIssue
from citewell.connectors.values import Content
from citewell.core.json_values import at, items_at, text_at
from citewell.core.names import is_web_address
from citewell.ingest.formats.atlassian import jira_json
from citewell.ingest.formats.atlassian.jira_fields import people_in
from citewell.ingest.formats.atlassian.jira_issue import Part, issue_document

# Changes to other fields repeat text that was taken out on purpose, such as a deleted comment.
_HISTORY_OF = {"status", "resolution", "assignee", "priority", "issuetype", "duedate", "sprint", "fix version", "key"}
# Custom fields that differ by who asks or when, or that tell of things with readers of their own.
_LEFT_OUT_TYPES = ("sd-sla-field", "devsummary", "devsummarycf", "gh-lexo-rank", "vp-origin", "sd-approvals")


def issue_content(api: JiraApi, whole: WholeIssue) -> Content:
    issue, key = whole.issue, text_at(whole.issue, "key")
    comments = [comment for comment in whole.comments if not is_private(comment)]
    changes = [{**change, "items": list(_kept_items(change))} for change in whole.changes if isinstance(change, dict)]
    changes.sort(key=lambda change: text_at(change, "id").zfill(20))  # Cloud puts the newest first, but not in pages
    shown = {**issue, "fields": {**_fields(api, whole), "comment": comments}, "changelog": {"histories": changes}}
    read = jira_json.issue(shown, people=people_in([issue, whole.comments, whole.changes]))
    keys = (text_at(item, "fromString") for change in changes for item in change["items"] if _field(item) == "key")
    former = [old for old in dict.fromkeys(keys) if old not in ("", key)]
    url = api.page_of("/browse/{}", key)
    document = issue_document(replace(read, url=url, parts=(*read.parts, _web_links(whole.web_links))))
    # Every passage is searched with its title, so a former key then finds them all.
    title = read.summary + f" (formerly {', '.join(former)})" * bool(former)
    aliases = [alias for old in former for alias in (old, api.page_of("/browse/{}", old))]
    return Content(url, title, document, key, read.updated, aliases=tuple(aliases))


def custom_type(issue: Any, field: str) -> str:
    return text_at(issue, "schema", field, "custom").rpartition(":")[2]


def _fields(api: JiraApi, whole: WholeIssue) -> dict[str, Any]:
    issue = whole.issue
    fields = {
        name: _by_key_only(value)
        for name, value in sorted(issue["fields"].items())
        if name not in ("worklog", "comment") and custom_type(issue, name) not in _LEFT_OUT_TYPES
    }
    attachments = items_at(fields, "attachment")
    hidden = private_files(api, attachments, whole.comments)
    return {**fields, "attachment": [each for each in attachments if text_at(each, "id") not in hidden]}


def _by_key_only(value: Any) -> Any:
    """Another issue has readers of its own, so its summary and status stay out."""
    if isinstance(value, list):
        return [_by_key_only(each) for each in value]
    if not isinstance(value, dict) or value.get("type") == "doc":
        return value
    if "key" in value and value.keys() & {"fields", "summary"}:
        return {"key": value["key"]}
    return {name: _by_key_only(each) for name, each in value.items()}


def _kept_items(change: Any) -> Iterator[Any]:
    return (item for item in items_at(change, "items") if _field(item) in _HISTORY_OF)


def _field(item: Any) -> str:
    return text_at(item, "field").lower()


def _web_links(links: Sequence[Any]) -> Part:
    """Jira shows the title of a page in another application only to those who may open it there."""
    lines = []
    for link in links:
        if is_web_address(address := "".join(text_at(link, "object", "url").split())):
            title = "" if at(link, "application", "type") else text_at(link, "object", "title")
            said = " ".join(f"{text_at(link, 'relationship')} {title}".split())
            lines.append(f"- {said or 'Link'}: {address}")
    return Part("web links", "\n".join(lines))
