"""Web pages, among them those that Confluence exports."""

from collections.abc import Iterator

from citewell.core.counts import counted
from citewell.ingest.formats.atlassian import confluence, confluence_html
from citewell.ingest.formats.atlassian.jira_dates import iso_date
from citewell.ingest.formats.charsets import markup_text
from citewell.ingest.formats.values import Converted, Original
from citewell.ingest.formats.web.html_markdown import line_of, markdown_of
from citewell.ingest.formats.web.html_page import composed
from citewell.ingest.formats.web.html_tree import Node, parse
from citewell.ingest.formats.web.html_visibility import drop_unseen

_TEMPLATE_TITLES = frozenset({"untitled", "untitled document", "untitled page", "document", "title", "new page 1"})
_DATE_NAMES = ("article:modified_time", "dcterms.modified", "last-modified", "changed", "date", "dc.date")


def to_markdown(html: str) -> str:
    page = parse(html)
    confluence_html.tidy_macros(page)
    drop_unseen(page)
    return markdown_of(page)


def convert(original: Original) -> Iterator[Converted]:
    yield document(markup_text(original.data))


def document(markup: str) -> Converted:
    """From HTML or from Confluence's storage format."""
    page, notices = confluence.storage_tree(markup) if confluence.has_storage_tags(markup) else (parse(markup), ())
    if confluence_html.is_export(page):
        return confluence_html.exported_page(page)
    title, updated, has_scripts = _title(page), _updated(page), page.find("script") is not None
    if frames := sum(1 for _ in page.descendants("iframe", "frame")):
        notices += (f"the content of {counted(frames, 'frame')} is not in the file, and was not read",)
    if markup.rfind("<") > markup.rfind(">") or markup.rfind("<!--") > markup.rfind("-->"):
        notices += ("it ends within a tag or comment, so it may be cut short; save it again",)
    confluence_html.tidy_macros(page)
    drop_unseen(page)
    if has_scripts and not page.text.strip():
        notices += ("its text is drawn by scripts, which are not run; save it from a browser as a PDF",)
    if not title and (heading := page.find("h1")):
        title = " ".join(heading.text.split()) or line_of(heading)
    return composed(page).finish(title=title, updated=updated, notices=notices)


def _title(page: Node) -> str:
    of_drawings = {title for drawing in page.descendants("svg") for title in drawing.descendants("title")}
    title = next((" ".join(node.text.split()) for node in page.descendants("title") if node not in of_drawings), "")
    return "" if title.casefold() in _TEMPLATE_TITLES else title


def _updated(page: Node) -> str | None:
    stated = {
        (meta.get("name") or meta.get("property") or meta.get("http-equiv")).lower(): meta.get("content")
        for meta in page.descendants("meta")
    }
    return next(filter(None, (iso_date(stated.get(name, "")) for name in _DATE_NAMES)), None)
