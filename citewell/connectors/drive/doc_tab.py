"""One tab of a Google Doc as a tree of HTML elements, which the reader of web pages then writes out."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from citewell.core.json_values import Json, object_at
from citewell.ingest.formats.web.html_tree import Node

_LEVELS = {"TITLE": 1, **{f"HEADING_{level}": level for level in range(1, 7)}}
_UNNUMBERED = (None, "GLYPH_TYPE_UNSPECIFIED", "NONE")
_CODE_FONTS = ("mono", "courier", "consolas", "code")
_NOT_TEXT = "\ue907"  # stands in for what the API cannot describe


class TabReader:
    def __init__(self, tab: Json, heading_shift: int) -> None:
        self._tab = tab
        self._heading_shift = heading_shift
        self._counts: dict[str, dict[int, int]] = {}  # by list and level, as a list goes on after other text
        self._footnotes: list[Json] = []
        self.equations = 0

    def nodes(self) -> Iterator[Node]:
        """Headers and footers come first, where they stand beneath no heading."""
        margins = (*object_at(self._tab, "headers").values(), *object_at(self._tab, "footers").values())
        yield from {node.text: node for margin in margins for node in self._blocks(margin)}.values()
        yield from self._blocks(object_at(self._tab, "body"), is_body=True)

    def _blocks(self, holder: Json, is_body: bool = False) -> Iterator[Node]:
        """A table of contents is left out, as it only repeats the headings."""
        for kind, run in groupby(holder.get("content") or (), key=_kind):
            if kind == "item":
                yield self._list([element["paragraph"] for element in run])
            elif kind == "code":
                yield Node("pre", ["".join(_typed(element["paragraph"]) for element in run).replace("\v", "\n")])
            elif kind:
                for element in run:
                    yield self._table(element["table"]) if kind == "table" else self._paragraph(element["paragraph"])
                    yield from self._notes() if is_body else ()
            yield from self._notes() if is_body else ()

    def _notes(self) -> Iterator[Node]:
        """Each footnote follows its paragraph, so that a passage keeps what qualifies it."""
        references, self._footnotes = self._footnotes, []
        for reference in references:
            blocks = list(self._blocks(object_at(self._tab, "footnotes", reference.get("footnoteId", ""))))
            if blocks:
                blocks[0].children.insert(0, f"[^{reference.get('footnoteNumber', '')}]: ")
            yield from blocks

    def _paragraph(self, paragraph: Json) -> Node:
        style, content = object_at(paragraph, "paragraphStyle"), list(self._inline(paragraph))
        if level := _LEVELS.get(style.get("namedStyleType", "")):
            anchor = {"id": f"heading={style['headingId']}"} if style.get("headingId") else {}
            return Node(f"h{min(level + self._heading_shift, 6)}", content, anchor)
        return Node("p", content)

    def _list(self, paragraphs: Sequence[Json]) -> Node:
        holder = Node("div")
        open_lists: list[tuple[int, str, Node]] = []
        for paragraph in paragraphs:
            key, level = paragraph["bullet"].get("listId", ""), paragraph["bullet"].get("nestingLevel") or 0
            while open_lists and open_lists[-1][0] >= level and open_lists[-1][:2] != (level, key):
                open_lists.pop()
            number = self._number(key, level)
            if not open_lists or open_lists[-1][0] < level:
                opened = Node("ul") if number is None else Node("ol", [], {"start": str(number)})
                (open_lists[-1][2] if open_lists else holder).children.append(opened)
                open_lists.append((level, key, opened))
            open_lists[-1][2].children.append(Node("li", list(self._inline(paragraph))))
        return holder

    def _number(self, key: str, level: int) -> int | None:
        """Of the next item. None for a bullet."""
        levels = object_at(self._tab, "lists", key, "listProperties").get("nestingLevels") or ()
        look = levels[level] if level < len(levels) else {}
        counts = self._counts[key] = {at: count for at, count in self._counts.get(key, {}).items() if at <= level}
        counts[level] = counts[level] + 1 if level in counts else look.get("startNumber") or 1
        return None if look.get("glyphType") in _UNNUMBERED else counts[level]

    def _table(self, table: Json) -> Node:
        """Docs keeps the cells that a merged one covers, where HTML has none."""
        node, covered = Node("table"), set[tuple[int, int]]()
        for top, row in enumerate(table.get("tableRows") or ()):
            cells, tag = Node("tr"), "th" if object_at(row, "tableRowStyle").get("tableHeader") else "td"
            for left, cell in enumerate(row.get("tableCells") or ()):
                if (top, left) not in covered:
                    down, across = (
                        object_at(cell, "tableCellStyle").get(key) or 1 for key in ("rowSpan", "columnSpan")
                    )
                    covered |= {(top + y, left + x) for y in range(down) for x in range(across)}
                    spans = {"rowspan": str(down), "colspan": str(across)}
                    cells.children.append(Node(tag, [*self._blocks(cell)], spans))
            node.children.append(cells)
        return node

    def _inline(self, paragraph: Json) -> Iterator[Node | str]:
        """Docs cuts a run at any change of colour or size, which must not cut a link or a struck-out word."""
        for (address, tags), run in groupby(paragraph.get("elements") or (), key=_looks):
            content = [part for element in run for part in self._element(element)]
            for tag in tags:
                content = [Node(tag, content)]
            yield from [Node("a", content, {"href": address})] if address else content
        for key in paragraph.get("positionedObjectIds") or ():
            yield _picture(object_at(self._tab, "positionedObjects", key, "positionedObjectProperties"))

    def _element(self, element: Json) -> Iterator[Node | str]:
        if person := object_at(element, "person", "personProperties"):
            name, email = person.get("name"), person.get("email")
            yield f"{name} ({email})" if name and email and name != email else name or email or ""
        elif link := object_at(element, "richLink", "richLinkProperties"):
            yield Node("a", [link.get("title") or link.get("uri") or ""], {"href": link.get("uri") or ""})
        elif reference := object_at(element, "footnoteReference"):
            self._footnotes.append(reference)
            yield f"[^{reference.get('footnoteNumber', '')}]"
        elif key := object_at(element, "inlineObjectElement").get("inlineObjectId"):
            yield _picture(object_at(self._tab, "inlineObjects", key, "inlineObjectProperties"))
        elif "equation" in element:
            self.equations += 1
            yield " (equation not read) "
        else:
            date = object_at(element, "dateElement", "dateElementProperties").get("displayText")
            choice = object_at(element, "dropdown", "dropdownProperties").get("displayValue")
            first, *further = (date or choice or _text(element)).split("\v")
            yield first
            for line in further:
                yield from (Node("br"), line)


def _kind(element: Json) -> str:
    if not (paragraph := object_at(element, "paragraph")):
        return "table" if object_at(element, "table") else ""
    if object_at(paragraph, "paragraphStyle").get("namedStyleType") in _LEVELS:
        return "paragraph"
    if object_at(paragraph, "bullet"):
        return "item"
    parts = paragraph.get("elements") or ()
    written = [part for part in parts if _text(part).strip() or "textRun" not in part] or parts
    # A listing could not show a link, or that a line is struck out.
    is_code = written and all(
        _is_code(part) and _looks(part)[0] == "" and "s" not in _looks(part)[1] for part in written
    )
    return "code" if is_code else "paragraph"


def _text(element: Json) -> str:
    return str(object_at(element, "textRun").get("content") or "").replace(_NOT_TEXT, "")


def _typed(paragraph: Json) -> str:
    return "".join(map(_text, paragraph["elements"]))


def _is_code(element: Json) -> bool:
    font = object_at(element, "textRun", "textStyle", "weightedFontFamily").get("fontFamily") or ""
    return not set(font.lower().split()).isdisjoint(_CODE_FONTS)


def _looks(element: Json) -> tuple[str, tuple[str, ...]]:
    """Its link, and the tags that it stands within, from the innermost."""
    style = next((object_at(part, "textStyle") for part in element.values() if isinstance(part, dict)), {})
    is_raised = style.get("baselineOffset") == "SUPERSCRIPT" and "textRun" in element
    marks = {"code": _is_code(element), "sup": is_raised, "b": style.get("bold"), "s": style.get("strikethrough")}
    return object_at(style, "link").get("url") or "", tuple(tag for tag, is_on in marks.items() if is_on)


def _picture(properties: Json) -> Node:
    picture = object_at(properties, "embeddedObject")
    return Node("img", [], {"alt": ": ".join(filter(None, (picture.get("title"), picture.get("description"))))})
