"""What lies on a page, in points from the top left of the page as it is read."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar

# Wider than the space between words, and narrower than that between columns; in ems.
COLUMN_GAP = 0.75
_WIDEST_SPACE = 3
TAB = "\t"  # stands for a wider one, which no wrapped line has
PLAIN_BULLETS = "•◦▪▫■●○‣⁃∙·➢➤►▶❖◆"
BULLETS = PLAIN_BULLETS + "□☐☑☒✓✔✗✘"  # these say something, so they are kept
MARKER = re.compile(rf"(?:[{BULLETS}]|[-–*](?!\S)|\(?(?:\d{{1,2}}|[a-z]|[ivx]{{1,4}})[.)](?!\S))")
_FIGURE = re.compile(r"[^\w]*\d[\d\W]*(?:[kKmMbB]|bn)?")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")

Span = tuple[float, float]
Row = tuple[tuple[str, ...], ...]  # each cell holds its lines


@dataclass(frozen=True, slots=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def holds(self, other: "Box") -> bool:
        x, y = other.centre
        return self.left <= x <= self.right and self.top <= y <= self.bottom


@dataclass(frozen=True, slots=True)
class Text(Box):
    """A word, a phrase or a line. Its bottom is its baseline."""

    text: str
    size: float
    order: int  # its place in the order of drawing
    is_bold: bool = False
    is_monospaced: bool = False


@dataclass(frozen=True, slots=True)
class Table(Box):
    rows: tuple[Row, ...]
    columns: tuple[Span, ...]
    order: int
    starts_bold: bool


@dataclass(frozen=True, slots=True)
class Paragraph:
    lines: tuple[str, ...]
    size: float
    is_bold: bool = False
    is_open: bool = False  # it ends its column in mid-sentence
    is_aside: bool = False  # a running header, a stamp or a comment, which interrupts nothing


@dataclass(frozen=True, slots=True)
class Listing:
    code: str


Block = Paragraph | Listing | Table
_Boxed = TypeVar("_Boxed", bound=Box)


@dataclass(frozen=True)
class Frame:
    """Turns PDF coordinates so that text drawn at `quarter` right angles reads from left to right."""

    quarter: int
    bounds: tuple[float, float, float, float] = (0, 0, 0, 0)  # of the page: left, bottom, right, top

    def point(self, x: float, y: float) -> tuple[float, float]:
        left, bottom, right, top = self.bounds
        if self.quarter % 2:
            return (y - bottom, x - left) if self.quarter == 1 else (top - y, right - x)
        return (right - x, y - bottom) if self.quarter else (x - left, top - y)

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x0, y0), (x1, y1) = self.point(left, bottom), self.point(right, top)
        return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


@dataclass
class Page:
    """Filled in as the page is read, and then laid out."""

    number: int
    label: str = ""
    height: float = 0
    is_recognised: bool = False  # by OCR
    phrases: list[Text] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)  # the horizontal ones
    asides: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)


def is_figure(text: str) -> bool:
    return len(text) < 40 and _FIGURE.fullmatch(text) is not None


def around(boxes: Sequence[Box]) -> tuple[float, float, float, float]:
    lefts, tops, rights, bottoms = zip(*((box.left, box.top, box.right, box.bottom) for box in boxes), strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def usual_size(texts: Iterable[Box]) -> float:
    sizes: Counter[float] = Counter()
    for text in texts:
        if isinstance(text, Text):
            sizes[text.size] += len(text.text)
    return max(sizes, key=sizes.__getitem__, default=10.0)


def joined(parts: Sequence[Text]) -> Text:
    """Parts of one line, given from left to right."""
    if len(parts) == 1:
        return parts[0]
    main = max(parts, key=lambda part: (len(part.text) > 1, part.size))
    text = parts[0].text + "".join(_between(before, part, main) + part.text for before, part in pairwise(parts))
    if len(_RIGHT_TO_LEFT.findall(text)) * 2 > len(text):
        text = " ".join(part.text for part in _from_the_right(parts))
    styled = parts[1:] if MARKER.fullmatch(parts[0].text) else parts  # a bullet has a font of its own
    is_bold, is_monospaced = all(part.is_bold for part in styled), all(part.is_monospaced for part in parts)
    if is_monospaced:
        text = parts[0].text + "".join(map(_spaced, parts, parts[1:]))
    right = max(part.right for part in parts)
    return Text(parts[0].left, main.top, right, main.bottom, text, main.size, parts[0].order, is_bold, is_monospaced)


def runs_of(texts: Iterable[Text], belongs: Callable[[Sequence[Text], Text], bool]) -> list[list[Text]]:
    """Each text joins the run before it if it belongs there, and else starts a new one."""
    runs: list[list[Text]] = []
    for text in texts:
        if runs and belongs(runs[-1], text):
            runs[-1].append(text)
        else:
            runs.append([text])
    return runs


def phrases_of(words: Iterable[Text]) -> list[Text]:
    """Runs of words that were drawn one after another with only spaces between them."""
    return [joined(sorted(run, key=lambda word: word.left)) for run in runs_of(words, _follows)]


def strips_of(boxes: Iterable[_Boxed]) -> list[list[_Boxed]]:
    """From top to bottom, the groups between which a horizontal line can be drawn."""
    strips: list[list[_Boxed]] = []
    bottom = 0.0
    for box in sorted(boxes, key=lambda box: box.top):
        if not strips or box.top >= bottom:
            strips.append([])
            bottom = box.bottom
        strips[-1].append(box)
        bottom = max(bottom, box.bottom)
    return strips


def rows_of(texts: Iterable[Text]) -> list[list[Text]]:
    """From top to bottom, the texts that share a baseline, each from left to right."""
    rows: list[list[Text]] = []
    for text in sorted(texts, key=lambda text: text.bottom):
        if rows and text.bottom - rows[-1][0].bottom < 0.45 * min(text.size, 1.6 * rows[-1][0].size):
            rows[-1].append(text)
        else:
            rows.append([text])
    return [sorted(row, key=lambda text: text.left) for row in rows]


def lines_of(texts: Iterable[Text]) -> list[Text]:
    return [joined(row) for row in rows_of(texts)]


def covered(boxes: Iterable[Box], gap: float) -> list[Span]:
    """From left to right, the stretches that the boxes take up. A space under `gap` does not part two."""
    spans: list[Span] = []
    for left, right in sorted((box.left, box.right) for box in boxes):
        if spans and left - spans[-1][1] < gap:
            spans[-1] = spans[-1][0], max(right, spans[-1][1])
        else:
            spans.append((left, right))
    return spans


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _follows(run: Sequence[Text], word: Text) -> bool:
    last = run[-1]
    size = max(last.size, word.size)
    gap = max(word.left - last.right, last.left - word.right)
    widest = _WIDEST_SPACE if len(run) == 1 and last.text in BULLETS else COLUMN_GAP
    return abs(word.bottom - last.bottom) < 0.5 * size and -0.5 * size < gap < widest * size


def _between(before: Text, part: Text, main: Text) -> str:
    gap = (part.left - before.right) / main.size
    if gap > _WIDEST_SPACE and not MARKER.fullmatch(before.text):
        return TAB
    if part.size < 0.85 * main.size and main.bottom - part.bottom > 0.2 * main.size and part.text.isdigit():
        return "^"
    is_ligature = gap < 0.03 and before.text.endswith(("fi", "fl", "ff")) and part.text[0].islower()
    return "" if is_ligature else " "  # some programs pad a ligature with a space that takes no room


def _spaced(before: Text, part: Text) -> str:
    spaces = round((part.left - before.right) * len(part.text) / max(part.width, 1))
    return " " * min(max(spaces, 1), 80) + part.text


def _from_the_right(parts: Sequence[Text]) -> list[Text]:
    """Latin words within a Hebrew or Arabic line keep their own order."""
    ordered: list[Text] = []
    position = 0
    for part in parts:
        is_latin = not _RIGHT_TO_LEFT.search(part.text)
        ordered.insert(position if is_latin else 0, part)
        position = position + 1 if is_latin else 0
    return ordered
