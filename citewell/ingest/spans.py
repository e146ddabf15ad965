"""Cuts text into spans by character offset, so that every chunk is an exact slice with known lines."""

import bisect
import re
from collections.abc import Iterator
from itertools import accumulate

from citewell.core.boilerplate import own_span
from citewell.core.document import Chunk
from citewell.core.evidence import line_fragment, line_range

# About what the default embedder reads (256 tokens).
MAX_CHARACTERS = 1200
_OVERLAP = 200

# From the best place to cut to the worst: paragraph, end of a sentence or list item, line, word.
_PROSE_BREAKS = (
    re.compile(r"\n[ \t]*\n"),
    re.compile(r"\n(?=[ \t]*(?:[-*+|]|\d+[.)]) )|(?<=[.!?])\s(?=\s*[^a-z\s])|(?<=[。！？])"),
    re.compile(r"\n"),
    re.compile(r"\s"),
)
_CODE_BREAKS = (_PROSE_BREAKS[0], *_PROSE_BREAKS[2:])

Span = tuple[int, int]


class Lines:
    """A text with its line offsets. Line numbers start at 0 here, and at 1 in chunks."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def __len__(self) -> int:
        return len(self.lines)

    def span(self, first: int, beyond: int) -> Span:
        return self._starts[first], min(self._starts[min(beyond, len(self))], len(self.text))

    def size(self, first: int, beyond: int) -> int:
        start, end = self.span(first, beyond)
        return end - start

    def chunks(self, first: int, beyond: int, language: str, heading: str, is_prose: bool) -> Iterator[Chunk]:
        """These lines as one chunk, or as overlapping ones if they are too long."""
        for start, end in _split(self.text, self.span(first, beyond), _PROSE_BREAKS if is_prose else _CODE_BREAKS):
            top, bottom = (bisect.bisect_right(self._starts, offset) for offset in (start, end - 1))
            yield chunk_at(self.text[start:end], language, top, bottom, heading)


def chunk_at(text: str, language: str, top: int, bottom: int, heading: str) -> Chunk:
    locator = ", ".join(filter(None, (line_range(top, bottom), heading)))
    return Chunk(text, language, top, bottom, heading, locator, line_fragment(top, bottom))


def _split(text: str, span: Span, breaks: tuple[re.Pattern[str], ...]) -> Iterator[Span]:
    first, last = span
    # Boilerplate takes up no room, so that a copy beneath a banner is cut at the same places as the original.
    start, end = own_span(text, first, last) if last - first > MAX_CHARACTERS else span
    while end - start > MAX_CHARACTERS:
        cut, level = _last_break(text, start + MAX_CHARACTERS // 3, start + MAX_CHARACTERS, breaks)
        yield from _trimmed(text, first, cut)
        # The overlap starts at a sentence or a line; mid-sentence only if the cut had to be there too.
        starts = (pattern.search(text, cut - _OVERLAP, cut - 20) for pattern in breaks[: max(level, 1) + 1])
        first = start = min((match.end() for match in starts if match), default=cut)
    yield from _trimmed(text, first, last)


def _last_break(text: str, low: int, high: int, breaks: tuple[re.Pattern[str], ...]) -> tuple[int, int]:
    for level, pattern in enumerate(breaks):
        if found := list(pattern.finditer(text, low, high)):
            return found[-1].end(), level
    return high, len(breaks)


def _trimmed(text: str, start: int, end: int) -> Iterator[Span]:
    """The span without blank lines around it; the first line keeps its indentation."""
    piece = text[start:end]
    if piece.strip():
        leading = piece[: len(piece) - len(piece.lstrip())]
        yield start + leading.rfind("\n") + 1, start + len(piece.rstrip())
