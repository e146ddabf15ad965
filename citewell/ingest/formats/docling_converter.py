"""Reads a PDF, DOCX or PPTX file with Docling, which the user installs and selects."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib.util import find_spec
from itertools import groupby
from pathlib import PurePath
from typing import Any

from citewell.core.errors import one_line
from citewell.core.fences import fenced
from citewell.ingest.formats import limits
from citewell.ingest.formats.composer import Composer, as_plain_text
from citewell.ingest.formats.pdf import ocr
from citewell.ingest.formats.pdf.file import EmbeddedFiles, open_pdf, page_ranges, stated_facts
from citewell.ingest.formats.values import Converted, Original, Place, UnreadableError
from citewell.ingest.tables import markdown_table

_INSTALL = "run `pip install docling`, or select the built-in converter"
_PAGES_AT_ONCE = 4  # Docling reports no progress, and a converter that is silent for long is taken to hang

_Locate = Callable[[int], Place]


def convert(original: Original) -> Iterator[Converted]:
    if find_spec("docling") is None:
        raise UnreadableError(f"it is set to be read with Docling, which is not installed; {_INSTALL}")
    ending = PurePath(original.name).suffix.lower()
    try:
        converted = _convert_pdf(original) if ending == ".pdf" else _convert_office(original, ending)
    except ImportError as error:
        raise UnreadableError(f"Docling lacks a part that it needs ({one_line(error, 150)}); {_INSTALL}") from error
    except OSError as error:  # as Hugging Face's errors are
        advice = "run `docling-tools models download`, or select the built-in converter"
        raise UnreadableError(f"Docling could not load its models ({one_line(error, 150)}); {advice}") from error
    yield converted


def _convert_office(original: Original, ending: str) -> Converted:
    from docling.document_converter import DocumentConverter

    is_slides = ending.startswith((".pp", ".pot"))
    writer = _Writer(lambda number: Place(f"slide {number}") if is_slides else Place())
    writer.add(DocumentConverter(), "file.pptx" if is_slides else "file.docx", original)
    return writer.composer.finish(notices=tuple(writer.notices))


def _convert_pdf(original: Original) -> Converted:
    files, scans = EmbeddedFiles(), set()
    with open_pdf(original.data) as document:  # names a cut or protected file, where Docling would not
        count, facts = len(document), stated_facts(document)
        for number, page in enumerate(document, 1):
            with closing(page):
                if not page.get_textpage().count_chars() and next(page.get_objects(), None):
                    scans.add(number)
            original.note_progress()
        files.add_all(document)
    no_ocr = ocr.what_is_missing(original.ocr_languages)
    converter = _pdf_converter([] if no_ocr else original.ocr_languages.split("+"))
    writer = _Writer(lambda number: Place(f"page {number}{' (OCR)' * (number in scans)}", f"#page={number}"))
    for first in range(1, count + 1, _PAGES_AT_ONCE):
        writer.add(converter, "file.pdf", original, page_range=(first, min(first + _PAGES_AT_ONCE - 1, count)))
    if scans and no_ocr:
        writer.notices.append(f"the scanned text on {page_ranges(sorted(scans))} was not read, as {no_ocr}")
    notices = tuple(dict.fromkeys(writer.notices + files.notices))
    return writer.composer.finish(attachments=tuple(files.attachments), notices=notices, **facts)


def _pdf_converter(ocr_languages: list[str]) -> Any:
    from docling.datamodel.base_models import InputFormat
    from docling.datamodel.pipeline_options import PdfPipelineOptions, TesseractCliOcrOptions
    from docling.document_converter import DocumentConverter, PdfFormatOption

    options = PdfPipelineOptions(do_ocr=bool(ocr_languages), ocr_options=TesseractCliOcrOptions(lang=ocr_languages))
    return DocumentConverter(format_options={InputFormat.PDF: PdfFormatOption(pipeline_options=options)})


class _Writer:
    def __init__(self, locate: _Locate) -> None:
        self.composer = Composer()
        self.notices: list[str] = []
        self._locate = locate
        self._running: set[str] = set()

    def add(self, converter: Any, name: str, original: Original, **options: Any) -> None:
        from docling.datamodel.base_models import ConversionStatus, DocumentStream

        source = DocumentStream(name=name, stream=io.BytesIO(original.data))
        result = converter.convert(source, raises_on_error=False, **options)
        limits.PAGES.require(result.input.page_count)
        cause = one_line("; ".join(error.error_message for error in result.errors) or "it gave no reason", 200)
        if result.status == ConversionStatus.PARTIAL_SUCCESS:
            self.notices.append(f"Docling read only part of it ({cause}); try the built-in converter")
        elif result.status != ConversionStatus.SUCCESS:
            raise UnreadableError(f"Docling could not read it ({cause}); try the built-in converter")
        for number, blocks in groupby(self._blocks(result.document), key=lambda block: block[0]):
            self.composer.prose("\n\n".join(markdown for _, markdown in blocks), self._locate(number))
        original.note_progress()

    def _blocks(self, document: Any) -> Iterator[tuple[int, str]]:
        """Markdown with the number of its page or slide."""
        from docling_core.types.doc import ContentLayer

        layers = {ContentLayer.BODY, ContentLayer.FURNITURE, ContentLayer.NOTES}
        number = 1
        written: set[str] = set()  # what a table or a paragraph has taken in
        for item, _ in document.iterate_items(with_groups=True, traverse_pictures=True, included_content_layers=layers):
            if item.self_ref in written:
                continue
            number = next((source.page_no for source in getattr(item, "prov", ())), number)
            if markdown := self._markdown(item, document, written):
                yield number, markdown

    def _markdown(self, item: Any, document: Any, written: set[str]) -> str:
        label = item.label.value
        if label in ("table", "document_index"):
            notes = {reference.cref for reference in (*item.captions, *item.footnotes)}
            for child in item.children:
                if child.cref not in notes:
                    written.update(part.self_ref for part in _parts(child.resolve(document), document))
            rows = [[cell.text for cell in row] for row in item.data.grid]
            return markdown_table(rows) if rows and rows[0] else ""
        if label == "inline":  # one paragraph, in runs of different formats
            return as_plain_text(_runs(item, document, written))
        text = _linked(item)
        if label == "list_item":
            runs = [
                child for reference in item.children if (child := reference.resolve(document)).label.value == "inline"
            ]
            text = " ".join(filter(None, [text, *(_runs(group, document, written) for group in runs)]))
            return text and f"{item.marker if item.enumerated and item.marker else '-'} {text}"
        if not text or text in self._running:
            return ""
        if label in ("page_header", "page_footer"):
            self._running.add(text)
        if label in ("title", "section_header"):
            return f"{'#' * min(getattr(item, 'level', 0) + 1, 6)} {text}"
        return fenced(item.text) if label == "code" else as_plain_text(text)


def _parts(item: Any, document: Any) -> list[Any]:
    return [item, *(part for child in item.children for part in _parts(child.resolve(document), document))]


def _runs(group: Any, document: Any, written: set[str]) -> str:
    parts = _parts(group, document)
    written.update(part.self_ref for part in parts)
    texts = list(filter(None, map(_linked, parts)))
    return "".join(text if text[0] in ".,;:!?)" else f" {text}" for text in texts).strip()


def _linked(item: Any) -> str:
    text, target = " ".join(getattr(item, "text", "").split()), str(getattr(item, "hyperlink", ""))
    return f"[{text}]({target})" if text and text != target and target.startswith(("http://", "https://")) else text
