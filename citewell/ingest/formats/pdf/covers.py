"""Finds the letters that no reader of the page can see: blacked out, painted over, or in the colour of the paper.

Drawing order and colours only name suspects, since clipping and transparency may still let a letter show. A picture of
the page decides.
"""

import ctypes
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from citewell.ingest.formats.pdf.annotations import shown_annotations
from citewell.ingest.formats.pdf.drawings import THICKEST_RULE, drawn_objects
from citewell.ingest.formats.pdf.shapes import Frame
from citewell.ingest.formats.pdf.words import BLACKED_OUT, letters_of

_Edges = tuple[float, float, float, float]  # left, bottom, right, top
_Colour = tuple[int, int, int]
_Pixels = NDArray[np.int16]
_Thing = TypeVar("_Thing")

_COVERING = (raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_POLYGON, raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_INK)
_PAPER = (255, 255, 255)
_ALIKE = 8  # of 255, in each of red, green and blue
_DARK = 48
_HATCHED = 64  # the mean of a black box with a pattern on it is below this
_SCALE = 2
_THINNEST = 1  # points; the ink of a smaller mark may fall in the next pixel
_MOST_PIXELS = 8_000_000


class _Fill(NamedTuple):
    order: float  # of drawing
    colour: _Colour
    is_opaque: bool


@dataclass(frozen=True)
class _Suspect:
    colour: _Colour
    is_covered: bool
    is_covered_in_black: bool
    is_painted_over: bool  # by something opaque
    meets_picture: bool


class _Layer(Generic[_Thing]):
    """Things on a page, by their places."""

    def __init__(self, placed: Sequence[tuple[_Edges, _Thing]]) -> None:
        self._things = [thing for _, thing in placed]
        self._edges = np.array([edges for edges, _ in placed]).reshape(-1, 4).T

    def meeting(self, edges: _Edges) -> list[_Thing]:
        left, bottom, right, top = self._edges
        meets = (left < edges[2]) & (right > edges[0]) & (bottom < edges[3]) & (top > edges[1])
        return [self._things[position] for position in np.flatnonzero(meets)]


def unseen_letters(page: pdfium.PdfPage) -> Mapping[int, str]:
    """What a reader sees in the place of each, by its index in the text layer: a black mark or a space."""
    if not (suspects := _suspects(page)):
        return {}
    unseen: dict[int, str] = {}
    with closing(page.get_textpage()) as text_page:
        picture = _Picture(page, text_page)
        for word in re.finditer(r"\S+", letters_of(text_page)):
            owners = {i: suspects.get(bytes(raw.FPDFText_GetTextObject(text_page.raw, i))) for i in range(*word.span())}
            doubted = {index: suspect for index, suspect in owners.items() if suspect}
            if black := [index for index, suspect in doubted.items() if picture.is_black(index, suspect)]:
                unseen |= dict.fromkeys(black, BLACKED_OUT)
            # Only a whole word, as what is left of a figure would be another figure.
            elif len(doubted) == len(owners) and all(picture.is_blank(*each) for each in doubted.items()):
                unseen |= dict.fromkeys(doubted, " ")
    return unseen


def covering_annotations(page: pdfium.PdfPage) -> Iterator[_Edges]:
    for _, kind, box in shown_annotations(page, Frame(0)):
        if kind in _COVERING:
            yield box.left, -box.bottom, box.right, -box.top  # a frame counts downwards


def _suspects(page: pdfium.PdfPage) -> dict[bytes, _Suspect]:
    """By the address of each text object."""
    fills, pictures, texts = [], [], []
    for order, (handle, kind, outer) in enumerate(drawn_objects(page)):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            texts.append((handle, outer, order))
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            pictures.append((_edges(handle, outer), order))
        elif _is_filled(handle):
            left, bottom, right, top = edges = _edges(handle, outer)
            if min(right - left, top - bottom) > THICKEST_RULE:
                fills.append((edges, _Fill(order, _colour(handle), not raw.FPDFPageObj_HasTransparency(handle))))
    fills += [(edges, _Fill(math.inf, _PAPER, is_opaque=False)) for edges in covering_annotations(page)]
    filled, pictured, suspects = _Layer(fills), _Layer(pictures), {}
    for handle, outer, order in texts:
        met, colour = filled.meeting(_edges(handle, outer)) if fills else [], _colour(handle)
        covers = [fill for fill in met if fill.order > order]
        if covers or _is_like(np.array(met[-1].colour if met else _PAPER), colour, _DARK):
            suspects[bytes(handle)] = _Suspect(
                colour,
                is_covered=bool(covers),
                is_covered_in_black=any(max(cover.colour) < _DARK for cover in covers),
                is_painted_over=any(cover.is_opaque for cover in covers),
                meets_picture=bool(pictured.meeting(_edges(handle, outer))),
            )
    return suspects


class _Picture:
    """A letter whose font is missing here is not drawn either, so an empty place alone proves nothing."""

    def __init__(self, page: pdfium.PdfPage, text_page: pdfium.PdfTextPage) -> None:
        width, height = (max(side, 1) for side in page.get_size())
        scale = min(_SCALE, math.sqrt(_MOST_PIXELS / (width * height)))
        self._bitmap = page.render(scale, may_draw_forms=False, rev_byteorder=True)
        self._pixels = self._bitmap.to_numpy()[:, :, :3]
        self._places = self._bitmap.get_posconv(page)
        self._text_page = text_page

    def is_black(self, index: int, suspect: _Suspect) -> bool:
        is_dark = max(suspect.colour) < _DARK
        if not (suspect.is_covered or is_dark) or not (pixels := self._at(index)).size:
            return False
        may_be_hatched = is_dark and suspect.is_covered_in_black
        return bool(pixels.max() < _DARK or (may_be_hatched and pixels.mean() < _HATCHED))

    def is_blank(self, index: int, suspect: _Suspect) -> bool:
        if suspect.meets_picture:  # the words that OCR laid beneath a scan are a little off their places
            return False
        pixels = self._at(index)
        if not pixels.size or not _is_like(pixels, pixels[0], _ALIKE):
            return False
        return suspect.is_painted_over or _is_like(pixels[0], suspect.colour, _ALIKE)

    def _at(self, index: int) -> _Pixels:
        """Where a letter that showed would have both ink and paper. A box drawn by hand may leave its tips out."""
        room, ink = (self._text_page.get_charbox(index, loose) for loose in (True, False))
        return np.concatenate([self._middle(room), self._middle(ink)], dtype=np.int16)

    def _middle(self, edges: _Edges) -> NDArray[np.uint8]:
        left, bottom, right, top = edges
        x = 0.08 * (right - left) if right - left > _THINNEST else -_THINNEST / 2
        y = 0.3 * (top - bottom) if top - bottom > _THINNEST else -_THINNEST / 2
        corners = self._places.to_bitmap(left + x, bottom + y), self._places.to_bitmap(right - x, top - y)
        columns, rows = (slice(max(min(ends), 0), max(*ends, min(ends) + 1, 0)) for ends in zip(*corners, strict=True))
        return np.reshape(self._pixels[rows, columns], (-1, 3))


def _is_like(pixels: NDArray[np.number], colour: _Colour | _Pixels, within: int) -> bool:
    return bool(np.abs(pixels - np.asarray(colour)).max() < within)


def _is_filled(handle: object) -> bool:
    raw.FPDFPath_GetDrawMode(handle, fill := ctypes.c_int(), ctypes.c_int())
    return bool(fill.value)


def _edges(handle: object, outer: pdfium.PdfMatrix) -> _Edges:
    edges = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(handle, *edges)
    left, bottom, right, top = outer.on_rect(*(edge.value for edge in edges))
    return left, bottom, right, top


def _colour(handle: object) -> _Colour:
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    raw.FPDFPageObj_GetFillColor(handle, red, green, blue, alpha)
    return red.value, green.value, blue.value
