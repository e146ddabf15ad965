"""Pages as Confluence's REST API returns them, in version 1 or 2."""

from collections.abc import Iterator
from typing import Any

from citewell.core.json_values import at, items_at, text_at
from citewell.ingest.formats.atlassian import adf
from citewell.ingest.formats.atlassian.confluence import storage_tree
from citewell.ingest.formats.atlassian.confluence_html import tidy_macros
from citewell.ingest.formats.atlassian.confluence_page import Page, page_document
from citewell.ingest.formats.atlassian.jira_dates import iso_date
from citewell.ingest.formats.atlassian.jira_issue import authored
from citewell.ingest.formats.json_data import json_text
from citewell.ingest.formats.values import Converted
from citewell.ingest.formats.web.html_tree import Node, parse

# A view also holds the text of included pages, which others may not be allowed to read, so it comes last.
_FORMS = ("storage", "atlas_doc_format", "export_view", "view", "styled_view", "anonymous_export_view")


def holds_pages(value: Any) -> bool:
    found = [page for page, _ in _listed(value)]
    return all(text_at(page, "title") for page in found) and any(map(_form, found))


def documents(value: Any) -> Iterator[Converted]:
    return (page_document(_rest_page(page, base)) for page, base in _listed(value))


def _rest_page(page: Any, base: str) -> Page:
    """`base` is the site's address, which a list of pages states only once."""
    body, notices = _body(page)
    base, path = text_at(page, "_links", "base") or base, text_at(page, "_links", "webui")
    labels = items_at(page, "metadata", "labels", "results") or items_at(page, "labels", "results")
    status = text_at(page, "status")
    comments = at(page, "children", "comment")
    return Page(
        title=text_at(page, "title"),
        body=body,
        key=text_at(page, "id"),
        url=base.rstrip("/") + path if base.startswith(("https://", "http://")) and path.startswith("/") else "",
        updated=iso_date(_date(page)),
        labels=(*(text_at(label, "name") for label in labels), "" if status == "current" else status),
        space=(text_at(page, "space", "key") or _space_key(path), text_at(page, "space", "name")),
        comments=tuple(
            (authored("Comment", text_at(comment, "version", "by", "displayName"), _date(comment)), _body(comment)[0])
            for comment in items_at(comments, "results")
            if _form(comment)
        ),
        notices=tuple(f'on the page "{text_at(page, "title")}", {notice}' for notice in (*notices, *_unread(comments))),
    )


def _unread(comments: Any) -> Iterator[str]:
    if text_at(comments, "_links", "next"):
        yield "the later comments are missing, as Confluence gave only its first page of them"
    if not all(map(_form, items_at(comments, "results"))):
        yield "the text of comments is missing; request it with expand=children.comment.body.storage"


def _listed(value: Any) -> Iterator[tuple[Any, str]]:
    for reply in value if isinstance(value, list) else [value]:
        for page in items_at(reply, "results") if isinstance(at(reply, "results"), list) else [reply]:
            is_search_hit = isinstance(at(page, "content"), dict) and not _form(page)
            yield page["content"] if is_search_hit else page, text_at(reply, "_links", "base")


def _form(page: Any) -> str:
    stated = [form for form in _FORMS if at(page, "body", form, "value") is not None]
    return next((form for form in stated if page["body"][form]["value"]), stated[0] if stated else "")


def _body(page: Any) -> tuple[Node, tuple[str, ...]]:
    form = _form(page)
    text = text_at(page, "body", form, "value")
    if not form:
        return Node("div"), ("the body is missing; request it with body-format=storage or expand=body.storage",)
    if form == "storage":
        return storage_tree(text)
    if form == "atlas_doc_format":
        document = json_text.parsed_or_none(text) if text else at(page, "body", form, "value")
        return (adf.tree(document), ()) if document is not None else (Node("div"), ("the body is not valid JSON",))
    tidy_macros(view := parse(text))
    return view, ()


def _date(page: Any) -> str:
    paths = (("version", "when"), ("version", "createdAt"), ("history", "lastUpdated", "when"))
    return next(filter(None, (text_at(page, *path) for path in paths)), "")


def _space_key(path: str) -> str:
    """Version 2 gives only the space's id, but its key is in the page's address."""
    steps = path.split("/")
    return steps[2] if len(steps) > 3 and steps[1] in ("spaces", "display") else ""
