"""HTML as a browser parses it, in a small tree that other markup is translated into as well."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from citewell.core.words import well_formed
from citewell.ingest.formats import limits

_VOID = "area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr"
_SELF_CLOSED = re.compile(rf"<(?!(?:{_VOID})[\s/])([a-z][\w:-]*+)(\s[^<>]*)?/>", re.IGNORECASE)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_TAG = re.compile(r"<(/?)([a-z][\w:-]*+)(?=[\s>])", re.IGNORECASE)
# Tags that authors leave open, and that then wrap all that follows.
_WRAPPERS = frozenset({"div", "span", "font", "center", "section", "b", "i", "u", "em", "strong", "small", "big"})
_CONTAINERS = frozenset({"div", "center", "section", "article", "blockquote", "ul", "ol", "dl", "table"})
# The parser's time grows with the square of the number of containers left open.
_MOST_LEFT_OPEN = 20_000
_DEEPEST_WRAPPER = 60


@dataclass(eq=False, slots=True)
class Node:
    tag: str
    children: list["Node | str"] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    @property
    def classes(self) -> list[str]:
        return self.get("class").split()

    @property
    def text(self) -> str:
        return "".join(part for part in self._contents() if isinstance(part, str))

    def elements(self, *tags: str) -> list["Node"]:
        """The children with one of these tags, or with any if none is given."""
        return [child for child in self.children if isinstance(child, Node) and (not tags or child.tag in tags)]

    def descendants(self, *tags: str) -> Iterator["Node"]:
        return (part for part in self._contents() if isinstance(part, Node) and (not tags or part.tag in tags))

    def find(self, *tags: str) -> "Node | None":
        return next(self.descendants(*tags), None)

    def _contents(self) -> Iterator["Node | str"]:
        waiting = self.children[::-1]
        while waiting:
            yield (part := waiting.pop())
            if isinstance(part, Node):
                waiting.extend(reversed(part.children))


def parse(markup: str) -> Node:
    """Also takes what XHTML allows and HTML does not: CDATA, and any tag closing itself."""
    markup = _CDATA.sub(lambda match: html.escape(match[1]), well_formed(markup))
    markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)
    _require_shallow(markup)
    top = Node("document")
    waiting: list[tuple[LexborNode | None, Node, int]] = [(LexborHTMLParser(markup).root, top, 0)]
    while waiting:
        source, parent, depth = waiting.pop()
        if source is None:
            continue
        waiting.append((source.next, parent, depth))
        if source.is_text_node:
            parent.children.append(source.text_content or "")
        elif source.is_element_node:
            node = Node(source.tag or "", [], {name: value or "" for name, value in source.attributes.items()})
            parent.children.append(node)
            if depth > _DEEPEST_WRAPPER and _only_wraps(node):  # its content follows it, so the tree stays shallow
                waiting.append((source.first_child, parent, depth))
            else:
                limits.NESTING.require(depth - 1)  # html and body do not count
                waiting.append((source.first_child, node, depth + 1))
    return top


def _only_wraps(node: Node) -> bool:
    return node.tag in _WRAPPERS and "hidden" not in node.attributes and "display" not in node.get("style")


def _require_shallow(markup: str) -> None:
    """Before parsing, which is slow on deep nesting. Only tags that are closed again count as levels."""
    now_open: Counter[str] = Counter()
    most_open: Counter[str] = Counter()
    for match in _TAG.finditer(markup):
        tag = match[2].lower()
        now_open[tag] = max(0, now_open[tag] + (-1 if match[1] else 1))
        most_open[tag] = max(most_open[tag], now_open[tag])
    for tag in _CONTAINERS | _WRAPPERS:
        is_hopeless = tag in _CONTAINERS and most_open[tag] > _MOST_LEFT_OPEN
        limits.NESTING.require(most_open[tag] - (0 if is_hopeless else now_open[tag]))
