"""Writes a tree of HTML elements as Markdown. Bold and italics are dropped, so that sentences can be quoted."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from citewell.core.fences import fenced
from citewell.ingest.formats import limits
from citewell.ingest.formats.composer import as_plain_text
from citewell.ingest.formats.emphasis import raised, struck
from citewell.ingest.formats.office.package import number
from citewell.ingest.formats.office.text import numeral
from citewell.ingest.formats.web.html_styles import BOLD, STRUCK
from citewell.ingest.formats.web.html_tables import is_layout, table_text
from citewell.ingest.formats.web.html_tree import Node

WRITTEN = "#markdown"  # an element that holds finished Markdown; no page can have this tag

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = frozenset(
    {"p", "div", "section", "article", "main", "header", "footer", "aside", "address", "center", "form", "fieldset"}
    | {"legend", "figure", "figcaption", "details", "summary", "dl", "dt", "dd", "hr", "li", "textarea", "text"}
    | {"table", "caption", "tr", "td", "th", "blockquote", *_HEADINGS}
)
_SPACE = re.compile(r"\s+")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff\xad\u034f"))
_WEB_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_LANGUAGE = re.compile(r"(?:\blang(?:uage)?-|\bbrush:\s*)([\w+#-]+)")
_NO_LANGUAGE = frozenset({"none", "text", "plain", "plaintext"})
_NUMERALS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_LIST_ITEM = re.compile(r"(?:-|\d+\.) ")


@dataclass(frozen=True)
class Block:
    markdown: str
    level: int = 0  # of a heading
    anchor: str = ""
    is_bold: bool = False  # all of a paragraph
    ends_box: bool = False  # it is the last within an element that holds a bold paragraph and more


def blocks_of(node: Node, is_flat: bool = False) -> list[Block]:
    """`is_flat` is for a cell or a heading, which has one line and no structure."""
    writer = _Writer(is_flat)
    writer.write_content(node)
    writer.end_paragraph()
    return writer.blocks


def markdown_of(node: Node) -> str:
    return "\n\n".join(block.markdown for block in blocks_of(node))


def line_of(node: Node) -> str:
    if len(node.children) == 1 and isinstance(text := node.children[0], str):  # as most cells of a large table are
        return " ".join(text.translate(_INVISIBLE).split())
    return " ".join(" ".join(block.markdown for block in blocks_of(node, is_flat=True)).split())


def listing(code: str, language: str = "") -> Node:
    return Node("pre", [code], {"class": f"language-{language}"})


def panel(kind: str, title: str, body: list[Node | str]) -> Node:
    """A wiki's coloured box. Its kind is said in words, since a warning must still read as one."""
    label = f"{kind.capitalize()}: {title}" if kind else title
    return Node("div", [Node("p", [label]), Node("div", body)])


def inline_code(code: str) -> str:
    return f"`` {code} ``" if "`" in code else f"`{code}`"


def link(text: str, address: str) -> str:
    address = address.strip()
    if not _WEB_LINK.match(address) or text == address.removeprefix("mailto:"):
        return text
    return f"[{text}]({''.join(address.replace(' ', '%20').split())})"


class _Writer:
    def __init__(self, is_flat: bool) -> None:
        self.blocks: list[Block] = []
        self._is_flat = is_flat
        self._line: list[str] = []
        self._anchor = ""  # of an element in which nothing has been written yet
        self._bold_depth = 0
        self._weights: set[bool] = set()  # whether each text on the line is bold

    def write_content(self, parent: Node) -> None:
        for node in parent.children:
            if isinstance(node, str):
                self._line.append(_SPACE.sub(" ", node.translate(_INVISIBLE)))
                if node.strip():
                    self._anchor = ""
                    self._weights.add(self._bold_depth > 0)
            elif node.tag == WRITTEN:
                self.end_paragraph()
                self._add(node.text)
            elif node.tag in ("pre", "ul", "ol", "menu") or node.tag in _BLOCKS:
                self.end_paragraph()
                self._anchor = _anchor_of(node) or self._anchor
                count = len(self.blocks)
                if not self._write_structure(node):
                    self.write_content(node)
                self.end_paragraph()
                if any(block.is_bold for block in self.blocks[count:-1]):
                    self.blocks[-1] = replace(self.blocks[-1], ends_box=True)
            else:
                self._anchor = _anchor_of(node) or self._anchor
                line, start = self._line, len(self._line)
                self._bold_depth += node.tag in BOLD
                self.write_content(node)
                self._bold_depth -= node.tag in BOLD
                if line is self._line:
                    self._mark(node, start)

    def end_paragraph(self) -> None:
        text = "\n".join(" ".join(line.split()) for line in "".join(self._line).split("\n")).strip()
        is_bold, self._line, self._weights = self._weights == {True}, [], set()
        self._add(text if self._is_flat else as_plain_text(re.sub(r"\n{3,}", "\n\n", text)), is_bold=is_bold)

    def _add(self, markdown: str, level: int = 0, anchor: str = "", is_bold: bool = False) -> None:
        if markdown.strip():
            self.blocks.append(Block(markdown, level, anchor, is_bold))
            self._anchor = ""

    def _mark(self, node: Node, start: int) -> None:
        """Finishes an inline element, whose content is the line from `start` on."""
        if node.tag == "br":
            self._line.append("\n")
        elif node.tag == "img" and node.get("alt").strip():
            self._line.append(f" Picture: {' '.join(node.get('alt').split())} ")
        elif node.tag == "input" and node.get("type") == "checkbox":
            self._line.append("[x] " if "checked" in node.attributes else "[ ] ")
        elif mark := _MARKS.get(node.tag):
            content = "".join(self._line[start:])
            if words := content.strip():
                self._line[start:] = [content.replace(words, mark(words, node), 1)]
            elif node.tag == "time":
                self._line.append(node.get("datetime"))

    def _write_structure(self, node: Node) -> bool:
        """False for a block that is no more than its content."""
        if node.tag == "pre":
            code = _code_in(node).strip("\n").rstrip()
            if self._is_flat:  # each line is marked, so that a comment does not seem to swallow the next
                self._add(" ".join(inline_code(line.strip()) for line in code.split("\n") if line.strip()))
            elif code:
                self._add(fenced(code, _language_of(node)))
        elif node.tag in ("ul", "ol", "menu"):
            self._add(_list(node, self._is_flat))
        elif node.tag == "table" and not is_layout(node):
            self._write_table(node)
        elif self._is_flat:
            return False
        elif node.tag == "blockquote":
            self._add("\n".join(f"> {line}".rstrip() for line in markdown_of(node).splitlines()))
        elif node.tag in _HEADINGS and not node.find("p", "table", "ul", "ol", "pre"):
            anchor = _anchor_of(node) or next(filter(None, map(_anchor_of, node.descendants())), self._anchor)
            if text := line_of(node):
                self._add(f"{'#' * _HEADINGS[node.tag]} {text}", _HEADINGS[node.tag], anchor)
        else:
            return False
        return True

    def _write_table(self, table: Node) -> None:
        self.write_content(Node("div", [*table.elements("caption")]))
        self._add(table_text(table, line_of, self._is_flat))


_MARKS: dict[str, Callable[[str, Node], str]] = {
    "a": lambda text, node: link(text, node.get("href")),
    "sup": lambda text, node: _superscript(text),
    "time": lambda text, node: text,
    **dict.fromkeys(("code", "tt", "kbd", "samp"), lambda text, node: inline_code(text)),
    **dict.fromkeys(STRUCK, lambda text, node: struck(text)),
}


def _superscript(text: str) -> str:
    is_term = text[-1].isalnum() and text not in ("st", "nd", "rd", "th") and not text.startswith("^")
    return f"^{text}" if is_term else raised(text)


def _anchor_of(node: Node) -> str:
    return node.get("id") or (node.get("name") if node.tag == "a" else "")


def _list(node: Node, is_flat: bool) -> str:
    items: list[Node] = []
    for child in node.children:
        if isinstance(child, Node) and child.tag == "li":
            items.append(Node("li", [*child.children], child.attributes))
        elif items:  # editors put a nested list beside its item
            items[-1].children.append(child)
        elif isinstance(child, Node) or child.strip():
            items.append(Node("li", [child]))
    lines = []
    for marker, item in zip(_markers(node, items), items, strict=True):
        text = ""
        for block in blocks_of(item, is_flat):
            text += ("\n" if _LIST_ITEM.match(block.markdown) else "\n\n") + block.markdown
        if text:
            lines.append(marker + re.sub(r"\n(?=.)", "\n" + " " * (marker.index(" ") + 1), text.lstrip("\n")))
    limits.CHARACTERS.require(sum(map(len, lines)))
    return "\n".join(lines)


def _markers(node: Node, items: list[Node]) -> Iterator[str]:
    """With the numbers and letters that the page shows, since other text refers to them."""
    step = -1 if "reversed" in node.attributes else 1
    count = number(node.get("start"), 1 if step > 0 else len(items))
    for item in items:
        count = number(item.get("value"), count)
        label = numeral(count, _NUMERALS.get(node.get("type"), ""))
        yield "- " if node.tag != "ol" else f"{label}. " if label.isdecimal() else f"- {label}. "
        count += step


def _code_in(node: Node) -> str:
    parts = []
    for child in node.children:
        if isinstance(child, str):
            parts.append(child.replace("\xa0", " "))
        else:
            code = _code_in(child)
            parts.append(code.removesuffix("\n") + "\n" if child.tag in ("br", "div", "p", "li", "tr") else code)
    return "".join(parts)


def _language_of(pre: Node) -> str:
    hints = (pre.get("data-syntaxhighlighter-params"), *(node.get("class") for node in (pre, *pre.elements("code"))))
    match = _LANGUAGE.search(" ".join(hints))
    return match[1].lower() if match and match[1].lower() not in _NO_LANGUAGE else ""
