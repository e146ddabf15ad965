"""JSON files: what Jira and Confluence export, as their pages show it, and any other with every key and value."""

from collections.abc import Iterator
from itertools import chain, islice

from citewell.ingest.formats.atlassian import adf, confluence_rest, jira_import, jira_json
from citewell.ingest.formats.atlassian.jira_issue import issue_document, with_distinct_keys
from citewell.ingest.formats.charsets import plain_text
from citewell.ingest.formats.json_data import json_markdown, json_text
from citewell.ingest.formats.values import Converted, Original, UnreadableError
from citewell.ingest.formats.web.html_page import composed


def convert(original: Original) -> Iterator[Converted]:
    text = plain_text(original.data)
    if not text.strip():
        raise UnreadableError("it is empty; download or save it again")
    documents = _documents(json_text.parse(text))
    first = list(islice(documents, 2))
    for document in with_distinct_keys(chain(first, documents)) if len(first) > 1 else first:
        yield document
        original.note_progress()


def _documents(parsed: json_text.Parsed) -> Iterator[Converted]:
    value = parsed.values[0] if len(parsed.values) == 1 else list(parsed.values)
    if adf.is_document(value):
        page = adf.tree(value)
        heading = page.find("h1")
        yield composed(page).finish(title=" ".join(heading.text.split()) if heading else "")
    elif issues := jira_json.issues_in(value) or jira_import.issues_in(value):
        yield from map(issue_document, issues)
    elif confluence_rest.holds_pages(value):
        yield from confluence_rest.documents(value)
    else:
        yield json_markdown.document(parsed)
