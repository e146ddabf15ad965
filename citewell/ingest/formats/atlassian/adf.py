"""Atlassian Document Format, the JSON in which Jira and Confluence Cloud keep rich text."""

from datetime import UTC, datetime
from typing import Any

from citewell.core.json_values import at, items_at, text_at
from citewell.ingest.formats import limits
from citewell.ingest.formats.atlassian.confluence import PANEL_KINDS, task
from citewell.ingest.formats.web.html_markdown import listing, markdown_of, panel
from citewell.ingest.formats.web.html_tree import Node

_TAGS = {
    "paragraph": "p",
    "blockquote": "blockquote",
    "bulletList": "ul",
    "taskList": "ul",
    "decisionList": "ul",
    "listItem": "li",
    "table": "table",
    "tableRow": "tr",
    "rule": "hr",
    "hardBreak": "br",
}
# The other marks change only how text looks.
_MARK_TAGS = {"code": "code", "strike": "del"}
_DOCUMENT_KEYS = {"type", "version", "content", "attrs", "marks"}


def is_document(value: Any) -> bool:
    return at(value, "type") == "doc" and isinstance(at(value, "content"), list) and value.keys() <= _DOCUMENT_KEYS


def to_markdown(document: Any) -> str:
    """Takes a document, any node of one, or None."""
    return markdown_of(tree(document))


def tree(document: Any) -> Node:
    return Node("div", [_translated(document, 0)])


def _translated(node: Any, depth: int) -> Node | str:
    if isinstance(node, str):
        return node
    limits.NESTING.require(depth)
    content: list[Node | str] = []
    for child in node if isinstance(node, list) else items_at(node, "content"):
        content.append(_translated(child, depth + 1))
    element = _element(node, content)
    for mark in items_at(node, "marks"):
        kind = text_at(mark, "type")
        if kind in _MARK_TAGS or (kind == "subsup" and at(mark, "attrs", "type") == "sup"):
            element = Node(_MARK_TAGS.get(kind, "sup"), [element])
    for mark in items_at(node, "marks"):  # last, as a link within code would not be one
        if address := text_at(mark, "attrs", "href"):
            return Node("a", [element], {"href": address})
    return element


def _element(node: Any, content: list[Node | str]) -> Node | str:
    def stated(*path: str) -> str:
        return text_at(node, "attrs", *path)

    match kind := text_at(node, "type"):
        case "text":
            first, *others = text_at(node, "text").split("\n")
            return Node("span", [first, *(part for line in others for part in (Node("br"), line))])
        case "heading":
            return Node(f"h{stated('level')}" if stated("level") in set("123456") else "h2", content)
        case "codeBlock":
            parts = items_at(node, "content")
            code = "".join("\n" if at(part, "type") == "hardBreak" else text_at(part, "text") for part in parts)
            return listing(code, stated("language"))
        case "orderedList":
            return Node("ol", content, {"start": stated("order")})
        case "tableCell" | "tableHeader":
            spans = {name: stated(name) for name in ("colspan", "rowspan")}
            return Node("td" if kind == "tableCell" else "th", content, spans)
        case "taskItem" | "blockTaskItem":
            return task(stated("state") == "DONE", content)
        case "decisionItem":
            return Node("li", ["Decision: " if stated("state") != "UNDECIDED" else "Undecided: ", *content])
        case "panel":
            return panel(stated("panelType") if stated("panelType") in PANEL_KINDS else "", "", content)
        case "expand" | "nestedExpand":
            return panel("", stated("title"), content)
        case "mention":
            return f"@{stated('text').removeprefix('@') or 'someone'}"
        case "emoji":
            return stated("text") or stated("shortName")
        case "status":
            return f" {stated('text')} "
        case "date":
            return _day(stated("timestamp"))
        case "inlineCard" | "blockCard" | "embedCard":
            address = stated("url") or stated("data", "url")
            card = Node("a", [stated("data", "name") or address], {"href": address})
            return card if kind == "inlineCard" else Node("p", [card])
        case "media" | "mediaInline":
            return Node("img", [], {"alt": stated("alt")})
        case "placeholder":  # a template's hint, shown only while editing
            return ""
        case "extension" | "inlineExtension" | "bodiedExtension":
            return _extension(node, content)
    if kind in _TAGS:
        return Node(_TAGS[kind], content)
    words = text_at(node, "text") or stated("text") or stated("url")
    return panel("", stated("title"), [words, *content]) if content else words


def _extension(node: Any, content: list[Node | str]) -> Node | str:
    """A macro. Of its parameters, only those that the page shows are kept."""
    parameters = at(node, "attrs", "parameters")
    name = text_at(node, "attrs", "extensionKey")
    title, key, body = (
        text_at(parameters, "macroParams", parameter, "value") for parameter in ("title", "key", "__bodyContent")
    )
    words = key if name == "jira" and key else title or text_at(node, "attrs", "text")
    if body and not content:
        content = [listing(body)]
    if at(node, "type") == "inlineExtension" and not content:
        return words
    return panel(name if name in PANEL_KINDS else "", words, content)


def _day(milliseconds: str) -> str:
    try:
        return datetime.fromtimestamp(int(milliseconds) / 1000, UTC).date().isoformat()
    except (ValueError, OverflowError, OSError):
        return milliseconds
