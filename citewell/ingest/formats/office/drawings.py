"""What Word and PowerPoint both draw: shapes' text, charts, diagrams, pictures and embedded files."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from citewell.ingest.formats.office.charts import chart_blocks
from citewell.ingest.formats.office.math import equation_text
from citewell.ingest.formats.office.package import Package, Part, number, setting
from citewell.ingest.formats.office.text import Block, Run, joined
from citewell.ingest.formats.values import Attachment, Picture, Place

_PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp")
# Office appends this kind of line to a description that it guessed, which nobody wrote or checked.
_GUESSED = ("automatically generated", "ai-generated content")


def drawn_text(paragraph: Element, part: Part) -> str:
    runs = []
    for child in paragraph:
        if child.tag in ("r", "fld"):
            address = part.address(setting(child, "rPr/hlinkClick", "r_id"))
            is_struck = setting(child, "rPr", "strike") not in ("", "noStrike")
            is_raised = number(setting(child, "rPr", "baseline").removesuffix("%")) > 0
            runs.append(Run(child.findtext("t", ""), address, is_struck, is_raised))
        elif child.tag == "br":
            runs.append(Run("\n"))
        elif child.tag == "m":
            runs.append(Run("".join(map(equation_text, child))))
    return joined(runs).replace("_x000B_", "\n")


class Drawings:
    """Reads drawings, and gathers what they hold besides text."""

    def __init__(self, package: Package, wants_pictures: bool, reads_macros: bool = False) -> None:
        self._wants_pictures = wants_pictures
        self.picture_count = 0
        self._pictures: dict[str, Picture] = {}
        self._attachments: dict[str, Attachment] = {}
        self._notices: dict[str, None] = {}
        if not reads_macros and any(package.main.all_of("vbaProject")):
            self.notice("its macros are not read")

    def notice(self, clause: str) -> None:
        self._notices[clause] = None

    def facts(self) -> dict[str, Any]:
        found = {"pictures": self._pictures.values(), "attachments": self._attachments.values()}
        return {"notices": tuple(self._notices), **{name: tuple(values) for name, values in found.items()}}

    def blocks(self, element: Element, part: Part, place: Place) -> Iterator[Block]:
        """Of this element alone; the caller walks the tree."""
        if element.tag in ("docPr", "cNvPr"):
            description = " ".join((element.get("descr") or element.get("title", "")).split())
            is_file_name = description.lower().endswith(_PICTURE_ENDINGS)
            if description and not is_file_name and not any(mark in description.lower() for mark in _GUESSED):
                yield Block("paragraph", f"Picture: {description}")
        elif element.tag in ("blip", "imagedata"):
            self.picture_count += 1
            picture = part.linked(element.get("r_embed") or element.get("r_id")) if self._wants_pictures else None
            if picture and picture.name.lower().endswith(_PICTURE_ENDINGS) and picture.name not in self._pictures:
                self._pictures[picture.name] = Picture(place, picture.data())
        elif element.tag == "chart":
            chart = part.linked(element.get("r_id"))
            blocks = list(chart_blocks(chart.xml())) if chart else []
            if not any(block.rows for block in blocks):
                self.notice("a chart has no saved figures to read")
            yield from blocks
        elif element.tag == "relIds" and (diagram := part.linked(element.get("r_dm"))):
            yield from _diagram_items(diagram)
        elif element.tag in ("OLEObject", "oleObj", "objectEmbed", "altChunk", "subDoc"):
            yield from self._embedded(element, part.linked(element.get("r_id")))
        elif element.tag in ("videoFile", "audioFile", "contentPart"):
            self.notice("its video, sound and handwriting are not read")

    def _embedded(self, element: Element, file: Part | None) -> Iterator[Block]:
        if file is None or file.name.lower().endswith(".bin"):
            program = element.get("ProgID") or element.get("progId") or "of unknown kind"
            self.notice(f"an embedded or linked object ({program}) is not read; save it as a file of its own")
        elif file.name not in self._attachments:
            self._attachments[file.name] = Attachment(posixpath.basename(file.name), file.data())
            yield Block("paragraph", f"Embedded file: {posixpath.basename(file.name)}")


def _diagram_items(diagram: Part) -> Iterator[Block]:
    """SmartArt as the outline that its author typed."""
    model = diagram.xml()
    points = {point.get("modelId"): point for point in model.iterfind("ptLst/pt")}
    children = defaultdict(list)
    for link in sorted(model.iterfind("cxnLst/cxn"), key=lambda link: number(link.get("srcOrd"))):
        if link.get("type", "parOf") == "parOf":
            children[link.get("srcId")].append(link.get("destId"))
    # The root comes first; any point that it does not reach follows.
    waiting = [(name, 0) for name in sorted(points, key=lambda name: points[name].get("type") != "doc")][::-1]
    while waiting:
        name, level = waiting.pop()
        if (point := points.pop(name, None)) is not None:
            if text := " ".join(drawn_text(paragraph, diagram) for paragraph in point.iterfind("t/p")).strip():
                yield Block("item", text, level)
            waiting.extend((child, level + 1) for child in reversed(children[name]))
