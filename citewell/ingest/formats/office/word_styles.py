"""What a Word paragraph's style makes of it, and the number that Word shows before it."""

import re
from collections import defaultdict
from typing import Literal
from xml.etree.ElementTree import Element

from citewell.ingest.formats.office.package import TRUE, Part, is_on, number, setting
from citewell.ingest.formats.office.text import Block, numeral

# Word saves its own styles under English names in every language. Other programs translate them.
_HEADING = re.compile(
    r"(?:heading|[üu]?berschrift|titre|t[ií]?tulo|titolo|kop|rubrik|overskrift|otsikko|nadpis|nagłówek|заголовок"
    r"|見出し|标题|標題|제목) ?([1-9])"
)
_CODE = re.compile(r"\b(?:source ?code|code ?(?:block|listing|sample|snippet)|preformatted|verbatim)\b|^(?:code|sql)$")
_MONOSPACED = re.compile(r"courier|consolas|menlo|monaco|lucida console|cascadia|\bmono\b|\bcode\b", re.IGNORECASE)
_LONGEST_HEADING = 200
_LEVELS = 9
_FIRST_ROW = 0x20
_INDENT = 720
_LEAST_LIFT = 6  # half-points; less only aligns a line
_LONGEST_INHERITANCE = 20


class Styles:
    def __init__(self, document: Part) -> None:
        self._styles = {style.get("styleId", ""): style for style in document.xml_of("styles").iterfind("style")}
        self._lineages: dict[str, list[Element]] = {}
        numbering = document.xml_of("numbering")
        self._lists = {entry.get("numId", ""): entry for entry in numbering.iterfind("num")}
        self._schemes = {entry.get("abstractNumId", ""): entry for entry in numbering.iterfind("abstractNum")}
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def block(self, paragraph: Element, text: str) -> Block:
        """To be called once for each paragraph in order, empty ones too, as it counts the numbered ones."""
        style_id = setting(paragraph, "pPr/pStyle")
        holders = [paragraph, *self._lineage(style_id)]
        names = [setting(style, "name").lower() for style in holders[1:]] or [style_id.lower()]
        item = self._item(holders, text)
        numbered = f"{item.label} {text}" if item and item.label else text
        if re.fullmatch(r"toc ?[1-9]", names[0]):
            return Block("contents", text)
        if len(numbered) <= _LONGEST_HEADING and text.strip():
            if names[0] == "title":
                return Block("title", text, 1)
            if level := _heading_level(holders, names):
                return Block("heading", numbered, level)
        if any(map(_CODE.search, names)):
            return Block("code", text)
        kind: Literal["monospaced", "paragraph"] = "monospaced" if self._is_monospaced(holders) else "paragraph"
        return item or Block(kind, text, is_bold="caption" not in names and self._is_bold(holders))

    def marks_first_row(self, table: Element) -> bool:
        """Word switches the header row on for every table, so it counts only if the style shows it."""
        flags = setting(table, "tblPr/tblLook")
        is_flagged = bool(re.fullmatch(r"[0-9A-Fa-f]{4}", flags) and int(flags, 16) & _FIRST_ROW)
        styles = self._lineage(setting(table, "tblPr/tblStyle"))
        is_shown = any(style.find("tblStylePr[@type='firstRow']") is not None for style in styles)
        return is_shown and (is_flagged or setting(table, "tblPr/tblLook", "firstRow") in TRUE)

    def has(self, run: Element, effect: str, paragraph_style: str) -> bool:
        holders = (*self._run_holders(run), *self._lineage(paragraph_style))
        return is_on(next((h for h in holders if h.find(f"rPr/{effect}") is not None), None), f"rPr/{effect}")

    def is_raised(self, run: Element) -> bool:
        """LibreOffice may write a superscript as smaller text in a higher position."""
        holders = self._run_holders(run)
        is_lifted = number(_inherited(holders, "rPr/position")) >= _LEAST_LIFT
        return is_lifted or _inherited(holders, "rPr/vertAlign") == "superscript"

    def _run_holders(self, run: Element) -> list[Element]:
        return [run, *self._lineage(setting(run, "rPr/rStyle"))]

    def _lineage(self, style_id: str) -> list[Element]:
        """The style and those that it is based on."""
        if style_id not in self._lineages:
            lineage = self._lineages[style_id] = []
            style = self._styles.get(style_id)
            while style is not None and len(lineage) < _LONGEST_INHERITANCE:
                lineage.append(style)
                style = self._styles.get(setting(style, "basedOn"))
        return self._lineages[style_id]

    def _is_bold(self, holders: list[Element]) -> bool:
        runs = [run for run in holders[0].iter("r") if run.findtext("t", "").strip()]
        stating = (
            next((h for h in (*self._run_holders(run), *holders[1:]) if h.find("rPr/b") is not None), None)
            for run in runs
        )
        return bool(runs) and all(is_on(holder, "rPr/b") for holder in stating)

    def _is_monospaced(self, holders: list[Element]) -> bool:
        runs = [run for run in holders[0].iterfind("r") if run.findtext("t", "").strip()]
        if not runs:
            return bool(_MONOSPACED.search(_inherited(holders, ".//rPr/rFonts", "ascii")))
        fonts = (_inherited([*self._run_holders(run), *holders[1:]], "rPr/rFonts", "ascii") for run in runs)
        return all(map(_MONOSPACED.search, fonts))

    def _item(self, holders: list[Element], text: str) -> Block | None:
        list_id = _inherited(holders, "pPr/numPr/numId")
        entry, scheme = self._lists.get(list_id), self._scheme(list_id)
        if entry is None or scheme is None:
            return None
        levels = {number(level.get("ilvl")): level for level in (*scheme.iterfind("lvl"), *entry.iter("lvl"))}
        style_ids = {style.get("styleId") for style in holders[1:]}
        of_style = next((depth for depth, level in levels.items() if setting(level, "pStyle") in style_ids), 0)
        depth = min(max(number(_inherited(holders, "pPr/numPr/ilvl"), of_style), 0), _LEVELS - 1)
        if (level := levels.get(depth)) is None:
            return Block("item", text, _INDENT * (depth + 1))
        # Lists of one scheme count on from each other, unless one says where it starts.
        counts = self._counts[scheme]
        restart = setting(entry, f"lvlOverride[@ilvl='{depth}']/startOverride")
        if restart and (list_id, depth) not in self._begun:
            self._begun.add((list_id, depth))
            counts[depth] = number(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else number(setting(level, "start"), 1)
        for other in range(_LEVELS):
            if other < depth:
                counts.setdefault(other, number(setting(levels.get(other), "start"), 1))
            elif other > depth and setting(levels.get(other), "lvlRestart") != "0":
                counts.pop(other, None)
        placed = [holders[0], level, *holders[1:]]
        indent = _inherited(placed, "pPr/ind", "left") or _inherited(placed, "pPr/ind", "start")
        return Block("item", text, number(indent, _INDENT * (depth + 1)) + depth, _label(level, levels, counts))

    def _scheme(self, list_id: str) -> Element | None:
        scheme = self._schemes.get(setting(self._lists.get(list_id), "abstractNumId"))
        if shared := setting(self._styles.get(setting(scheme, "numStyleLink")), "pPr/numPr/numId"):
            return self._schemes.get(setting(self._lists.get(shared), "abstractNumId"))
        return scheme


def _inherited(holders: list[Element], path: str, attribute: str = "val") -> str:
    return next(filter(None, (setting(holder, path, attribute) for holder in holders)), "")


def _heading_level(holders: list[Element], names: list[str]) -> int:
    if outline := _inherited(holders, "pPr/outlineLvl"):
        return number(outline) + 1 if 0 <= number(outline) < _LEVELS else 0
    return next((int(match[1]) for match in map(_HEADING.fullmatch, names) if match), 0)


def _label(level: Element, levels: dict[int, Element], counts: dict[int, int]) -> str:
    def shown(mark: re.Match[str]) -> str:
        depth = int(mark[1]) - 1
        form = "decimal" if is_on(level, "isLgl") else setting(levels.get(depth), "numFmt")
        return "" if form in ("none", "bullet") else numeral(counts.get(depth, 1), form)

    return "" if setting(level, "numFmt") == "bullet" else re.sub(r"%([1-9])", shown, setting(level, "lvlText")).strip()
