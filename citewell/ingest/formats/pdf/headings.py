"""Tells which paragraphs are headings, from the outline or else from their type."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from citewell.ingest.formats.pdf.shapes import BULLETS, Page, Paragraph

_LONGEST = 160
_LONGEST_IN_BOLD = 90
_DEEPEST = 6
_NUMBERING = re.compile(r"^(?:(?:chapter|appendix|part|section) \w+|[\d.]+|[a-z](?:\.\d+)*\.?)\s+")
_NOT_A_TITLE = re.compile(rf"^[{BULLETS}]|(?:\. ?){{4}}|^(?:figure|fig\.|table) \d", re.IGNORECASE)


class Headings:
    def __init__(self, pages: Sequence[Page], bookmarks: Mapping[int, Sequence[tuple[str, int]]]) -> None:
        self._bookmarks = {
            number: {_plain(title): level for title, level in titles if _plain(title)}
            for number, titles in bookmarks.items()
        }
        paragraphs = [
            (block, page.number)
            for page in pages
            for block in page.blocks
            if isinstance(block, Paragraph) and not block.is_aside
        ]
        sizes: Counter[float] = Counter()
        for paragraph, _ in paragraphs:
            sizes[paragraph.size] += sum(map(len, paragraph.lines))
        self._body = max(sorted(sizes), key=sizes.__getitem__, default=0)
        plain = sum(sum(map(len, paragraph.lines)) for paragraph, _ in paragraphs if not paragraph.is_bold)
        self._is_bold_rare = 2 * plain > sizes.total()
        self._levels = self._levels_by_size(paragraphs)

    def level(self, paragraph: Paragraph, page_number: int) -> int:
        """0 for a paragraph that is no heading."""
        if listed := self._listed(paragraph, page_number):
            return min(listed, _DEEPEST)
        return self._levels[round(paragraph.size)] if self._stands_out(paragraph) else 0

    def _levels_by_size(self, paragraphs: Sequence[tuple[Paragraph, int]]) -> dict[int, int]:
        """A size takes the level that the outline gives it, or else lies one below the next larger size."""
        listed: dict[int, int] = {}
        for paragraph, number in paragraphs:
            if level := self._listed(paragraph, number):
                listed.setdefault(round(paragraph.size), level)
        sizes = {round(paragraph.size) for paragraph, _ in paragraphs if self._stands_out(paragraph)}
        levels, level = {}, 0
        for size in sorted(sizes | listed.keys(), reverse=True):
            deepest = min((below for smaller, below in listed.items() if smaller < size), default=_DEEPEST)
            levels[size] = level = min(listed.get(size) or min(level + 1, deepest), _DEEPEST)
        return levels

    def _listed(self, paragraph: Paragraph, page_number: int) -> int:
        titles = self._bookmarks.get(page_number)
        if not titles or paragraph.is_aside or sum(map(len, paragraph.lines)) > _LONGEST:
            return 0
        return titles.get(_plain(" ".join(paragraph.lines)), 0)

    def _stands_out(self, paragraph: Paragraph) -> bool:
        if paragraph.is_aside or len(paragraph.lines) > 3:
            return False
        text = " ".join(paragraph.lines)
        # A statement stays a paragraph, however it is set, as only those can be quoted.
        if len(text) > _LONGEST or text[-1] in ".,;。" or sum(map(str.isalpha, text)) < 2 or _NOT_A_TITLE.search(text):
            return False
        if ": " in text:  # more often a field and its value
            return paragraph.size > 1.3 * self._body
        is_bold = paragraph.is_bold and self._is_bold_rare and len(text) <= _LONGEST_IN_BOLD
        return paragraph.size > 1.14 * self._body or (is_bold and paragraph.size > 0.95 * self._body)


def _plain(title: str) -> str:
    return re.sub(r"\W+", "", _NUMBERING.sub("", title.strip().casefold()))
