"""Comments, some of which fewer people may read than their issue."""

from collections.abc import Iterator, Sequence
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.core.json_values import at, items_at, text_at


async def all_comments(api: JiraApi, issue_id: str) -> list[Any]:
    return await api.all_of(api.path("issue/{}/comment", issue_id), "comments", expand="properties")


def is_private(comment: Any) -> bool:
    """For a group or a role, or a service desk's internal note, which Data Center marks with a property."""
    marks = (each for each in items_at(comment, "properties") if at(each, "key") == "sd.public.comment")
    is_internal = any(text_at(mark, "value", "internal") == "true" for mark in marks)
    return bool(at(comment, "visibility")) or at(comment, "jsdPublic") is False or is_internal


def private_files(api: JiraApi, attachments: Sequence[Any], comments: Sequence[Any]) -> set[str]:
    """The ids of the attachments that a private comment may hold, which are as private as it is.

    Cloud's rich text knows a file by an id that no attachment shows, so each file by the comment's author counts.
    """
    found = set()
    for comment in filter(is_private, comments):
        strings = list(_strings(at(comment, "body")))
        has_media = bool({"media", "mediaInline"}.intersection(strings))
        authors = {api.account_id(at(comment, role)) for role in ("author", "updateAuthor")} if has_media else set()
        for attachment in attachments:
            name = text_at(attachment, "filename")
            if api.account_id(at(attachment, "author")) in authors or any(name in text for text in strings):
                found.add(text_at(attachment, "id"))
    return found


def _strings(body: Any) -> Iterator[str]:
    waiting = [body]
    while waiting:
        if isinstance(part := waiting.pop(), str):
            yield part
        waiting.extend(part.values() if isinstance(part, dict) else part if isinstance(part, list) else ())
