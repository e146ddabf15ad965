"""Reads the words of a page's text layer, with their places and fonts."""

import ctypes
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from citewell.core.words import well_formed
from citewell.ingest.formats.pdf.shapes import Box, Frame, Text

BLACKED_OUT = "█"
_BLACK_BAR = re.compile(f"{BLACKED_OUT}+")
_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?!um)|cmbx|sfbx", re.IGNORECASE)
_MONOSPACED = re.compile(r"mono(?!type)|courier|consol|menlo|monaco|typewriter|code(?!c)|cm\w*tt|sftt|nimbusmon", re.I)
_FORCE_BOLD_FLAG = 1 << 18
_MOST_COMPARED = 8
_SLANTED = -1  # in place of a quarter turn: a watermark, say
_LINE_END_HYPHENS = "\x02\ufffe"  # as PDFium marks them
_REPLACEMENTS = {
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},  # ligatures
    **dict.fromkeys(map(ord, _LINE_END_HYPHENS + "\u2010\u2011"), "-"),
    **dict.fromkeys(map(ord, "\u200b\ufeff"), ""),
}
_MEANINGLESS = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\uffff]")
_SYMBOL_BULLET = re.compile("[\x7f\x95\uf000-\uf0ff]")
_LOOSE_ACCENT = re.compile("([´¨ˆ˜ˇ˚])([^\\W\\d_])")
_COMBINING = dict(zip("´¨ˆ˜ˇ˚", "\u0301\u0308\u0302\u0303\u030c\u030a", strict=True))


@dataclass(frozen=True)
class TextLayer:
    frame: Frame  # in which most of the text is upright
    words: list[Text]
    turned: list[Text]  # phrases in another direction
    garbled: frozenset[int]  # the `order` of words whose font does not say which letters it draws
    has_text_off_page: bool


@dataclass(frozen=True)
class _Style:
    size: float
    quarter: int
    is_bold: bool
    is_monospaced: bool


@dataclass(slots=True)
class _Run:
    """Letters with no space between them. Its edges are in PDF coordinates."""

    index: int
    style: _Style
    origin: tuple[float, float]
    left: float
    bottom: float
    right: float
    top: float
    text: str


def read_text_layer(page: pdfium.PdfPage, unseen: Mapping[int, str]) -> TextLayer:
    """`unseen` has what to read in the place of some letters."""
    bounds = page.get_bbox()
    with closing(page.get_textpage()) as text_page:
        drawn = list(_once(_Letters(text_page, unseen).runs()))
        runs = list(_on_page(drawn, bounds))
        unmapped = [run for run in runs if raw.FPDFText_HasUnicodeMapError(text_page.raw, run.index) == 1]
    if _reads_as_words("".join(run.text for run in unmapped)):  # old fonts often use ASCII without saying so
        unmapped = []
    directions: Counter[int] = Counter()
    for run in runs:
        directions[run.style.quarter] += len(run.text)
    quarter = max(directions.keys() - {_SLANTED}, key=directions.__getitem__, default=page.get_rotation() // 90)
    frame = Frame(quarter, bounds)
    words = [word for run in runs if run.style.quarter == quarter and (word := _word(run, frame)).text]
    garbled = {run.index for run in unmapped} | {word.order for word in words if "\ufffd" in word.text}
    turned = _turned_phrases([run for run in runs if run.style.quarter != quarter], frame)
    return TextLayer(frame, words, turned, frozenset(garbled), len(runs) < len(drawn))


def letters_of(text_page: pdfium.PdfTextPage) -> str:
    """Each at the index by which PDFium knows it."""
    count = text_page.count_chars()
    text: str = text_page.get_text_range() if count else ""
    if len(text) == count:
        return text
    # The fast way leaves some letters out, and the rest would lose their places.
    codes = (raw.FPDFText_GetUnicode(text_page.raw, index) for index in range(count))
    return "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)


class _Letters:
    def __init__(self, text_page: pdfium.PdfTextPage, unseen: Mapping[int, str]) -> None:
        self._handle = text_page.raw
        self._styles: dict[bytes, _Style] = {}
        self._fonts: dict[bytes, tuple[bool, bool]] = {}
        self._text = letters_of(text_page)
        if unseen:
            self._text = "".join(unseen.get(index, letter) for index, letter in enumerate(self._text))

    def runs(self) -> Iterator[_Run]:
        box, handle, get_box = raw.FS_RECTF(), self._handle, raw.FPDFText_GetLooseCharBox
        run: _Run | None = None
        last_bottom = last_top = 0.0
        for index, letter in enumerate(self._text):
            if letter in "\r\n":  # PDFium's guess, which is wrong on turned pages and after raised letters
                continue
            if letter in " \t\xa0" or (letter > "\xff" and letter.isspace()):
                if run:
                    yield run
                run = None
                continue
            get_box(handle, index, box)
            left, bottom, right, top = box.left, box.bottom, box.right, box.top
            # Nearly every letter follows the last one at the same height, and needs no further look-up.
            if run and bottom == last_bottom and top == last_top and -1 < left - run.right < 0.1 * run.style.size:
                run.right = max(run.right, right)
                run.text += letter
                continue
            last_bottom, last_top = bottom, top
            new = _Run(index, self._style(index), self._origin(index), left, bottom, right, top, letter)
            if not (run and _extend(run, new, is_after_break=self._text[index - 1] == "\n")):
                if run:
                    yield run
                run = new
        if run:
            yield run

    def _origin(self, index: int) -> tuple[float, float]:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._handle, index, x, y)
        return x.value, y.value

    def _style(self, index: int) -> _Style:
        text_object = raw.FPDFText_GetTextObject(self._handle, index)
        if (address := bytes(text_object)) not in self._styles:
            matrix = raw.FS_MATRIX()
            raw.FPDFText_GetMatrix(self._handle, index, matrix)
            stated = raw.FPDFText_GetFontSize(self._handle, index)
            scale = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (math.hypot(matrix.a, matrix.b) or 1)
            turns = math.atan2(matrix.b, matrix.a) / (math.pi / 2) + 2 * (stated < 0)
            quarter = round(turns) % 4 if abs(turns - round(turns)) < 0.12 else _SLANTED
            size = abs(stated) * scale
            if size < 2:  # a Type 3 font holds its own scale
                box = raw.FS_RECTF()
                raw.FPDFText_GetLooseCharBox(self._handle, index, box)
                size = max(size, box.top - box.bottom, box.right - box.left, 0.5)
            self._styles[address] = _Style(round(size, 1), quarter, *self._font(text_object, index))
        return self._styles[address]

    def _font(self, text_object: object, index: int) -> tuple[bool, bool]:
        if (address := bytes(raw.FPDFTextObj_GetFont(text_object))) not in self._fonts:
            buffer, flags = ctypes.create_string_buffer(256), ctypes.c_int()
            raw.FPDFText_GetFontInfo(self._handle, index, buffer, len(buffer), flags)
            name = buffer.value.decode("latin-1").rpartition("+")[2]
            is_bold = bool(_BOLD.search(name) or flags.value & _FORCE_BOLD_FLAG)
            self._fonts[address] = is_bold, bool(_MONOSPACED.search(name))
        return self._fonts[address]


def _extend(run: _Run, letter: _Run, is_after_break: bool) -> bool:
    """Adds the letter if it belongs to the word."""
    style, size = run.style, run.style.size
    if letter.style.quarter != style.quarter:
        return False
    across = max(letter.left - run.right, run.left - letter.right)
    down = max(letter.bottom - run.top, run.bottom - letter.top)
    if max(across, down) > (0.15 if is_after_break else 0.5) * size:
        return False
    if style.quarter != _SLANTED:
        frame = Frame(style.quarter)
        rise = frame.point(*run.origin)[1] - frame.point(*letter.origin)[1]
        if abs(rise) > 0.6 * size or (letter.style.size > 1.15 * size and rise < -0.2 * size):
            return False  # another line, or the word after a footnote's number
        back = (
            frame.point(*run.origin)[0]
            + max(run.right - run.left, run.top - run.bottom)
            - frame.point(*letter.origin)[0]
        )
        if letter.text.isascii() and letter.text.isdigit() and len(run.text) > 3 and back > 0.4 * size:
            return False  # a cell that overflows into the figure beside it
        if letter.style.size < 0.9 * size and rise > 0.2 * size and letter.text.isdigit() and "^" not in run.text:
            run.text += "^"  # or else a footnote's number would change the figure before it
    if style.is_monospaced and not letter.style.is_monospaced and letter.text.isalnum():
        run.style = replace(style, is_monospaced=False)
    run.left, run.bottom = min(run.left, letter.left), min(run.bottom, letter.bottom)
    run.right, run.top = max(run.right, letter.right), max(run.top, letter.top)
    run.text += letter.text
    return True


def _once(runs: Iterator[_Run]) -> Iterator[_Run]:
    """Without what is drawn a second time to look bold."""
    seen: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for run in runs:
        if not any(math.dist(run.origin, origin) < 0.1 * run.style.size for origin in seen[run.text][-_MOST_COMPARED:]):
            seen[run.text].append(run.origin)
            yield run


def _on_page(runs: list[_Run], bounds: tuple[float, float, float, float]) -> Iterator[_Run]:
    """A line that runs over the edge is kept whole."""
    left, bottom, right, top = bounds
    last: _Run | None = None
    for run in runs:
        is_within = run.right >= left and run.left <= right and run.top >= bottom and run.bottom <= top
        if is_within or (last and math.dist(run.origin, (last.right, last.origin[1])) < run.style.size):
            yield (last := run)


def _word(run: _Run, frame: Frame) -> Text:
    box, style = frame.box(run.left, run.bottom, run.right, run.top), run.style
    baseline = frame.point(*run.origin)[1]
    top, text = baseline - 0.7 * style.size, _readable(run.text)
    return Text(box.left, top, box.right, baseline, text, style.size, run.index, style.is_bold, style.is_monospaced)


def _readable(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    if _SYMBOL_BULLET.fullmatch(text):
        return "•"
    text = _BLACK_BAR.sub(BLACKED_OUT, well_formed(text).translate(_REPLACEMENTS))
    text = _LOOSE_ACCENT.sub(_accented, text[:-1].replace("\xad", "") + text[-1:])
    return _MEANINGLESS.sub("\ufffd", text)


def _accented(match: re.Match[str]) -> str:
    """TeX draws an accent and then its letter. The same mark within a word may be an apostrophe."""
    letter = unicodedata.normalize("NFC", match[2].replace("ı", "i") + _COMBINING[match[1]])
    return letter if len(letter) == 1 and (match[1] != "´" or match[2] in "aeiıouAEIOU") else match[0]


def _turned_phrases(runs: list[_Run], frame: Frame) -> list[Text]:
    phrases: list[Text] = []
    for _, same_way in groupby(runs, key=lambda run: run.style.quarter):
        last: Box | None = None
        for run in same_way:
            box, text, size = frame.box(run.left, run.bottom, run.right, run.top), _readable(run.text), run.style.size
            gap = (
                max(box.left - last.right, last.left - box.right, box.top - last.bottom, last.top - box.bottom)
                if last
                else size
            )
            if gap < 0.6 * size:
                phrases[-1] = replace(phrases[-1], text=f"{phrases[-1].text} {text}")
            else:
                phrases.append(Text(box.left, box.top, box.right, box.bottom, text, size, run.index))
            last = box
    return phrases


def _reads_as_words(text: str) -> bool:
    small = sum("a" <= letter <= "z" for letter in text)
    return small > 0.6 * len(text) and 0.3 < sum(letter in "aeiou" for letter in text) / small < 0.55
