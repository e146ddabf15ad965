"""Word documents. They have no fixed pages, so a passage is found by its headings and first words."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby, pairwise
from xml.etree.ElementTree import Element

from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.emphasis import BOLD_LEVEL, reads_as_heading
from citewell.ingest.formats.office.drawings import Drawings
from citewell.ingest.formats.office.package import Package, Part, number, setting
from citewell.ingest.formats.office.text import Block, as_line, as_markdown, comment_label
from citewell.ingest.formats.office.word_story import Margin, Reference, Story
from citewell.ingest.formats.office.word_styles import Styles
from citewell.ingest.formats.values import Converted, Original, Place

_PAGE_NUMBER = re.compile(r"\W*(?:\d{1,4}\b\W*){0,2}")
_TITLE_PAGE = 20  # blocks; further down, the title style marks a part
_Aside = tuple[Place, list[Block]]
_Step = tuple[list[Block], list[_Aside]]


def convert(original: Original) -> Iterator[Converted]:
    package = Package(original.data)
    reader, composer = _Reader(package, original), Composer()
    for place, blocks in reader.page_margins():
        _add_aside(composer, place, blocks)
    sections = reader.sections()
    body = [block for blocks, _ in sections for block in blocks]
    monospaced = sum(len(block.text) for block in body if block.kind == "monospaced")
    # A typewriter font marks code only in a document that is mostly set in another.
    is_typewritten = monospaced > 0.9 * sum(len(block.text) for block in body)
    for blocks, asides in sections:
        for is_contents, alike in groupby(blocks, lambda block: block.kind == "contents"):
            if is_contents:  # it repeats the headings, and would be found in their place
                composer.text_only(as_markdown(alike))
            else:
                is_code = not is_typewritten
                composer.prose(
                    as_markdown(replace(b, kind="code") if is_code and b.kind == "monospaced" else b for b in alike)
                )
        for place, aside in asides:
            _add_aside(composer, place, aside)
        original.note_progress()
    if reader.drawings.picture_count and not body:
        reader.drawings.notice("it holds pictures and no text; save it as a PDF to have their text recognised")
    title = next((" ".join(block.text.split()) for block in body[:_TITLE_PAGE] if block.kind == "title"), package.title)
    yield composer.finish(title=title, updated=package.updated, **reader.drawings.facts())


def _add_aside(composer: Composer, place: Place, blocks: list[Block]) -> None:
    """Its headings are not the document's."""
    markdown = as_markdown(replace(b, kind="paragraph") if b.kind in ("title", "heading") else b for b in blocks)
    composer.text_only(markdown)
    composer.passage(markdown, place)


def _with_bold_headings(steps: Iterator[_Step]) -> Iterator[_Step]:
    """A short bold paragraph heads the plain text, list or table that follows it."""
    end: _Step = ([], [])
    for (blocks, asides), (following, _) in pairwise(chain(steps, [end])):
        marked = [
            Block("heading", block.text, BOLD_LEVEL) if _heads(block, below) else block
            for block, below in pairwise([*blocks, *following[:1]])
        ]
        yield [*marked, *blocks[len(marked) :]], asides


def _heads(block: Block, below: Block) -> bool:
    is_over_text = not below.is_bold and below.kind not in ("title", "heading", "contents")
    return block.kind == "paragraph" and block.is_bold and is_over_text and reads_as_heading(block.text)


class _Reader:
    def __init__(self, package: Package, original: Original) -> None:
        self.drawings = Drawings(package, original.wants_pictures)
        self._note_progress = original.note_progress
        self._document, self._xml = package.main, package.main.xml()
        self._styles, self._margin = Styles(package.main), Margin()
        self._unread: dict[tuple[str, str], tuple[Part, Element]] = {}
        for kind in ("footnote", "endnote", "comment"):
            for part in package.main.all_of(f"{kind}s"):
                self._unread |= {(kind, note.get("id", "")): (part, note) for note in part.xml().iterfind(kind)}
            self._margin.counts[kind] = number(setting(self._xml, f".//sectPr/{kind}Pr/numStart"), 1) - 1

    def page_margins(self) -> Iterator[_Aside]:
        """Each different header and footer, unless it is only a page number."""
        seen = set()
        for kind in ("header", "footer"):
            place = Place(f"page {kind}")
            for link_id in dict.fromkeys(link.get("r_id") for link in self._xml.iter(f"{kind}Reference")):
                if part := self._document.linked(link_id):
                    blocks = self._story(part, place).blocks(part.xml())
                    if (text := as_line(blocks)) not in seen and not _PAGE_NUMBER.fullmatch(text):
                        seen.add(text)
                        yield place, blocks

    def sections(self) -> list[_Step]:
        """The body, cut before each heading that follows notes or comments, so that they stay under their own."""
        sections: list[_Step] = [([], [])]
        for count, (blocks, asides) in enumerate(_with_bold_headings(self._steps())):
            if blocks and blocks[0].kind in ("title", "heading") and sections[-1][1]:
                sections.append(([], []))
            sections[-1][0].extend(blocks)
            sections[-1][1].extend(asides)
            if count % 500 == 0:
                self._note_progress()
        return sections

    def _steps(self) -> Iterator[_Step]:
        for blocks in self._story(self._document, Place("picture")).steps(self._xml):
            asides: list[_Aside] = []
            while self._margin.waiting:
                asides.extend(self._aside(self._margin.waiting.popleft()))
            if blocks or asides:
                yield blocks, asides

    def _aside(self, reference: Reference) -> Iterator[_Aside]:
        if (found := self._unread.pop((reference.kind, reference.id), None)) is None:
            return
        part, note = found
        if reference.kind == "comment":
            place = Place(comment_label(note.get("author", ""), note.get("date", "")))
            anchor = " ".join(self._margin.anchors.get(reference.id, "").split())
            opening = f"C{place.locator[1:]}" + (f', on "{anchor}":' if anchor else ":")
        else:
            place, opening = Place(f"{reference.kind} {reference.label}"), f"{reference.mark}:"
        blocks = self._story(part, place).blocks(note)
        if blocks and blocks[0].kind == "paragraph":
            yield place, [Block("paragraph", f"{opening} {blocks[0].text.strip()}"), *blocks[1:]]
        elif blocks:
            yield place, [Block("paragraph", opening), *blocks]

    def _story(self, part: Part, place: Place) -> Story:
        # Each has its own open comments, so that a note's words are never quoted as the body's.
        margin = Margin(self._margin.waiting, self._margin.anchors, self._margin.counts)
        return Story(part, self._styles, self.drawings, margin, place)
