"""The pages of Confluence's HTML export, and the macros in any HTML that Confluence has drawn."""

import re
from urllib.parse import unquote

from citewell.ingest.formats.atlassian.confluence import task
from citewell.ingest.formats.atlassian.confluence_page import Page, page_document
from citewell.ingest.formats.atlassian.jira_dates import iso_date
from citewell.ingest.formats.values import Converted
from citewell.ingest.formats.web.html_markdown import panel
from citewell.ingest.formats.web.html_tree import Node

_CHROME_IDS = frozenset({"main-header", "breadcrumb-section", "breadcrumbs", "title-heading", "footer"})
_MACRO_CHROME = frozenset({"toc-macro", "aui-icon", "expand-control-image", "refresh-macro", "plugin_pagetree"})
_PANELS = {"information": "info", "note": "note", "tip": "tip", "warning": "warning"}
_PANEL_CLASS = "confluence-information-macro-"
_DATE = re.compile(r"[A-Za-z]{3,9}\.? \d\d?, \d{4}|\d\d?[ /-][A-Za-z]{3,9},?[ /-]\d{4}|\d+[-/.]\d+[-/.]\d+")
_SPACE_PREFIX = " : "


def is_export(page: Node) -> bool:
    ids = _by_id(page)
    if "main-content" not in ids:
        return False
    is_signed = "footer" in ids and "Confluence" in ids["footer"].text and ids["footer"].text.strip().count("\n") < 9
    is_framed = bool(ids.keys() & {"breadcrumbs", "breadcrumb-section", "title-heading", "title-text"})
    return is_framed and (is_signed or "wiki-content" in ids["main-content"].classes)


def is_space_index(page: Node) -> bool:
    """The export's list of its pages. Unlike them, it has neither breadcrumbs nor an author."""
    ids = _by_id(page)
    return "breadcrumbs" not in ids and "main-content" in ids and "pageSection" in ids["main-content"].classes


def attachment_names(page: Node) -> dict[str, str]:
    """The names that the page shows, by path in the export, where files are named by number."""
    names: dict[str, str] = {}
    for node in page.descendants("a", "img"):
        path = unquote((node.get("href") or node.get("src")).partition("?")[0])
        if path.startswith("attachments/"):
            words, own_name = node.text.strip(), path.rpartition("/")[2]
            is_file_name = "." in words and ("." not in own_name or words.endswith(own_name.rpartition(".")[2]))
            shown = node.get("data-linked-resource-default-alias") or (words if is_file_name else "")
            names[path] = shown or names.get(path, own_name)
    return names


def exported_page(page: Node) -> Converted:
    ids = _by_id(page)
    heading = ids.get("title-text") or ids.get("title-heading") or page.find("title")
    title = " ".join(heading.text.split()) if heading else ""
    first_crumb = (ids.get("breadcrumbs") or Node("ol")).find("li")
    space = " ".join(first_crumb.text.split()) if first_crumb else ""
    if not (space and title.startswith(space + _SPACE_PREFIX)):
        space = title.partition(_SPACE_PREFIX)[0] if _SPACE_PREFIX in title else ""
    bylines = [node for node in page.descendants("div") if "page-metadata" in node.classes]
    dates = _DATE.findall(" ".join(bylines[0].text.split())) if bylines else []
    content = set(ids["main-content"].descendants())  # an author's heading may have any id
    for node in (*bylines, *(node for node in page.descendants() if node.get("id") in _CHROME_IDS)):
        if node not in content and node.find("div") is not ids["main-content"]:
            node.children = []
    tidy_macros(page)
    title = title.removeprefix(space + _SPACE_PREFIX)
    return page_document(Page(title, page, updated=iso_date(dates[-1]) if dates else None, space=(space,)))


def tidy_macros(page: Node) -> None:
    """Says in words what Confluence shows by colour, and takes out its controls."""
    for node in [node for node in page.descendants() if "class" in node.attributes]:
        classes = node.classes
        kinds = [_PANELS.get(name.removeprefix(_PANEL_CLASS)) for name in classes if name.startswith(_PANEL_CLASS)]
        if _MACRO_CHROME.intersection(classes):
            node.children, node.attributes = [], {}
        elif kind := next(filter(None, kinds), ""):
            titles = [title for title in node.elements("p") if "title" in title.classes]
            body = [part for part in node.children if part not in titles]
            node.children = [panel(kind, " ".join(title.text for title in titles), body)]
        elif "emoticon" in classes and node.tag == "img":
            node.tag, node.children = "span", [node.get("data-emoji-fallback") or node.get("alt")]
        elif "inline-task-list" in classes:
            for item in node.elements("li"):
                item.children = task("checked" in item.classes, item.children).children
        elif "pageSectionTitle" in classes:  # attachments and comments belong to no section of the page
            node.tag = "h1"


def _by_id(page: Node) -> dict[str, Node]:
    return {node.get("id"): node for node in reversed(list(page.descendants())) if node.get("id")}
