"""Confluence's storage format: XHTML with `ac:` and `ri:` elements, which are translated to plain HTML."""

import re
from collections.abc import Mapping

from citewell.ingest.formats.web.html_markdown import listing, panel
from citewell.ingest.formats.web.html_tree import Node, parse

PANEL_KINDS = frozenset({"info", "note", "tip", "warning", "success", "error"})

_STORAGE_TAG = re.compile(
    r"<(?:ac:(?:structured-macro|macro|link|image|emoticon|layout|task-list|adf-extension|placeholder"
    r"|inline-comment-marker|rich-text-body|plain-text-body)|ri:(?:page|user|attachment))[\s/>]"
)
_PARAGRAPH = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|(</?)p(?=[\s/>])", re.DOTALL)
_UNSEEN = frozenset(
    {"ac:parameter", "ac:default-parameter", "ac:placeholder", "ac:task-id", "ac:task-uuid", "ac:task-status"}
    | {"ac:adf-attribute", "ac:adf-parameter", "at:declarations"}
)
_BLOCKS = frozenset({"ac:layout", "ac:layout-section", "ac:layout-cell", "ac:caption"})
_NAVIGATION = frozenset(
    {"toc", "anchor", "pagetree", "pagetreesearch", "livesearch", "children", "create-from-template"}
)
_EMOTICONS = {"tick": "✅", "cross": "❌", "warning": "⚠️", "thumbs-up": "👍", "thumbs-down": "👎", "question": "❓"}
_NAMING_ATTRIBUTES = ("ri:content-title", "ri:filename", "ri:value", "ri:parameter", "ri:space-key")
_PAIRS = (("<![CDATA[", "]]>"), ("<ac:rich-text-body>", "</ac:rich-text-body>"))
_TASK_BODIES = ("p", "div", "ac:task-body")

_Content = list[Node | str]


def has_storage_tags(markup: str) -> bool:
    return bool(_STORAGE_TAG.search(markup))


def storage_tree(storage: str, people: Mapping[str, str] | None = None) -> tuple[Node, tuple[str, ...]]:
    """The page as HTML, and notices of what is not in it. `people` gives display names by account id or key."""
    # A macro within a paragraph may hold paragraphs, which in HTML would end the outer one and the macro with it.
    page = parse(_PARAGRAPH.sub(lambda match: f"{match[1]}div" if match[1] else match[0], storage))
    translator = _Translator(people or {})
    for node in reversed([page, *page.descendants()]):  # the innermost first
        node.children = [part for child in node.children for part in translator.translated(child, node)]
    notices = []
    if names := ", ".join(sorted(translator.unfilled)):
        notices.append(f"what these macros show is not stored in the page, and was not read: {names}")
    if any(storage.count(start) > storage.count(end) for start, end in _PAIRS):
        notices.append("it ends within a macro, so it may be cut short; save it again")
    return page, tuple(notices)


class _Translator:
    def __init__(self, people: Mapping[str, str]) -> None:
        self._people = people
        self.unfilled: set[str] = set()

    def translated(self, node: Node | str, parent: Node) -> _Content:
        """What stands for an element whose own content is translated already."""
        if isinstance(node, str):
            return [node]
        if node.tag in _UNSEEN:  # kept until the element that it describes has read it
            return [node] if parent.tag in ("ac:structured-macro", "ac:macro", "ac:task", "ac:adf-node") else []
        if node.tag in _BLOCKS:
            return [Node("div", node.children)]
        match node.tag:
            case "ac:structured-macro" | "ac:macro":
                return self._macro(node)
            case "ac:link":
                return _link(node)
            case "ac:image":
                return _image(node)
            case "ac:emoticon":
                name = node.get("ac:name")
                stated = node.get("ac:emoji-fallback") or _EMOTICONS.get(name) or node.get("ac:emoji-shortname")
                return [stated or (name and f":{name}:")]
            case "ac:task-list":
                return [Node("ul", node.children)]
            case "ac:task":
                is_done = any(status.text.strip() == "complete" for status in node.elements("ac:task-status"))
                return [task(is_done, _seen(node))]
            case "ac:adf-extension":  # the fallback repeats the node for older editors
                own = Node("div", [*node.elements("div", "ul")])
                return [own] if own.text.strip() else node.children
            case "ac:adf-node":
                return [_adf_node(node)]
            case "time":
                return [node.get("datetime") or node.text]
            case "at:var":
                return [node.get("at:name")]
        return [Node("resource", [self._name_of(node)])] if node.tag.startswith("ri:") else [node]

    def _name_of(self, resource: Node) -> str:
        if resource.tag == "ri:user":
            accounts = (resource.get(name) for name in ("ri:account-id", "ri:userkey", "ri:username"))
            known = next(filter(None, map(self._people.get, accounts)), "")
            return f"@{known or resource.get('ri:username') or 'someone'}"
        return next(filter(None, map(resource.get, _NAMING_ATTRIBUTES)), "")

    def _macro(self, macro: Node) -> _Content:
        name = macro.get("ac:name").lower()
        given = {node.get("ac:name"): node for node in macro.elements("ac:parameter", "ac:default-parameter")}
        values = {key: node.text.strip() for key, node in given.items()}
        title = values.get("title", "") or (values.get("", "") if name == "expand" else "")
        body: _Content = []
        for part in _seen(macro):
            if isinstance(part, str) or part.tag != "ac:plain-text-body":
                body.append(part)
            elif name == "html":
                body.append(parse(part.text))
            else:
                language = values.get("language") or values.get("", "") if name == "code" else ""
                body.append(listing(part.text, "sql" if name.startswith("sql") else language))
        if name == "status":
            return [f" {title} "]
        if any(isinstance(part, Node) or part.strip() for part in body):
            return [panel(name if name in PANEL_KINDS else "", title, body)]
        if name in ("include", "excerpt-include"):
            return [Node("p", [f"Includes the page: {values.get('') or values.get('page', '')}"])]
        resources = [resource.text for node in given.values() for resource in node.descendants("resource")]
        if name in ("jira", "jiraissues", "mathinline") and (shown := values.get("key") or values.get("body")):
            return [shown]
        if name.startswith(("view", "profile", "widget", "multimedia")) and resources:
            return [f" {resources[0]} "]
        if name and name not in _NAVIGATION | PANEL_KINDS:
            self.unfilled.add(name)
        return [Node("p", [title])] if title else []


def task(is_done: bool, body: _Content) -> Node:
    """The box goes into the first paragraph, so that it is on the task's own line."""
    item = first = Node("li", list(body))
    while isinstance(opening := next(filter(_is_filled, first.children), ""), Node) and opening.tag in _TASK_BODIES:
        first = opening
    first.children.insert(0, "[x] " if is_done else "[ ] ")
    return item


def _is_filled(part: Node | str) -> bool:
    return isinstance(part, Node) or bool(part.strip())


def _seen(node: Node) -> _Content:
    return [part for part in node.children if isinstance(part, str) or part.tag not in _UNSEEN]


def _link(link: Node) -> _Content:
    """The target is named as well as the link's own words, since the page has no address for it."""
    target = "".join(resource.text for resource in link.elements("resource"))
    body = Node("span", [*link.elements("ac:link-body", "ac:plain-text-link-body")])
    words = " ".join(body.text.split())
    if not words:
        return [body, Node("resource", [target or link.get("ac:anchor")])]
    is_said = target.casefold() in words.casefold() or target.startswith("@")
    return [body] if is_said else [body, f" ({target})"]


def _image(image: Node) -> _Content:
    described = Node("img", [], {"alt": image.get("ac:alt") or image.get("ac:title")})
    return [described, *image.elements("div")]  # a caption


def _adf_node(node: Node) -> Node:
    stated = {attribute.get("key"): attribute.text.strip() for attribute in node.elements("ac:adf-attribute")}
    if node.get("type") == "decision-item":
        return Node("div", ["Decision: ", *_seen(node)])
    kind = stated.get("panel-type", "")
    return panel(kind if kind in PANEL_KINDS else "", stated.get("title", ""), _seen(node))
