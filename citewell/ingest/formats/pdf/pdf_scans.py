"""Tells a scan from a page with a text layer, and finds a scan's words by OCR."""

import io
import math
from dataclasses import dataclass
from statistics import fmean, median

import pypdfium2 as pdfium
from PIL import Image

from citewell.ingest.formats.pdf import ocr
from citewell.ingest.formats.pdf.covers import covering_annotations
from citewell.ingest.formats.pdf.drawings import Drawings
from citewell.ingest.formats.pdf.shapes import Text
from citewell.ingest.formats.pdf.words import TextLayer
from citewell.ingest.formats.values import Original

_DOTS_PER_INCH = 300
MOST_PIXELS = 16_000_000
_LONGEST_SIDE = 20_000  # Tesseract's coordinates have 15 bits
_LONGEST_STAMP = 200  # characters
_MANY_CURVES = 1500  # as in a few lines of text that were saved as outlines
SURE, LEGIBLE = 70, 45  # mean confidence


@dataclass(frozen=True)
class Recognised:
    words: list[Text]
    confidence: float
    turn: int  # the degrees by which the page had to be turned


def is_garbled(layer: TextLayer) -> bool:
    unreadable = sum(len(word.text) for word in layer.words if word.order in layer.garbled)
    return unreadable > 0.2 * sum(len(word.text) for word in layer.words)


def is_scan(layer: TextLayer, drawings: Drawings) -> bool:
    """A stamp, a fax header or a page number is no text layer."""
    page = layer.frame.box(*layer.frame.bounds)
    pictured = sum(box.width * box.height for box, _ in drawings.images) / max(page.width * page.height, 1)
    body = sum(len(word.text) for word in layer.words if 0.1 < word.bottom / max(page.height, 1) < 0.9)
    if not body:
        return pictured > (0.1 if layer.words else 0.01) or drawings.curves > _MANY_CURVES
    return body < _LONGEST_STAMP and pictured > 0.5


def recognise(page: pdfium.PdfPage, layer: TextLayer, original: Original) -> Recognised:
    width, height = (max(side, 1) for side in page.get_size())
    scale = min(
        _DOTS_PER_INCH / 72, 0.999 * math.sqrt(MOST_PIXELS / (width * height)), _LONGEST_SIDE / max(width, height)
    )
    rotation = (layer.frame.quarter * 90 - page.get_rotation()) % 360
    is_covered = any(covering_annotations(page))
    picture = page.render(scale, rotation, grayscale=True, draw_annots=is_covered, may_draw_forms=False).to_pil()
    dots, turn = max(round(scale * 72), 70), 0
    lines = ocr.read_lines(_encoded(picture), original.ocr_languages, dots)
    if lines and _confidence(lines) < SURE:
        original.note_progress()
        if suggested := ocr.clockwise_turn(_encoded(picture), dots):
            original.note_progress()
            again = ocr.read_lines(_encoded(picture.rotate(-suggested, expand=True)), original.ocr_languages, dots)
            if _confidence(again) > _confidence(lines):
                lines, turn = again, suggested
    return Recognised(_words(lines, scale), _confidence(lines), turn)


def _encoded(picture: Image.Image) -> bytes:
    picture.convert("L").save(saved := io.BytesIO(), "PNG", compress_level=1)
    return saved.getvalue()


def _confidence(lines: list[list[ocr.Seen]]) -> float:
    """Tesseract can read a sideways line, but its boxes are then of no use, so it counts for nothing."""
    words = [word for line in lines for word in line]
    scores = [0 if len(word.text) > 3 and word.height > 1.5 * word.width else word.confidence for word in words]
    return fmean(scores, [len(word.text) for word in words]) if words else 0


def _words(lines: list[list[ocr.Seen]], scale: float) -> list[Text]:
    lines = [kept for line in lines if (kept := [word for word in line if word.text != "|"])]  # a table's rules
    slope = _slope(lines)
    words: list[Text] = []
    heights = [max(word.height for word in line) for line in lines]
    usual = median(height for height, line in zip(heights, lines, strict=True) for _ in line) if lines else 0
    for line, height in zip(lines, heights, strict=True):
        # A line's height varies with its letters, so only a clear difference is another size.
        is_large = median(word.height for word in line) > 1.2 * usual
        size = max(round((height if is_large else usual) / 0.9 / scale, 1), 1)
        bottoms = sorted(word.top + word.height - slope * word.left for word in line)
        baseline = bottoms[len(bottoms) // 3] / scale
        for word in line:
            left = (word.left + slope * word.top) / scale
            words.append(
                Text(left, baseline - 0.7 * size, left + word.width / scale, baseline, word.text, size, len(words))
            )
    return words


def _slope(lines: list[list[ocr.Seen]]) -> float:
    """How far the paper lay askew."""
    slopes = [
        (far.top + far.height - near.top - near.height) / (far.left - near.left)
        for line in lines
        for near, far in zip(line, line[max(len(line) // 2, 1) :], strict=False)
        if far.left - near.left > 5 * near.height
    ]
    return median(slopes) if len(slopes) > 3 else 0
