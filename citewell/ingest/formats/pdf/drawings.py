"""Reads the straight lines and the pictures that are drawn on a page."""

import ctypes
import io
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from citewell.ingest.formats.pdf.shapes import Box, Frame, Text

THICKEST_RULE = 3.5
_MOST_SEGMENTS = 4000  # a longer path is a map or a plot
_MOST_UNDERSCORES = 16  # on one line; more is a dashed rule
_DEEPEST_FORM = 12
_SMALLEST_PICTURE = 100  # pixels each way; smaller ones are icons
_LARGEST_PICTURE = 40_000_000
_PICTURE_SIDE = 2000


@dataclass
class Drawings:
    rules: list[Box] = field(default_factory=list)
    images: list[tuple[Box, pdfium.PdfImage]] = field(default_factory=list)
    curves: int = 0  # segments of filled outlines, which may be letters


def read_drawings(page: pdfium.PdfPage, frame: Frame) -> Drawings:
    found = Drawings()
    for handle, kind, outer in drawn_objects(page):
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            image = pdfium.PdfObject(handle, page=page, pdf=page.pdf)
            found.images.append((frame.box(*outer.on_rect(*image.get_bounds())), image))
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            _add_path(found, handle, outer, frame)
    return found


def drawn_objects(page: pdfium.PdfPage) -> Iterator[tuple[Any, int, pdfium.PdfMatrix]]:
    """Texts, paths and images in the order of drawing, each with the matrix of the forms around it."""
    objects = (raw.FPDFPage_GetObject(page.raw, index) for index in range(raw.FPDFPage_CountObjects(page.raw)))
    return _flattened(objects, pdfium.PdfMatrix(), 0)


def with_underscores(words: list[Text], rules: list[Box]) -> list[Text]:
    """TeX draws an underscore as a short rule, which would leave `net_rev` as two words."""
    strokes = sorted((rule.centre[1], rule.centre[0]) for rule in rules if rule.height < 1 and 2 < rule.width < 8)
    mended = words[:1]
    for word in words[1:]:
        last = mended[-1]
        is_next = 0.2 < (word.left - last.right) / word.size < 0.8 and abs(word.bottom - last.bottom) < 0.5
        level = strokes[bisect(strokes, (word.bottom - 1,)) : bisect(strokes, (word.bottom + 0.5,))] if is_next else []
        if 0 < len(level) < _MOST_UNDERSCORES and any(last.right < x < word.left for _, x in level):
            mended[-1] = replace(last, right=word.right, text=f"{last.text}_{word.text}")
        else:
            mended.append(word)
    return mended


def as_png(image: pdfium.PdfImage) -> bytes | None:
    """None for an icon, and for a picture that is damaged or too large to unpack."""
    try:
        width, height = image.get_px_size()
        if min(width, height) < _SMALLEST_PICTURE or width * height > _LARGEST_PICTURE:
            return None
        picture = image.get_bitmap().to_pil().convert("RGB")
    except pdfium.PdfiumError:
        return None
    picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    picture.save(saved := io.BytesIO(), "PNG", compress_level=3)
    return saved.getvalue()


def _flattened(
    objects: Iterator[object], outer: pdfium.PdfMatrix, depth: int
) -> Iterator[tuple[object, int, pdfium.PdfMatrix]]:
    for handle in objects:
        kind = raw.FPDFPageObj_GetType(handle)
        if kind in (raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE):
            yield handle, kind, outer
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _DEEPEST_FORM:
            inner = (raw.FPDFFormObj_GetObject(handle, index) for index in range(raw.FPDFFormObj_CountObjects(handle)))
            yield from _flattened(inner, _matrix(handle).multiply(outer), depth + 1)


def _matrix(handle: object) -> pdfium.PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(handle, matrix)
    return pdfium.PdfMatrix.from_raw(matrix)


def _add_path(found: Drawings, handle: object, outer: pdfium.PdfMatrix, frame: Frame) -> None:
    fill, is_stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(handle, fill, is_stroked)
    count = raw.FPDFPath_CountSegments(handle)
    if count > _MOST_SEGMENTS:
        found.curves += count if fill.value else 0
        return
    for points in _outlines(handle, count, _matrix(handle).multiply(outer), frame):
        if len(points) > 6 and fill.value:
            found.curves += len(points)
        if is_stroked.value:
            sides = [_spanned(pair) for pair in pairwise(points)]
            found.rules += [side for side in sides if min(side.width, side.height) < 0.5 < max(side.width, side.height)]
        elif fill.value and len(points) <= 6:  # word processors draw a rule as a thin rectangle
            box = _spanned(points)
            if min(box.width, box.height) <= THICKEST_RULE and max(box.width, box.height) > 2:
                found.rules.append(box)


def _outlines(handle: object, count: int, matrix: pdfium.PdfMatrix, frame: Frame) -> list[list[tuple[float, float]]]:
    outlines: list[list[tuple[float, float]]] = []
    x, y = ctypes.c_float(), ctypes.c_float()
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(handle, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not outlines or raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO:
            outlines.append([])
        outlines[-1].append(frame.point(*matrix.on_point(x.value, y.value)))
    return outlines


def _spanned(points: Sequence[tuple[float, float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))
