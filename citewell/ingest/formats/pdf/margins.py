"""Takes running headers, footers and page numbers out of the pages, and keeps each once."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from citewell.ingest.formats.pdf.shapes import Page, Text, around, lines_of, strips_of, usual_size

_MARGIN = 0.14  # of the page's height
_MOST_LINES = 3
_FEWEST_REPEATS = 3
# Only what is written as a page number may vary: "Invoice 1042" and "Invoice 1043" are different facts.
_PAGE_NUMBER = re.compile(
    r"(?:\b(?:page|seite|pagina|página|slide|p\.) ?|^[-–—\[( ]*(?=\d+[-–—\]) ]*$|\d+ ?(?:of |/) ?\d+$|\d+ [|·•])"
    r"|[|·•] (?=\d+$))(\d{1,6})\b",
    re.IGNORECASE,
)

_Key = tuple[str, int | None, bool]  # the text, how far its number is from the page's, and whether it is at the top


class Margins:
    def __init__(self, page_count: int) -> None:
        self._fewest = max(min(_FEWEST_REPEATS, page_count), 2)
        self._counts: Counter[_Key] = Counter()
        self._kept: set[_Key] = set()

    def count(self, page: Page) -> None:
        self._counts.update({_key(text, page) for strips in _margins(page) for strip in strips for text in strip})

    def remove(self, page: Page) -> tuple[list[str], list[str]]:
        """The header's and the footer's lines that no earlier page has given."""
        top, bottom = ([text for strip in self._running(strips, page) for text in strip] for strips in _margins(page))
        taken = {text.order for text in top + bottom}
        if len(taken) == len(page.phrases) and not page.tables and page.number == 1:
            return [], []
        page.phrases = [text for text in page.phrases if text.order not in taken]
        return self._unseen(top, page), self._unseen(bottom, page)

    def _running(self, strips: list[list[Text]], page: Page) -> Iterator[list[Text]]:
        for strip in strips:
            if any(self._repeats(text, page) for text in strip):
                yield strip

    def _repeats(self, text: Text, page: Page) -> bool:
        return self._counts[_key(text, page)] >= self._fewest or text.text == page.label

    def _unseen(self, texts: list[Text], page: Page) -> list[str]:
        unseen = []
        for text in texts:
            key = _key(text, page)
            is_running = self._repeats(text, page)
            if is_running and key[1] is not None and not page.label:
                page.label = str(page.number + key[1])
            is_number = text.text == page.label or (key[1] is not None and not any(map(str.isalpha, key[0])))
            if not (is_running and is_number) and key not in self._kept:
                unseen.append(text)
            self._kept.add(key)
        return [line.text for line in lines_of(unseen)]


def _key(text: Text, page: Page) -> _Key:
    is_top = text.bottom < page.height / 2
    if match := _PAGE_NUMBER.search(text.text):
        return f"{text.text[: match.start(1)]}#{text.text[match.end(1) :]}", int(match[1]) - page.number, is_top
    return text.text, None, is_top


def _margins(page: Page) -> tuple[list[list[Text]], list[list[Text]]]:
    """The outermost lines at the top and at the bottom, where white space parts them from the rest."""
    strips, size = strips_of(page.phrases), usual_size(page.phrases)
    top = sum(strip[0].bottom < _MARGIN * page.height for strip in strips[:_MOST_LINES])
    bottom = sum(strip[0].top > (1 - _MARGIN) * page.height for strip in strips[-_MOST_LINES:])
    return _set_apart(strips, top, size), _set_apart(strips[::-1], bottom, size)


def _set_apart(strips: list[list[Text]], count: int, size: float) -> list[list[Text]]:
    while 0 < count < len(strips) and not _are_apart(strips[count - 1], strips[count], size):
        count -= 1
    # A title that several slides share is still each one's title.
    return [strip for strip in strips[:count] if usual_size(strip) < max(1.3 * size, 13)]


def _are_apart(outer: Sequence[Text], inner: Sequence[Text], size: float) -> bool:
    (_, outer_top, _, outer_bottom), (_, inner_top, _, inner_bottom) = around(outer), around(inner)
    gap = max(inner_top - outer_bottom, outer_top - inner_bottom)
    is_table = len(outer) > 1 and all(any(_are_aligned(one, other) for other in inner) for one in outer)
    return gap > (2.2 if is_table else 1.1) * size


def _are_aligned(one: Text, other: Text) -> bool:
    return min(abs(one.left - other.left), abs(one.right - other.right), abs(one.centre[0] - other.centre[0])) < 2
