"""PDFs built in code."""

import io
import os

import pypdfium2 as pdfium
import pytest
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader, simpleSplit
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from citewell.ingest.formats.pdf import ocr

WIDTH, HEIGHT = LETTER = 612, 792
BODY = ParagraphStyle("body", fontName="Helvetica", fontSize=10, leading=12, spaceAfter=8)
GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]

needs_tesseract = pytest.mark.skipif(
    not ocr.is_available() and os.environ.get("REQUIRE_TESSERACT") != "1", reason="tesseract is not on PATH"
)


def drawn(*pages, size=LETTER, **options):
    """Each page is a function that draws on a canvas, or a text."""
    canvas = Canvas(saved := io.BytesIO(), pagesize=size, invariant=True, **options)
    for page in pages:
        canvas.setPageSize(size)
        if callable(page):
            page(canvas)
        else:
            write(canvas, wrapped(page))
        canvas.showPage()
    canvas.save()
    return saved.getvalue()


def write(canvas, lines, x=72, y=680, font="Helvetica", size=10):
    canvas.setFont(font, size)
    for position, line in enumerate(lines):
        canvas.drawString(x, y - position * 1.2 * size, line)


def wrapped(text, width=460):
    return simpleSplit(text, "Helvetica", 10, width)


def flowed(*parts):
    """Texts and ReportLab flowables, over as many pages as they need."""
    story = [Paragraph(part, BODY) if isinstance(part, str) else part for part in parts]
    SimpleDocTemplate(saved := io.BytesIO(), pagesize=LETTER, invariant=True).build(story)
    return saved.getvalue()


def table(rows, is_ruled=True, style=(), **options):
    return Table(rows, style=[*(GRID if is_ruled else []), *style], spaceBefore=12, spaceAfter=12, **options)


def picture_of(pdf, dots_per_inch=150, turn=0):
    """The first page, as a scanner sees it. `turn` is in degrees, anticlockwise."""
    with pdfium.PdfDocument(pdf) as document:
        picture = document[0].render(dots_per_inch / 72, grayscale=True).to_pil().convert("L")
    return picture.rotate(turn, expand=True, fillcolor=255, resample=3)


def scan(picture, stamp=""):
    """A page for `drawn` that holds only the picture, and perhaps a stamp as text."""

    def draw(canvas):
        width, height = (side * 72 / 150 for side in picture.size)
        canvas.setPageSize((width, height))
        canvas.drawImage(ImageReader(picture), 0, 0, width, height)
        write(canvas, [stamp], x=20, y=8)

    return draw


def scanned(text):
    """A small page that says `text` only in a picture."""
    page = drawn(lambda canvas: write(canvas, wrapped(text, 260), x=20, y=110), size=(300, 150))
    return drawn(scan(picture_of(page)))


def with_attachment(pdf, name, data):
    with pdfium.PdfDocument(pdf) as document:
        document.new_attachment(name).set_data(data)
        document.save(saved := io.BytesIO())
    return saved.getvalue()
