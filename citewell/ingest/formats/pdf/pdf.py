"""Reads a PDF page by page, from its text layer or by OCR."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from citewell.ingest.formats import limits
from citewell.ingest.formats.pdf import ocr, pdf_scans
from citewell.ingest.formats.pdf.annotations import Annotations
from citewell.ingest.formats.pdf.covers import unseen_letters
from citewell.ingest.formats.pdf.drawings import Drawings, as_png, read_drawings, with_underscores
from citewell.ingest.formats.pdf.file import EmbeddedFiles, bookmarks, open_pdf, page_ranges, stated_facts
from citewell.ingest.formats.pdf.layout import lay_out
from citewell.ingest.formats.pdf.margins import Margins
from citewell.ingest.formats.pdf.markdown import compose, place_of
from citewell.ingest.formats.pdf.ruled import ruled_tables
from citewell.ingest.formats.pdf.shapes import Box, Page, Text, phrases_of
from citewell.ingest.formats.pdf.strikes import with_strikes
from citewell.ingest.formats.pdf.words import TextLayer, read_text_layer
from citewell.ingest.formats.pictures import MOST_PICTURES
from citewell.ingest.formats.values import Converted, Original, Picture

_PAGES_AHEAD = 12  # read before a page is laid out, to learn which of its lines repeat


def convert(original: Original) -> Iterator[Converted]:
    with open_pdf(original.data) as document:
        reader = _Reader(document, original)
        pages = reader.pages()
        outline, facts = bookmarks(document), stated_facts(document)
    yield compose(pages, outline, original.note_progress).finish(
        attachments=tuple(dict.fromkeys(reader.files.attachments)),
        pictures=tuple(Picture(place_of(page), data) for data, page in reader.pictures.items()),
        notices=tuple(reader.notices()),
        **facts,
    )


class _Reader:
    def __init__(self, document: pdfium.PdfDocument, original: Original) -> None:
        self.files = EmbeddedFiles()
        self.pictures: dict[bytes, Page] = {}  # a logo on every page is one picture
        self._document, self._original = document, original
        self._troubles: dict[tuple[str, str], list[int]] = defaultdict(list)  # by the words before and after the pages
        self._turned: set[str] = set()
        self._characters = 0
        self._is_xfa = document.get_formtype() == raw.FORMTYPE_XFA_FULL
        if not self._is_xfa:
            document.init_forms(raw.FPDF_FORMFILLINFO(version=2))  # with no script engine

    def pages(self) -> list[Page]:
        count = len(self._document)
        pages: list[Page] = []
        margins = Margins(count)
        for index in range(count + _PAGES_AHEAD):
            if index < count:
                pages.append(self._read(index + 1))
                margins.count(pages[-1])
            if (ready := index - _PAGES_AHEAD) >= 0:
                lay_out(pages[ready], margins, pages[ready - 1] if ready else None)
            self._original.note_progress()
        self.files.add_all(self._document)
        return pages

    def notices(self) -> Iterator[str]:
        for (before, after), numbers in self._troubles.items():
            yield f"{before}{page_ranges(sorted(set(numbers)))}{after}"
        if self._is_xfa:
            yield "its XFA form was not read; print it to a new PDF in Acrobat Reader"
        yield from self.files.notices

    def _read(self, number: int) -> Page:
        page = Page(number)
        with suppress(UnicodeError):
            label = " ".join(self._document.get_page_label(number - 1).split())[:40]
            page.label = "" if label == str(number) else label
        try:
            with closing(self._document[number - 1]) as source:
                self._fill(page, source)
        except pdfium.PdfiumError:
            self._troubles["", " could not be read, as the file is damaged there; export it again"].append(number)
        self._characters += sum(len(phrase.text) for phrase in page.phrases)
        limits.CHARACTERS.require(self._characters)
        return page

    def _fill(self, page: Page, source: pdfium.PdfPage) -> None:
        layer = read_text_layer(source, unseen := unseen_letters(source))
        if unseen:
            self._troubles["covered or invisible text on ", " was not read, as no reader shows it"].append(page.number)
        drawings = read_drawings(source, layer.frame)
        page.height = layer.frame.box(*layer.frame.bounds).height
        if layer.has_text_off_page:
            self._troubles["the text beyond the edges of ", " was not read, as no reader shows it"].append(page.number)
        is_garbled = pdf_scans.is_garbled(layer)
        layer = replace(layer, words=with_strikes(source, layer.frame, layer.words, drawings.rules))
        if is_garbled:
            words, turned = (
                [t for t in texts if t.order not in layer.garbled] for texts in (layer.words, layer.turned)
            )
            layer = replace(layer, words=words, turned=turned)
        if is_garbled or pdf_scans.is_scan(layer, drawings):
            layer = self._recognised(page, source, layer, is_garbled)
        annotations = Annotations(source, layer.frame, with_underscores(layer.words, drawings.rules), self.files)
        page.tables, taken = ruled_tables(drawings.rules, annotations.words + layer.turned)
        page.phrases = phrases_of(word for word in annotations.words if word.order not in taken)
        page.rules = [rule for rule in drawings.rules if rule.width > rule.height]
        # A watermark or a note down the margin is the same on every page.
        turned_texts = dict.fromkeys(text.text for text in layer.turned if text.order not in taken)
        page.asides = [text for text in turned_texts if text not in self._turned] + annotations.notes
        self._turned.update(turned_texts)
        if self._original.wants_pictures and not page.is_recognised:
            self._add_pictures(page, drawings)

    def _recognised(self, page: Page, source: pdfium.PdfPage, layer: TextLayer, is_garbled: bool) -> TextLayer:
        """The text layer is exact, so OCR only adds to it."""
        kind = "the garbled text on " if is_garbled else "the scanned text on "
        try:
            if self._missing_for_ocr:
                raise ocr.OcrError(self._missing_for_ocr)
            seen = pdf_scans.recognise(source, layer, self._original)
        except ocr.OcrError as error:
            self._troubles[kind, f" was not read, as {error}"].append(page.number)
            return layer
        known = [_widened(text) for text in (*phrases_of(layer.words), *layer.turned)] if not seen.turn else []
        added = [word for word in seen.words if not any(box.holds(word) for box in known)]
        if seen.confidence < pdf_scans.LEGIBLE or not added:
            if is_garbled or not layer.words or added:
                self._troubles["OCR found no legible text on ", "; check the OCR languages, or scan it again"].append(
                    page.number
                )
            return layer
        if seen.confidence < pdf_scans.SURE:
            self._troubles["OCR was unsure of ", "; check what is quoted from there"].append(page.number)
        page.is_recognised = True
        first = 1 + max((text.order for text in layer.words + layer.turned), default=0)
        added = [replace(word, order=first + word.order) for word in added]
        if seen.turn:
            page.height = page.height if seen.turn == 180 else layer.frame.box(*layer.frame.bounds).width
            return replace(layer, words=added, turned=phrases_of(layer.words) + layer.turned)
        return replace(layer, words=layer.words + added)

    @cached_property
    def _missing_for_ocr(self) -> str:
        return ocr.what_is_missing(self._original.ocr_languages)

    def _add_pictures(self, page: Page, drawings: Drawings) -> None:
        for _, image in drawings.images:
            if len(self.pictures) >= MOST_PICTURES:
                self._troubles[
                    "the pictures on ", f" are past the first {MOST_PICTURES}, and are not described"
                ].append(page.number)
                return
            if data := as_png(image):
                self.pictures.setdefault(data, page)


def _widened(text: Text) -> Box:
    margin = 0.3 * text.size
    return Box(text.left - margin, text.top - margin, text.right + margin, text.bottom + margin)
