"""Reads one flow of Word text (the body, a note, a header) into blocks, with its tracked changes accepted."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

from citewell.ingest.formats import limits
from citewell.ingest.formats.office.drawings import Drawings
from citewell.ingest.formats.office.math import equation_text
from citewell.ingest.formats.office.package import Part, is_on, number, setting
from citewell.ingest.formats.office.tables import Cell, table_blocks
from citewell.ingest.formats.office.text import Block, Run, as_line, joined
from citewell.ingest.formats.office.word_runs import UNKNOWN_SYMBOL, Fields, characters, link_in
from citewell.ingest.formats.office.word_styles import Styles
from citewell.ingest.formats.values import Place

_NOT_SHOWN = frozenset({"del", "moveFrom", "pPr", "sdtPr", "sdtEndPr", "tcPr", "trPr", "tblPr", "sectPr"})
_DRAWN = frozenset({"drawing", "pict", "object", "contentPart"})
_LONGEST_ANCHOR = 100
_WIDEST_TABLE = 64


@dataclass(frozen=True)
class Reference:
    kind: str  # "footnote", "endnote" or "comment"
    id: str
    label: str = ""  # a note's number, as the reader counts

    @property
    def mark(self) -> str:
        return f"[^{'e' if self.kind == 'endnote' else ''}{self.label}]"


@dataclass
class Margin:
    """The notes and comments that the text has referred to so far."""

    waiting: deque[Reference] = field(default_factory=deque)
    anchors: dict[str, str] = field(default_factory=dict)  # the first words that each comment is about
    counts: dict[str, int] = field(default_factory=dict)
    _open: set[str] = field(default_factory=set)

    def refer(self, kind: str, note_id: str, own_mark: str) -> str:
        self.counts[kind] = self.counts.get(kind, 0) + (not own_mark)
        self.waiting.append(Reference(kind, note_id, own_mark or str(self.counts[kind])))
        return self.waiting[-1].mark

    def follow(self, element: Element) -> None:
        comment_id = element.get("id", "")
        if element.tag == "commentRangeStart":
            self._open.add(comment_id)
        elif element.tag == "commentRangeEnd":
            self._open.discard(comment_id)
        elif element.tag == "commentReference":
            self.waiting.append(Reference("comment", comment_id))

    def pass_over(self, text: str) -> None:
        for comment_id in list(self._open):
            anchor = self.anchors[comment_id] = self.anchors.get(comment_id, "") + text
            if len(anchor) > _LONGEST_ANCHOR:  # cut at a space, as half a figure is another figure
                self.anchors[comment_id] = anchor[:_LONGEST_ANCHOR].rpartition(" ")[0] + " …"
                self._open.remove(comment_id)


class Story:
    def __init__(self, part: Part, styles: Styles, drawings: Drawings, margin: Margin, place: Place) -> None:
        self._part, self._styles, self._drawings, self._margin = part, styles, drawings, margin
        self._place = place
        self._fields = Fields()
        self._style = ""  # of the paragraph being read

    def blocks(self, container: Element) -> list[Block]:
        return [block for blocks in self.steps(container) for block in blocks]

    def steps(self, container: Element) -> Iterator[list[Block]]:
        """The blocks of each paragraph or table in turn."""
        carried: list[Run] = []
        for element in _within(container, "p", "tbl", "altChunk"):
            if element.tag == "p":
                drawn: list[Block] = []
                self._style = setting(element, "pPr/pStyle")
                carried.extend(self._runs(element, drawn))
                self._fields.end_paragraph()
                if any(element.find(f"pPr/rPr/{change}") is not None for change in ("del", "moveFrom")):
                    yield drawn  # its end is deleted, so it runs on into the next
                    continue
                block, carried = self._styles.block(element, joined(carried)), []
                self._margin.pass_over(" ")
                yield [block, *drawn] if block.text.strip() or block.kind in ("code", "monospaced") else drawn
            else:
                before, carried = [Block("paragraph", joined(carried))] if carried else [], []
                yield [*before, *(self._table(element) if element.tag == "tbl" else self._drawn(element))]
        if carried:
            yield [Block("paragraph", joined(carried))]

    def _runs(self, element: Element, drawn: list[Block], address: str = "") -> Iterator[Run]:
        for child in filter(_is_shown, element):
            self._margin.follow(child)
            if child.tag == "r":
                yield from self._run(child, drawn, address)
            elif child.tag in ("oMath", "oMathPara"):
                yield Run(equation_text(child))
            elif child.tag == "subDoc":
                drawn.extend(self._drawn(child))
            else:
                linked = self._part.address(child.get("r_id"))
                linked = linked and "#".join(filter(None, (linked, child.get("anchor"))))
                yield from self._runs(child, drawn, linked or link_in(child.get("instr", "")) or address)

    def _run(self, run: Element, drawn: list[Block], address: str) -> Iterator[Run]:
        is_hidden = is_struck = is_raised = False
        if self._style or run.find("rPr") is not None:
            is_hidden, is_raised = self._styles.has(run, "vanish", self._style), self._styles.is_raised(run)
            is_struck = any(self._styles.has(run, effect, self._style) for effect in ("strike", "dstrike"))
        for child in run:
            is_shown = not self._fields.is_in_instruction
            self._fields.follow(child)
            self._margin.follow(child)
            if not is_shown or child.tag == "rPr":
                continue
            if is_hidden:
                if child.tag == "t" or child.tag in _DRAWN:
                    self._drawings.notice("text formatted as hidden is not read")
            elif child.tag in ("footnoteReference", "endnoteReference"):
                has_own_mark = child.get("customMarkFollows") in ("1", "true", "on")
                own_mark = ("".join(map(characters, run)) or "*") if has_own_mark else ""
                yield Run(self._margin.refer(child.tag.removesuffix("Reference"), child.get("id", ""), own_mark))
                if has_own_mark:
                    return
            elif child.tag in _DRAWN:
                drawn.extend(self._drawn(child))
            elif child.tag == "ruby":
                yield from (base for word in child.iterfind("rubyBase") for base in self._runs(word, drawn, address))
            elif text := characters(child):
                if text == UNKNOWN_SYMBOL:
                    self._drawings.notice(f"some signs from symbol fonts are not known, and stand as {UNKNOWN_SYMBOL}")
                self._margin.pass_over(text)
                yield Run(text, address or self._fields.address, is_struck, is_raised)

    def _drawn(self, element: Element) -> Iterator[Block]:
        if element.tag == "txbxContent":
            boxed = Story(self._part, self._styles, self._drawings, self._margin, self._place).blocks(element)
            yield from (replace(block, is_bold=False) for block in boxed)  # it heads nothing beyond its box
        elif element.tag == "textpath" and element.get("string"):  # WordArt, and watermarks such as DRAFT
            yield Block("paragraph", element.get("string", ""))
        elif element.tag != "cNvPr":  # it repeats the description in `docPr`
            yield from self._drawings.blocks(element, self._part, self._place)
            for child in element:
                yield from self._drawn(child)

    def _table(self, table: Element) -> Iterator[Block]:
        rows = [row for row in _within(table, "tr") if row.find("trPr/del") is None]
        cells = [[cell for cell in _within(row, "tc") if cell.find("tcPr/cellDel") is None] for row in rows]
        limits.CELLS.require(sum(map(len, cells)))
        contents = {cell: self.blocks(cell) for row in cells for cell in row}
        is_layout = all(len(row) <= 1 for row in cells)
        if is_layout or (len(rows) == 1 and any(len(blocks) > 1 for blocks in contents.values())):
            yield from (block for blocks in contents.values() for block in blocks)
            return
        grid = []
        for row, its_cells in zip(rows, cells, strict=True):
            line = [Cell()] * min(number(setting(row, "trPr/gridBefore")), _WIDEST_TABLE)
            for cell in its_cells:
                joins = _continues(cell, "hMerge"), _continues(cell, "vMerge")
                line.append(Cell(as_line(contents[cell]), *joins, _is_marked(cell, contents[cell])))
                span = min(number(setting(cell, "tcPr/gridSpan"), 1), _WIDEST_TABLE)
                line.extend([Cell("", True, line[-1].joins_above)] * (span - 1))
            grid.append(line)
        marked = next((count for count, row in enumerate(rows) if not is_on(row, "trPr/tblHeader")), 0)
        yield from table_blocks(grid, marked, self._styles.marks_first_row(table))


def _is_shown(element: Element) -> bool:
    """An unfilled content control shows a prompt in a style of its own, which nobody wrote."""
    if element.tag == "sdt" and is_on(element, "sdtPr/showingPlcHdr"):
        return element.find("sdtContent//r/rPr/rStyle") is None
    return element.tag not in _NOT_SHOWN


def _within(container: Element, *tags: str) -> Iterator[Element]:
    """The outermost of these, through content controls and other wrappers."""
    for child in container:
        if child.tag in tags:
            yield child
        elif _is_shown(child) or (child.tag == "sdt" and tags == ("tc",)):  # an unfilled cell keeps its column
            yield from _within(child, *tags)


def _is_marked(cell: Element, blocks: list[Block]) -> bool:
    is_shaded = setting(cell, "tcPr/shd", "fill").lower() not in ("", "auto", "ffffff")
    return is_shaded or (bool(blocks) and all(block.is_bold or block.kind == "heading" for block in blocks))


def _continues(cell: Element, merge: str) -> bool:
    return cell.find(f"tcPr/{merge}") is not None and setting(cell, f"tcPr/{merge}") != "restart"
