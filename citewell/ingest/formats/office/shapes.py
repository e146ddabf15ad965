"""Reads the shapes of one slide, or of its notes page, into blocks."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from citewell.ingest.formats.office.captions import with_captions_joined
from citewell.ingest.formats.office.drawings import Drawings, drawn_text
from citewell.ingest.formats.office.layout import Box, in_reading_order
from citewell.ingest.formats.office.package import TRUE, Part, number, setting
from citewell.ingest.formats.office.tables import Cell, table_blocks
from citewell.ingest.formats.office.text import Block, as_line, numeral
from citewell.ingest.formats.values import Place

_SHAPES = frozenset({"sp", "grpSp", "graphicFrame", "pic", "cxnSp", "contentPart"})
_PLACEHOLDER = "./*/nvPr/ph"
_FURNITURE = ("sldNum", "dt", "sldImg")
_BULLETS = ("buNone", "buAutoNum", "buChar", "buBlip")


class Shapes:
    def __init__(self, part: Part, templates: Sequence[Element], drawings: Drawings, place: Place) -> None:
        """`templates` are the slide's layout and master, which place and style its placeholders."""
        self._part, self._templates, self._drawings, self._place = part, templates, drawings, place
        self.footers: list[str] = []

    def blocks(self, group: Element) -> list[Block]:
        placed = []
        for shape in group:
            if shape.tag not in _SHAPES:
                continue
            if setting(shape, "./*/cNvPr", "hidden") in TRUE:
                if shape.find(".//t") is not None:
                    self._drawings.notice("shapes set to be invisible are not read")
                continue
            holders = [shape, *self._inherited(shape)]
            blocks = self.blocks(shape) if shape.tag == "grpSp" else list(self._shape(holders))
            if blocks:
                placed.append((_box(holders), blocks))
        return [block for blocks in in_reading_order(with_captions_joined(placed)) for block in blocks]

    def _inherited(self, shape: Element) -> Iterator[Element]:
        """A layout's placeholder is matched by its index, and a master's by its role."""
        if shape.find(_PLACEHOLDER) is None:
            return
        index, role = setting(shape, _PLACEHOLDER, "idx"), _role(shape)
        for template in self._templates:
            for other in template.iterfind("cSld/spTree/*"):
                if template.tag == "sldMaster":
                    is_match = _role(other) == role
                else:
                    is_match = bool(_role(other)) and setting(other, _PLACEHOLDER, "idx") == index
                if is_match:
                    yield other
                    break

    def _shape(self, holders: list[Element]) -> Iterator[Block]:
        shape, role = holders[0], _role(holders[0])
        blocks = list(self._paragraphs(holders))
        if role in ("ftr", "hdr"):
            self.footers.append(as_line(blocks))
        elif role == "title" and blocks:
            yield Block("title", " ".join(" ".join(block.text for block in blocks).split()), 1)
        elif role not in _FURNITURE:
            yield from blocks
            for element in () if blocks else shape.iter():
                if element.tag == "tbl":
                    cells = [list(map(self._cell, row.iterfind("tc"))) for row in element.iter("tr")]
                    yield from table_blocks(cells, is_headed=setting(element, "tblPr", "firstRow") in TRUE)
                else:
                    yield from self._drawings.blocks(element, self._part, self._place)

    def _cell(self, cell: Element) -> Cell:
        joins = cell.get("hMerge") in TRUE, cell.get("vMerge") in TRUE
        return Cell("" if any(joins) else as_line(self._paragraphs([cell])), *joins, _is_bold(cell))

    def _paragraphs(self, holders: list[Element]) -> Iterator[Block]:
        counts: dict[int, int] = {}
        for paragraph in holders[0].iterfind("txBody/p"):
            if not (text := drawn_text(paragraph, self._part)).strip():
                continue
            level = number(setting(paragraph, "pPr", "lvl"))
            bullet = self._bullet(paragraph, level, holders)
            counts = {depth: count for depth, count in counts.items() if depth <= level}
            if bullet.tag == "buAutoNum":
                counts[level] = counts.get(level, number(bullet.get("startAt"), 1) - 1) + 1
                form = bullet.get("type", "")
                pattern = "({})" if "ParenBoth" in form else "{})" if "ParenR" in form else "{}."
                yield Block("item", text, level, pattern.format(numeral(counts[level], form)))
            else:
                counts.pop(level, None)
                yield Block("paragraph" if bullet.tag == "buNone" else "item", text, level, is_bold=_is_bold(paragraph))

    def _bullet(self, paragraph: Element, level: int, holders: list[Element]) -> Element:
        name = f"lvl{level + 1}pPr"
        styles = [paragraph.find("pPr"), *(holder.find(f"txBody/lstStyle/{name}") for holder in holders)]
        if _role(holders[0]) == "body":
            styles.extend(template.find(f"txStyles/bodyStyle/{name}") for template in self._templates)
        bullets = (child for style in styles if style is not None for child in style if child.tag in _BULLETS)
        return next(bullets, Element("buNone"))


def _is_bold(holder: Element) -> bool:
    return {setting(run, "rPr", "b") in TRUE for run in holder.iter("r") if run.findtext("t", "").strip()} == {True}


def _role(shape: Element) -> str:
    """Empty for a shape that is no placeholder."""
    placeholder = shape.find(_PLACEHOLDER)
    role = "" if placeholder is None else placeholder.get("type", "body")
    return {"obj": "body", "ctrTitle": "title"}.get(role, role)


def _box(holders: list[Element]) -> Box:
    frames = (holder.find(path) for holder in holders for path in ("xfrm", "spPr/xfrm", "grpSpPr/xfrm"))
    frame = next((frame for frame in frames if frame is not None), None)
    return Box(*(number(setting(frame, *at)) for at in (("off", "x"), ("off", "y"), ("ext", "cx"), ("ext", "cy"))))
