"""Web pages."""

from citewell.ingest.formats.html_markdown import markdown_of
from citewell.ingest.formats.html_tree import parse
from citewell.ingest.formats.html_visibility import drop_unseen


def to_markdown(html: str) -> str:
    page = parse(html)
    drop_unseen(page)
    return markdown_of(page)
