"""Reads a PDF page by page."""

from collections.abc import Iterator
from contextlib import closing

from citewell.ingest.formats.composer import Composer, as_plain_text
from citewell.ingest.formats.pdf_file import open_pdf, stated_facts
from citewell.ingest.formats.values import Converted, Original, Place


def convert(original: Original) -> Iterator[Converted]:
    composer = Composer()
    with open_pdf(original.data) as document:
        for number, page in enumerate(document, 1):
            with closing(page):
                text = page.get_textpage().get_text_range()
            composer.prose(as_plain_text(text), Place(f"page {number}", f"#page={number}"))
            original.note_progress()
        facts = stated_facts(document)
    yield composer.finish(**facts)
