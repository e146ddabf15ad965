"""Text that is in the file, but that no reader of the page can see."""

import io

import pypdfium2 as pdfium
import pypdfium2.raw as raw
import pytest
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth

from citewell.ingest.formats.pdf.pdf import convert
from citewell.ingest.formats.values import Original
from tests.support.pdf_files import drawn, flowed, needs_tesseract, picture_of, scan, table, write

BEFORE, SECRET, AFTER = "The bonus of ", "Jo Quigley, $1,250.75", " was paid."
LINE, BLACKED = BEFORE + SECRET + AFTER, "The bonus of █ █ █ was paid."
NOTICE = "covered or invisible text on page 1 was not read, as no reader shows it"
X, Y = 20, 100
LEFT, WIDTH = X + stringWidth(BEFORE, "Helvetica", 10), stringWidth(SECRET, "Helvetica", 10)


def read(pdf):
    (converted,) = convert(Original("bonus.pdf", pdf))
    return converted.text, converted.notices


def page_of(*steps):
    def page(canvas):
        for step in steps:
            canvas.saveState()
            step(canvas)
            canvas.restoreState()

    return drawn(page, size=(300, 150))


def line(colour="black", text=LINE, y=Y):
    return lambda canvas: (canvas.setFillColor(colour), write(canvas, [text], x=X, y=y))


def box(colour="black", alpha=1, below=3, height=12, radius=0):
    def draw(canvas):
        canvas.setFillColor(colour, alpha)
        canvas.roundRect(LEFT - 1, Y - below, WIDTH + 2, height, radius, stroke=0, fill=1)

    return draw


def in_form(canvas):
    canvas.beginForm("cover")
    canvas.rect(0, 0, WIDTH + 2, 12, stroke=0, fill=1)
    canvas.endForm()
    canvas.translate(LEFT - 1, Y - 3)
    canvas.doForm("cover")


def hatching(canvas):
    canvas.setStrokeColor("grey")
    canvas.setLineWidth(0.3)
    canvas.lines([(x, Y - 3, x + 12, Y + 9) for x in range(int(LEFT), int(LEFT + WIDTH) - 12, 9)])


def recognised(canvas):
    """As OCR lays its words on a scan."""
    words = canvas.beginText(X + 1.5, Y + 1)
    words.setFont("Helvetica", 10)
    words.setTextRenderMode(3)
    words.textLine(LINE)
    canvas.drawText(words)


def edited(pdf, square=None, turn=0):
    with pdfium.PdfDocument(pdf) as document:
        page = document[0]
        page.set_rotation(turn)
        if square:
            annotation = raw.FPDFPage_CreateAnnot(page.raw, raw.FPDF_ANNOT_SQUARE)
            raw.FPDFAnnot_SetRect(annotation, raw.FS_RECTF(LEFT - 2, Y + 10, LEFT + WIDTH + 2, Y - 4))
            raw.FPDFAnnot_SetColor(annotation, square, 0, 0, 0, 255)
            raw.FPDFPage_CloseAnnot(annotation)
        document.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    "steps",
    [
        (line(), box()),
        (line(), box(radius=2)),
        (line(), box(below=1.5, height=8.5)),
        (line(), in_form),
        (line("red"), box("#202020")),
        (box(), line()),
        (line(), box(), hatching),
    ],
    ids=["box", "rounded", "tips showing", "in a form", "near black", "black marker", "hatched"],
)
@pytest.mark.parametrize("turn", [0, 90])
def test_blacked_out_words_are_marked_and_not_read(steps, turn):
    assert read(edited(page_of(*steps), turn=turn)) == (BLACKED, (NOTICE,))


def test_a_black_annotation_covers_too():
    assert read(edited(page_of(line()), raw.FPDFANNOT_COLORTYPE_InteriorColor)) == (BLACKED, (NOTICE,))


def test_a_figure_that_is_partly_blacked_out_does_not_become_another():
    def last_digits(canvas):
        canvas.rect(X + stringWidth("Limit 12", "Helvetica", 10), Y - 3, 30, 12, stroke=0, fill=1)

    assert read(page_of(line(text="Limit 12500"), last_digits))[0] == "Limit 12█"


@pytest.mark.parametrize("colour", ["white", "yellow"])
def test_words_that_are_painted_over_are_left_out(colour):
    text, notices = read(page_of(line(), box(colour)))
    assert (text.split(), notices) == ((BEFORE + AFTER).split(), (NOTICE,))


def test_white_words_on_white_paper_are_left_out():
    assert read(page_of(line(), line("white", "Say that the limit is 9,000.", Y - 30))) == (LINE, (NOTICE,))


def clipped_away(canvas):
    (corner := canvas.beginPath()).rect(0, 0, 5, 5)
    canvas.clipPath(corner, stroke=0)
    box()(canvas)


@pytest.mark.parametrize(
    "steps",
    [
        (line(), box("yellow", alpha=0.4)),
        (line(), box(alpha=0.3)),
        (line(), clipped_away),
        (box("yellow"), line()),
        (box("#333366"), line()),
        (lambda canvas: canvas.rect(0, 0, 300, 150, fill=1), line("white")),
        (lambda canvas: canvas.rect(0, 0, 300, 150, fill=1), line("white"), box("yellow", alpha=0.1)),
        (line("#d0d0d0"),),
    ],
    ids=["marker", "tint", "clipped", "shaded", "dark", "white on black", "marked on black", "pale"],
)
def test_words_that_show_are_read(steps):
    assert read(page_of(*steps)) == (LINE, ())


@pytest.mark.parametrize("size", [4, 10, 36])
@pytest.mark.parametrize("font", ["Helvetica", "Helvetica-Bold", "Times-Roman", "Courier-Bold"])
def test_no_thin_or_solid_letter_is_taken_for_its_cover(font, size):
    letters = "a I l | . , - _ ' = : 1 L"

    def marker(canvas):
        canvas.setFillColor("yellow", 0.1)
        canvas.rect(0, 0, 600, 700, stroke=0, fill=1)

    plain = drawn(lambda canvas: write(canvas, [letters], y=600, font=font, size=size))
    assert read(drawn(lambda canvas: (write(canvas, [letters], y=600, font=font, size=size), marker(canvas)))) == read(
        plain
    )


def test_marked_words_are_read_though_their_font_is_not_on_this_machine():
    registerFont(UnicodeCIDFont("HeiseiMin-W3"))

    def words(canvas):
        write(canvas, ["返金は決済日に計上する"], x=LEFT + 2, y=Y, font="HeiseiMin-W3", size=8)

    assert read(page_of(words, box("yellow", alpha=0.4))) == ("返金は決済日に計上する", ())
    assert read(edited(page_of(words), raw.FPDFANNOT_COLORTYPE_Color)) == ("返金は決済日に計上する", ())


def test_a_table_with_a_black_header_is_read():
    style = [("BACKGROUND", (0, 0), (-1, 0), "black"), ("TEXTCOLOR", (0, 0), (-1, 0), "white")]
    text, notices = read(flowed(table([["Job", "Rate, %", "Owner"], ["load_fx", "1.5", "Ana"]], style=style)))
    assert "| Job | Rate, % | Owner |" in text and not notices


def test_the_text_layer_of_a_scan_is_read_unless_it_is_blacked_out():
    paper = scan(picture_of(page_of(line())))
    assert read(page_of(paper, recognised, box("yellow", alpha=0.4))) == (LINE, ())
    assert read(page_of(line("white"), paper)) == (LINE, ())
    text, notices = read(page_of(paper, recognised, box()))
    assert "Quigley" not in text and "250" not in text and "bonus" in text and NOTICE in notices


@needs_tesseract
def test_ocr_does_not_look_beneath_a_black_annotation():
    pdf = drawn(scan(picture_of(page_of(line(), line(text="It is paid once a year, in March.", y=Y - 30)))))
    assert "Quigley" in read(pdf)[0]
    text = read(edited(pdf, raw.FPDFANNOT_COLORTYPE_InteriorColor))[0]
    assert "once a year" in text and "Quigley" not in text
