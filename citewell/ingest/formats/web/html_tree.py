"""HTML as a browser parses it, in a small tree that other markup is translated into as well."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from citewell.core.words import well_formed
from citewell.ingest.formats import limits

HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)

_VOID = "area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr"
_ATTRIBUTES = r"""(?:\s(?:"[^"<]*+"|'[^'<]*+'|[^<>/]|/(?!>))*+)?"""
_SELF_CLOSED = re.compile(rf"<(?!(?:{_VOID})[\s/])([a-z][\w:-]*+)({_ATTRIBUTES})/>", re.IGNORECASE)
# Within a script or a comment, the same characters start nothing.
_CDATA = re.compile(
    r"<script\b[^<>]*(?<!/)>.*?(?:</script|\Z)|<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_TAG = re.compile(r"<(/?)([a-z][\w:-]*+)(?=[\s>])", re.IGNORECASE)
_KEPT_WHOLE = frozenset({"script", "style", "noscript", "nav", "select", "pre", "ac:parameter"})
_LOOKS = frozenset({"font", "b", "i", "u", "em", "strong", "small", "big"})
_RENAMED = "x-look"
_WRAPPERS = frozenset({"div", "span", "center", "section", _RENAMED, *_LOOKS})
_CONTAINERS = frozenset({"div", "center", "section", "article", "blockquote", "ul", "ol", "dl", "table"})
# The parser's time grows with the square of the number of containers left open.
_MOST_LEFT_OPEN = 20_000
# It also opens each unclosed font or emphasis again in every later paragraph.
_MOST_REOPENED = 20
_DEEPEST_WRAPPER = 60
_DEEPEST_STRUCTURE = 150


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
    markup = _CDATA.sub(lambda match: match[0] if match[1] is None else html.escape(match[1]), well_formed(markup))
    markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)
    left_open = _left_open(markup)
    if sum(left_open[tag] for tag in _LOOKS) > _MOST_REOPENED:  # under another name they are not reopened
        markup = _TAG.sub(lambda tag: f"<{tag[1]}{_RENAMED}" if tag[2].lower() in _LOOKS else tag[0], markup)
    top = Node("document")
    waiting: list[tuple[LexborNode | Node | None, Node, int]] = [(LexborHTMLParser(markup).root, top, 0)]
    while waiting:
        source, parent, depth = waiting.pop()
        if isinstance(source, Node):
            parent.children.append(source)
        elif source is not None:
            waiting.append((source.next, parent, depth))
            if source.is_text_node:
                parent.children.append(source.text_content or "")
            elif source.is_element_node:
                node = Node(source.tag or "", [], {name: value or "" for name, value in source.attributes.items()})
                parent.children.append(node)
                if _is_flattened(node, depth):  # its content stands between two empty elements
                    waiting += [(Node(node.tag), parent, depth), (source.first_child, parent, depth)]
                else:
                    limits.NESTING.require(depth)
                    waiting.append((source.first_child, node, depth + 1))
    return top


def _is_flattened(node: Node, depth: int) -> bool:
    """Each tag that is left open wraps all that follows, so a sloppy page is far deeper than it looks."""
    if depth <= (_DEEPEST_WRAPPER if node.tag in _WRAPPERS else _DEEPEST_STRUCTURE) or node.tag in _KEPT_WHOLE:
        return False
    return "hidden" not in node.attributes and not HIDING_STYLE.search(node.get("style"))


def _left_open(markup: str) -> Counter[str]:
    """Refuses deep nesting before the parser is slowed by it. Only tags that are closed again count as levels."""
    now_open: Counter[str] = Counter()
    most_open: Counter[str] = Counter()
    for match in _TAG.finditer(markup):
        tag = match[2].lower()
        now_open[tag] = max(0, now_open[tag] + (-1 if match[1] else 1))
        most_open[tag] = max(most_open[tag], now_open[tag])
    for tag in _CONTAINERS | _WRAPPERS:
        is_hopeless = tag in _CONTAINERS and most_open[tag] > _MOST_LEFT_OPEN
        limits.NESTING.require(most_open[tag] - (0 if is_hopeless else now_open[tag]))
    return now_open
