import ctypes
import io
import subprocess
import sys
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw
import pytest
import reportlab
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from citewell.ingest.formats import limits
from citewell.ingest.formats.pdf import ocr, pdf_scans
from citewell.ingest.formats.pdf.pdf import convert
from citewell.ingest.formats.values import Attachment, Original, UnreadableError
from tests.support.pdf_files import (
    drawn,
    flowed,
    needs_tesseract,
    picture_of,
    scan,
    scanned,
    table,
    with_attachment,
    wrapped,
    write,
)

RULE = "Refunds are counted on the day they settle, and never on the day that the customer asks for them."
SMALL = (300, 150)
FONTS = Path(reportlab.__file__).parent / "fonts"
pdfmetrics.registerFont(TTFont("Vera", FONTS / "VeraIt.ttf"))
pdfmetrics.registerFont(TTFont("Subset", FONTS / "Vera.ttf", asciiReadable=False))


def read(data, **options):
    (converted,) = convert(Original("report.pdf", data, **options))
    return converted


def small_page(font="Helvetica"):
    return drawn(lambda canvas: write(canvas, wrapped(RULE, 200), 20, 110, font), size=SMALL, pageCompression=0)


def garbled():
    """Its font numbers the letters in the order of first use, and has lost the map back to Unicode."""
    return small_page("Subset").replace(b"/ToUnicode", b"/Unrelated")


@pytest.fixture
def no_tesseract(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def test_pages_have_locators_labels_and_progress():
    def preface(canvas):
        canvas.addPageLabel(0, "ROMAN_LOWER")
        canvas.addPageLabel(1, "ARABIC", start=2)
        write(canvas, ["A preface."])

    calls = []
    converted = read(drawn(preface, "", "The third page."), note_progress=lambda: calls.append(1))
    assert [(chunk.locator, chunk.fragment) for chunk in converted.chunks] == [
        ("page 1 (printed i)", "#page=1"),
        ("page 3", "#page=3"),
    ]
    assert len(calls) >= 3 and converted.notices == ()


@pytest.mark.parametrize(
    ("stated", "title"),
    [("Q3 close", "Q3 close"), ("untitled", ""), ("Microsoft Word - close.docx", ""), ("close.xlsx", "")],
)
def test_the_title_is_taken_only_when_it_is_one(stated, title):
    converted = read(drawn(lambda canvas: canvas.setTitle(stated)))
    assert (converted.title, converted.updated) == (title, None)


def test_the_date_is_that_of_the_last_change():
    assert read(drawn(RULE).replace(b"/ModDate (D:20000101", b"/ModDate (D:20260309")).updated == "2026-03-09"


def test_ligatures_become_letters_and_text_drawn_twice_is_read_once():
    def page(canvas):
        write(canvas, ["The \ufb01nal \ufb02ow is net_rev_usd * $2."], font="Vera")
        write(canvas, ["Other line."], y=600)
        write(canvas, ["The \ufb01nal \ufb02ow is net_rev_usd * $2."], x=72.3, font="Vera")

    assert read(drawn(page)).text == "The final flow is net_rev_usd * $2.\n\nOther line."


def test_fields_comments_and_links_are_read():
    def page(canvas):
        write(canvas, ["Approved by:"], y=600)
        form = canvas.acroForm
        form.textfield(name="Text1", value="Dana Whitfield", x=150, y=592, height=20)
        form.textfield(name="Text2", value="0", tooltip="Refund limit", x=150, y=550, height=20)
        form.textfield(name="Text3", value="", x=150, y=520, height=20)
        form.checkbox(name="audited", checked=True, x=150, y=480)
        form.checkbox(name="late", checked=False, x=150, y=450)
        canvas.textAnnotation("Out of date since March.", Rect=(400, 600, 420, 620))
        write(canvas, ["Runbook here."])
        canvas.linkURL("https://example.com/runbook", (70, 676, 112, 690))

    assert read(drawn(page)).text.split("\n\n") == [
        "[Runbook](https://example.com/runbook) here.",
        "Approved by:",
        "Approved by: Dana Whitfield",
        "Refund limit: 0",
        "audited: Yes",
        "Comment: Out of date since March.",
    ]


def test_a_line_over_the_edge_is_whole_and_other_text_off_the_page_is_named():
    converted = read(drawn(lambda canvas: (write(canvas, [RULE], x=400), write(canvas, ["Cropped."], y=-50))))
    assert converted.text == RULE and "beyond the edges of page 1" in converted.notices[0]


def test_embedded_files_are_attachments():
    converted = read(with_attachment(drawn(RULE), "exports/rates.csv", b"eur,1.08"))
    assert converted.attachments == (Attachment("rates.csv", b"eur,1.08"),) and converted.text == RULE


def test_a_file_pinned_to_a_page_is_an_attachment():
    with pdfium.PdfDocument(drawn(RULE)) as document:
        pin = raw.FPDFPage_CreateAnnot(page := document[0], raw.FPDF_ANNOT_FILEATTACHMENT)
        name = ctypes.create_string_buffer("note.txt\0".encode("utf-16-le"))
        embedded = raw.FPDFAnnot_AddFileAttachment(pin, ctypes.cast(name, raw.FPDF_WIDESTRING))
        pdfium.PdfAttachment(embedded, document).set_data(b"Checked.")
        raw.FPDFPage_CloseAnnot(pin), page.close()
        document.save(saved := io.BytesIO())
    assert read(saved.getvalue()).attachments == (Attachment("note.txt", b"Checked."),)


@pytest.mark.parametrize("repeats", [0, 4])
def test_a_strike_over_several_lines_quotes_only_the_words_it_covers(repeats):
    middle = ["pay within ninety days of the end of the month of sale"] * repeats
    last = 680 - 12 * (repeats + 1)
    with pdfium.PdfDocument(drawn(lambda c: write(c, ["Customers must", *middle, "always pay in full."]))) as document:
        strike = raw.FPDFPage_CreateAnnot(page := document[0], raw.FPDF_ANNOT_STRIKEOUT)
        raw.FPDFAnnot_SetRect(strike, raw.FS_RECTF(70, 690, 400, last - 2))
        for left, right, y in [(121, 400, 680), *((70, 400, y) for y in range(668, last, -12)), (70, 104, last)]:
            quad = raw.FS_QUADPOINTSF(left, y + 9, right, y + 9, left, y - 2, right, y - 2)
            raw.FPDFAnnot_AppendAttachmentPoints(strike, quad)
        raw.FPDFPage_CloseAnnot(strike), page.close()
        document.save(saved := io.BytesIO())
    assert read(saved.getvalue()).text.endswith(f'Struck out: "{" ".join(["must", *middle, "always"])}"')


def test_pictures_are_given_once_and_only_when_wanted():
    def page(canvas):
        write(canvas, [RULE])
        canvas.drawImage(ImageReader(Image.new("RGB", (200, 120), "red")), 72, 400)

    data = drawn(RULE, page, page)
    (picture,) = read(data, wants_pictures=True).pictures
    assert (picture.place.locator, Image.open(io.BytesIO(picture.data)).size) == ("page 2", (200, 120))
    assert read(data).pictures == ()


def test_a_password_is_named_and_an_owner_password_is_no_obstacle():
    with pytest.raises(UnreadableError, match="protected by a password"):
        read(drawn(RULE, encrypt=StandardEncryption("secret", strength=128)))
    assert read(drawn(RULE, encrypt=StandardEncryption("", "owner", canCopy=0, strength=128))).text == RULE


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9, 0.995])
def test_a_cut_file_is_named(share):
    data = drawn(RULE, RULE)
    with pytest.raises(UnreadableError, match="cut short"):
        read(data[: int(len(data) * share)])


def test_a_cut_within_a_later_save_is_named_but_padding_is_no_cut():
    data = drawn(RULE)
    with pytest.raises(UnreadableError, match="cut short"):
        read(data + b"9 0 obj\n<< /Type /Annot")
    assert read(data + b"\0" * 4000).text == read(b"\xef\xbb\xbf" + data).text == RULE


@pytest.mark.parametrize(
    ("data", "cause"), [(b"<html>Sign in</html>", "not a PDF"), (b"%PDF-1.7\nnothing\n%%EOF", "damaged")]
)
def test_other_bytes_are_named(data, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(data)


def test_too_many_pages_are_refused_before_any_is_read():
    with pdfium.PdfDocument.new() as document:
        for _ in range(limits.PAGES.most + 1):
            document.new_page(10, 10).close()
        document.save(saved := io.BytesIO())
    with pytest.raises(UnreadableError, match="limit of 5,000 pages"):
        read(saved.getvalue(), note_progress=lambda: pytest.fail("a page was read"))


def test_a_missing_page_is_named_and_the_rest_is_read():
    data = drawn("The first page.", "The second page.").replace(b"/Count 2", b"/Count 3")
    converted = read(data)
    assert converted.text == "The first page.\n\nThe second page."
    assert converted.notices == ("page 3 could not be read, as the file is damaged there; export it again",)


@needs_tesseract
def test_a_scan_among_other_pages_is_read_and_its_stamp_kept_once():
    converted = read(drawn("A cover.", scan(picture_of(small_page()), stamp="ACME-000123")))
    assert [(chunk.locator, chunk.text) for chunk in converted.chunks] == [
        ("page 1", "A cover."),
        ("page 2 (OCR)", f"{RULE}\n\nACME-000123"),
    ]
    assert converted.notices == ()


@needs_tesseract
@pytest.mark.parametrize("turn", [1.5, 90, 180])
def test_a_scan_that_lay_askew_or_upside_down_is_read(turn):
    assert read(drawn(scan(picture_of(small_page(), turn=turn)))).text == RULE


@needs_tesseract
def test_a_scanned_table_keeps_its_rows():
    rows = [["Region", "Orders", "Refunds"], ["North", "120", "14"], ["South", "950", "38"], ["West", "471", "26"]]
    picture = picture_of(flowed(table(rows, is_ruled=False, colWidths=80)), 300).crop((600, 250, 1900, 750))
    assert read(drawn(scan(picture.reduce(2)))).text.endswith("| South | 950 | 38 |\n| West | 471 | 26 |")


@needs_tesseract
def test_text_with_no_unicode_map_is_read_by_ocr():
    (chunk,) = read(garbled()).chunks
    assert (chunk.locator, chunk.text) == ("page 1 (OCR)", RULE)


@needs_tesseract
def test_a_huge_page_is_rendered_within_the_pixel_limit(monkeypatch):
    sizes, read_lines = [], ocr.read_lines

    def measured(image, *options):
        sizes.append(Image.open(io.BytesIO(image)).size)
        return read_lines(image, *options)

    monkeypatch.setattr(pdf_scans, "MOST_PIXELS", 250_000)
    monkeypatch.setattr(ocr, "read_lines", measured)
    blank = ImageReader(Image.new("L", (10, 10), 255))
    converted = read(drawn(lambda canvas: canvas.drawImage(blank, 0, 0, 14_000, 14_000), size=(14_000, 14_000)))
    assert sizes == [(500, 500)] and "no legible text on page 1" in converted.notices[0]


@needs_tesseract
def test_a_missing_language_and_a_timeout_are_named(monkeypatch):
    (notice,) = read(scanned(RULE), ocr_languages="eng+no_such").notices
    assert "page 1" in notice and "lacks the language no_such" in notice and "tesseract-ocr-no-such" in notice
    monkeypatch.setattr(ocr, "SECONDS_A_PAGE", 0)
    assert "page 1 was not read, as Tesseract took over" in read(scanned(RULE)).notices[0]


def test_without_tesseract_the_unread_pages_are_named(no_tesseract):
    page = scan(picture_of(small_page()))
    converted = read(drawn(page, page, "Typed.", page))
    assert not ocr.is_available() and converted.text == "Typed."
    assert converted.notices == (
        "the scanned text on pages 1-2, 4 was not read, as Tesseract is not installed; "
        "install it (the package tesseract-ocr or tesseract)",
    )


@pytest.mark.parametrize(("build", "kind"), [(lambda: scanned(RULE), "scanned"), (garbled, "garbled")])
def test_without_tesseract_an_unreadable_file_is_empty_and_says_why(no_tesseract, build, kind):
    converted = read(build())
    assert (converted.text, converted.chunks) == ("", ())
    assert converted.notices[0].startswith(f"the {kind} text on page 1 was not read")


def test_asking_for_ocr_loads_no_library():
    script = "import sys, citewell.ingest.formats.pdf.ocr; print({'pypdfium2', 'PIL', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
