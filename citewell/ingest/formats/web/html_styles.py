"""Turns the styles that bear on meaning into their elements: struck-out, raised and bold text."""

import re
from collections import defaultdict

from citewell.ingest.formats.web.html_tree import Node

BOLD = ("b", "strong")
STRUCK = ("s", "del", "strike")
_EFFECTS = {
    "s": re.compile(r"(?<![\w-])text-decoration(?:-line)?\s*:[^;]{0,80}?\bline-through", re.IGNORECASE),
    "sup": re.compile(r"(?<![\w-])vertical-align\s*:\s*super", re.IGNORECASE),
    "b": re.compile(r"(?<![\w-])font-weight\s*:\s*(?:bold|[6-9]00)", re.IGNORECASE),
}
_NOT_BOLD = re.compile(r"font-weight\s*:\s*(?:normal|[1-4]00)", re.IGNORECASE)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)


def style_sheet(page: Node) -> str:
    return _COMMENT.sub("", " ".join(style.text for style in page.descendants("style")))


def plain_rules(sheet: str) -> list[tuple[str, str]]:
    """Each selector with its declarations, but for those that hold only in print or on some screens."""
    rules, depth = [], 0
    for rule in sheet.split("}"):
        selectors, _, declarations = rule.partition("{")
        if not depth and "{" not in declarations:
            rules += [(selector.strip(), declarations) for selector in selectors.split(",")]
        depth = max(0, depth + rule.count("{") - 1)
    return rules


def apply_styles(page: Node, sheet: str) -> None:
    by_selector: dict[str, set[str]] = defaultdict(set)
    effects_of: dict[str, set[str]] = {}
    for selector, declarations in plain_rules(sheet):
        if declarations not in effects_of:
            effects_of[declarations] = _effects(declarations)
        by_selector[selector] |= effects_of[declarations]
    waiting: list[tuple[Node, set[str]]] = [(page, set())]
    while waiting:
        node, effects = waiting.pop()
        if node.tag in STRUCK:
            effects = effects | {"s"}
        if node.attributes:
            names = [f"#{node.get('id')}", *(f".{name}" for name in node.classes)]
            ruled = (by_selector.get(tag + name, ()) for name in names for tag in ("", node.tag))
            effects = effects.union(_effects(node.get("style")), *ruled)
            if _NOT_BOLD.search(node.get("style")):
                effects, node.tag = effects - {"b"}, "span" if node.tag in BOLD else node.tag
        waiting.extend((child, effects) for child in node.elements())
        if effects:  # around the text itself, so that lists and tables keep their structure
            node.children = [_wrapped(part, effects) for part in node.children]


def _wrapped(part: Node | str, tags: set[str]) -> Node | str:
    if isinstance(part, str) and part.strip():
        for tag in sorted(tags, reverse=True):
            part = Node(tag, [part])
    return part


def is_bold(node: Node) -> bool:
    """Whether it has no text that is not."""
    return node.tag in BOLD or all(is_bold(p) if isinstance(p, Node) else not p.strip() for p in node.children)


def _effects(declarations: str) -> set[str]:
    return {tag for tag, pattern in _EFFECTS.items() if pattern.search(declarations)}
