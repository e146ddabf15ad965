"""PowerPoint presentations, slide by slide, with their notes and comments."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from xml.etree.ElementTree import Element

from citewell.core.counts import counted
from citewell.core.document import Chunk
from citewell.ingest.formats import limits
from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.office.drawings import Drawings, drawn_text
from citewell.ingest.formats.office.package import Package, Part
from citewell.ingest.formats.office.shapes import Shapes
from citewell.ingest.formats.office.text import Block, as_markdown, comment_label
from citewell.ingest.formats.values import Converted, Original, Place

_LONGEST_HEADING = 200


def convert(original: Original) -> Iterator[Converted]:
    package = Package(original.data)
    entries = package.main.xml().findall("sldIdLst/sldId")
    limits.PAGES.require(len(entries))
    deck = _Deck(package, original.wants_pictures)
    titles = []
    for position, entry in enumerate(entries, 1):
        if slide := package.main.linked(entry.get("r_id")):
            titles.append(deck.add(slide, position))
        else:
            deck.drawings.notice(f"slide {position} is missing from the file")
        original.note_progress()
    if deck.pictured_slides:
        deck.drawings.notice(
            f"on {counted(deck.pictured_slides, 'slide')} there are only pictures, whose text is not read"
        )
    title = next(iter(titles), "") or package.title
    whole = deck.composer.finish(title=title, updated=package.updated, **deck.drawings.facts())
    yield replace(whole, chunks=tuple(deck.chunks))


class _Deck:
    def __init__(self, package: Package, wants_pictures: bool) -> None:
        self.composer, self.drawings = Composer(), Drawings(package, wants_pictures)
        people = (*package.main.xml_of("commentAuthors"), *package.main.xml_of("authors"))
        self._authors = {person.get("id"): person.get("name", "") for person in people}
        self._templates: dict[str, list[Element]] = {}
        self._footers: set[str] = set()
        self._heading = ""
        self.chunks: list[Chunk] = []
        self.pictured_slides = 0

    def add(self, slide: Part, position: int) -> str:
        """Returns its title."""
        xml = slide.xml()
        is_hidden = xml.get("show") in ("0", "false")
        locator = f"slide {position}{' (hidden)' if is_hidden else ''}"
        earlier_pictures = self.drawings.picture_count
        blocks = self._blocks(slide, xml, Place(locator))
        first = next((block for block in blocks if block.kind == "title" and len(block.text) <= _LONGEST_HEADING), None)
        title = first.text if first else ""
        self._heading = (title or f"Slide {position}") + (" (hidden slide)" if is_hidden else "")
        self.composer.heading(self._heading, 1)
        body = [Block("paragraph", b.text) if b.kind == "title" else b for b in blocks if b is not first]
        self._write(body, Place(locator), title)
        self.pictured_slides += not body and self.drawings.picture_count > earlier_pictures
        for notes in slide.all_of("notesSlide"):
            place = Place(f"{locator}, notes")
            if spoken := self._blocks(notes, notes.xml(), place):
                self.composer.text_only("Notes:")
                self._write([Block("paragraph", b.text) if b.kind == "title" else b for b in spoken], place)
        for part in slide.all_of("comments"):
            for comment in (element for element in part.xml().iter() if element.tag in ("cm", "reply")):
                self._comment(comment, part, locator)
        return title

    def _blocks(self, part: Part, xml: Element, place: Place) -> list[Block]:
        shapes = Shapes(part, self._templates_of(part), self.drawings, place)
        blocks = [block for tree in xml.iterfind("cSld/spTree") for block in shapes.blocks(tree)]
        blocks.extend(Block("paragraph", footer) for footer in shapes.footers if footer and footer not in self._footers)
        self._footers.update(shapes.footers)
        return blocks

    def _templates_of(self, slide: Part) -> list[Element]:
        for layout in slide.all_of("slideLayout"):
            if layout.name not in self._templates:
                self._templates[layout.name] = [layout.xml(), layout.xml_of("slideMaster")]
            return self._templates[layout.name]
        return []

    def _comment(self, comment: Element, part: Part, locator: str) -> None:
        paragraphs = (drawn_text(paragraph, part) for paragraph in comment.iterfind("txBody/p"))
        if text := (comment.findtext("text") or "\n".join(paragraphs)).strip():
            written = comment.get("dt") or comment.get("created", "")
            label = comment_label(self._authors.get(comment.get("authorId"), ""), written)
            self._write([Block("paragraph", f"C{label[1:]}: {text}")], Place(f"{locator}, {label}"))

    def _write(self, blocks: list[Block], place: Place, title: str = "") -> None:
        """A slide's title often states its finding, so it opens the first passage, where it can be quoted."""
        opening = as_markdown([Block("paragraph", title)])
        if not blocks or blocks[0].kind == "table" or blocks[0].caption:
            self._write_part([], place, "", opening)
            opening = ""
        for caption, alike in groupby(blocks, lambda block: block.caption):
            self._write_part(list(alike), place, caption, opening)
            opening = ""

    def _write_part(self, blocks: list[Block], place: Place, caption: str, opening: str) -> None:
        composer = Composer()  # one for each part, or a column's caption would stand above the notes too
        composer.text_only(caption and f"## {caption}")
        if not blocks:
            composer.passage(opening, place)
        for is_table, alike in groupby(blocks, lambda block: block.kind == "table"):
            if is_table:
                for table in alike:
                    composer.table(table.rows[0], table.rows[1:], lambda *rows: place)
            else:
                markdown = as_markdown(alike)
                composer.text_only(markdown)
                composer.passage(f"{opening or (caption and f'## {caption}')}\n\n{markdown}", place)
            opening = ""
        part, heading = composer.finish(), " > ".join(filter(None, (self._heading, caption)))
        self.composer.text_only(part.text)
        self.chunks += [replace(chunk, heading=heading) for chunk in part.chunks]
