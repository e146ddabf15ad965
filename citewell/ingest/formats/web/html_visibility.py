"""Takes out of a page what its reader does not see, and its navigation."""

import re
from collections import Counter

from citewell.ingest.formats.web.html_styles import apply_styles, plain_rules, style_sheet
from citewell.ingest.formats.web.html_tree import HIDING_STYLE, Node

_NEVER_TEXT = frozenset(
    {"head", "title", "script", "style", "noscript", "template", "nav", "select", "datalist", "desc", "defs"}
    | {"iframe", "noembed", "canvas", "audio", "video", "rp", "annotation", "annotation-xml", "xml"}
)
_NAVIGATION_ROLES = frozenset({"navigation", "search", "menu", "menubar"})
_HIDING_CLASSES = frozenset({"hidden", "d-none", "sr-only", "visually-hidden", "headerlink"})
_SHOWN_ON_WIDE_SCREENS = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|inline|table|grid)")
_SELECTOR = re.compile(r"[.#][\w-]+")


def drop_unseen(page: Node) -> None:
    """The style sheet goes too, so what it says of the rest is applied."""
    sheet = style_sheet(page)
    hiding = _hiding_selectors(sheet)
    waiting = [page]
    while waiting:
        node = waiting.pop()
        node.children = [child for child in node.children if isinstance(child, str) or _is_seen(child, hiding)]
        waiting.extend(node.elements())
    apply_styles(page, sheet)


def _is_seen(node: Node, hiding: set[str]) -> bool:
    if node.tag in _NEVER_TEXT or node.get("role") in _NAVIGATION_ROLES:
        return False
    # A script shows the body once it has loaded, and a click shows a tab.
    if not node.attributes or node.tag in ("html", "body") or node.get("role") == "tabpanel":
        return True
    is_hidden = (
        node.attributes.get("hidden", "until-found") != "until-found"
        or HIDING_STYLE.search(node.get("style"))
        or (node.get("aria-hidden") == "true" and node.tag in ("span", "i", "a", "svg", "img"))
        or (_HIDING_CLASSES.intersection(node.classes) and not _SHOWN_ON_WIDE_SCREENS.search(node.get("class")))
        or hiding.intersection((f"#{node.get('id')}", *(f".{name}" for name in node.classes)))
    )
    if is_hidden and node.tag in ("td", "th"):  # the cells beside it keep their columns
        node.children = []
        return True
    return not is_hidden


def _hiding_selectors(sheet: str) -> set[str]:
    """Classes and ids that one plain rule hides. If any other rule names them, they may be shown again."""
    mentions = Counter(_SELECTOR.findall(sheet))
    return {name for name, stated in plain_rules(sheet) if mentions[name] == 1 and HIDING_STYLE.search(stated)}
