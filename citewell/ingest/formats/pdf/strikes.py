"""Marks the letters that a line is drawn through, since they no longer hold."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby

import pypdfium2 as pdfium

from citewell.ingest.formats.pdf.shapes import Box, Frame, Text

_MARK = "~~"
_LOWEST, _HIGHEST = 0.15, 0.5  # ems above the baseline
_THICKEST = 0.15
_MOST_AT_ONE_HEIGHT = 200  # more is hatching


def with_strikes(page: pdfium.PdfPage, frame: Frame, words: list[Text], rules: Sequence[Box]) -> list[Text]:
    if not (strikes := _strikes(words, rules)):
        return words
    marked = list(words)
    with closing(page.get_textpage()) as text_page:
        for position, lines in sorted(strikes.items()):
            word = words[position]
            struck = [any(line.left <= x <= line.right for line in lines) for x in _centres(text_page, frame, word)]
            text = _marked(word.text, struck)
            if position - 1 in strikes and text.startswith(_MARK) and _runs_on(last := marked[position - 1], word):
                marked[position - 1], text = replace(last, text=last.text[: -len(_MARK)]), text[len(_MARK) :]
            marked[position] = replace(word, text=text)
    return marked


def _strikes(words: Sequence[Text], rules: Sequence[Box]) -> dict[int, list[Box]]:
    """The lines through each word, by its position."""
    level = sorted((rule for rule in rules if rule.width > 2 * rule.height), key=lambda rule: rule.centre[1])
    heights = [rule.centre[1] for rule in level]
    crossed: dict[Box, list[int]] = defaultdict(list)
    for position, word in enumerate(words if level else ()):
        first, beyond = (bisect(heights, word.bottom - rise * word.size) for rise in (_HIGHEST, _LOWEST))
        for rule in level[first:beyond] if beyond - first < _MOST_AT_ONE_HEIGHT else ():
            if rule.height < _THICKEST * word.size and _shared(rule, word) > 0.2 * word.size:
                crossed[rule].append(position)
    strikes: dict[int, list[Box]] = defaultdict(list)
    for rule, positions in crossed.items():
        # A chart's grid line or a table's rule may pass through a label, but it runs on far beyond it.
        if sum(_shared(rule, words[position]) for position in set(positions)) > 0.6 * rule.width:
            for position in positions:
                strikes[position].append(rule)
    return strikes


def _shared(rule: Box, word: Text) -> float:
    return min(rule.right, word.right) - max(rule.left, word.left)


def _centres(text_page: pdfium.PdfTextPage, frame: Frame, word: Text) -> Iterator[float]:
    """Of each letter. Where the page does not say, they are taken to be of one width."""
    index, count = word.order, text_page.count_chars()
    for position, letter in enumerate(word.text):
        box = frame.box(*text_page.get_charbox(index, loose=True)) if index < count else None
        is_own = box is not None and word.left <= box.centre[0] <= word.right
        yield box.centre[0] if box and is_own else word.left + word.width * (position + 0.5) / len(word.text)
        index += letter != "^"  # which stands for no letter on the page


def _marked(text: str, struck: Sequence[bool]) -> str:
    pieces = []
    for is_struck, alike in groupby(zip(text, struck, strict=True), key=lambda pair: pair[1]):
        letters = "".join(letter for letter, _ in alike)
        pieces.append(f"{_MARK}{letters}{_MARK}" if is_struck else letters)
    return "".join(pieces)


def _runs_on(last: Text, word: Text) -> bool:
    is_next = abs(word.bottom - last.bottom) < 0.5 and 0 <= word.left - last.right < 0.6 * word.size
    return is_next and last.text.endswith(_MARK) and last.text[-len(_MARK) - 1] not in ".!?"  # each is quoted alone
