import io
import sys
from importlib.util import find_spec

import docx
import pptx
import pytest

from citewell.ingest.formats import docling_converter
from citewell.ingest.formats.values import Original, UnreadableError
from tests.support.pdf_files import drawn

needs_docling = pytest.mark.skipif(find_spec("docling") is None, reason="Docling is not installed")


def read(name, data):
    (converted,) = docling_converter.convert(Original(name, data))
    return converted


def saved(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def test_a_missing_docling_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "docling", None)
    with pytest.raises(UnreadableError, match="not installed; run `pip install docling`"):
        read("report.pdf", drawn("Anything."))


@needs_docling
def test_a_document_keeps_headings_whole_paragraphs_and_table_headers():
    document = docx.Document()
    document.add_heading("Refunds", 1)
    for style in (None, "List Bullet"):
        paragraph = document.add_paragraph("They are ", style)
        paragraph.add_run("never").bold = True
        paragraph.add_run(" in net_rev_usd.")
    grid = document.add_table(0, 2)
    for row in [("Account", "Balance"), *((f"account_{number}", "0") for number in range(120))]:
        for cell, text in zip(grid.add_row().cells, row, strict=True):
            cell.text = text
    grid.cell(1, 0).paragraphs[0].runs[0].bold = True
    converted = read("Policy.DOCX", saved(document))
    assert converted.text.startswith("## Refunds\n\nThey are never in net_rev_usd.\n\n- They are never in net_rev_usd.")
    assert converted.text.count("account_0") == 1
    assert len(converted.chunks) > 2 and all(chunk.locator.startswith("Refunds") for chunk in converted.chunks)
    assert all(chunk.text.startswith("| Account | Balance |") for chunk in converted.chunks[1:])


@needs_docling
def test_slides_and_their_notes_are_located():
    deck = pptx.Presentation()
    for title in ("Orders", "Refunds"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, f"{title} rose."
    slide.notes_slide.notes_text_frame.text = "Mention the outage."
    assert [(chunk.locator, chunk.text) for chunk in read("review.pptx", saved(deck)).chunks] == [
        ("slide 1, Orders", "- Orders rose."),
        ("slide 2, Refunds", "- Refunds rose.\n\nMention the outage."),
    ]


@needs_docling
def test_pages_keep_their_numbers_from_one_batch_to_the_next(monkeypatch):
    from docling.datamodel.base_models import InputFormat
    from docling.document_converter import DocumentConverter, NativePdfFormatOption

    without_models = DocumentConverter(format_options={InputFormat.PDF: NativePdfFormatOption()})
    monkeypatch.setattr(docling_converter, "_pdf_converter", lambda _: without_models)
    converted = read("report.pdf", drawn(*(f"Fact number {number}." for number in range(1, 7))))
    assert [(chunk.locator, chunk.fragment, chunk.text) for chunk in converted.chunks] == [
        (f"page {number}", f"#page={number}", f"Fact number {number}.") for number in range(1, 7)
    ]


@needs_docling
@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [("cut.pdf", drawn("Anything.")[:600], "cut short"), ("broken.docx", b"PK\x03\x04", "Docling could not read it")],
)
def test_a_broken_file_is_named(name, data, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(name, data)
