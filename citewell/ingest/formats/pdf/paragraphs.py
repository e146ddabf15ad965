"""Groups the lines of one column into paragraphs, list items and listings."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from citewell.ingest.formats.pdf.shapes import BULLETS, MARKER, TAB, Listing, Paragraph, Text, around, joined, runs_of

_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]*(?:\^\d+)?$")
_LABEL = re.compile(r"[A-Z][\w /-]{0,30}: ")
_LEADER = re.compile(r"(?:\. ?){4}\s*\w+$")
_CODE_SIGNS = re.compile(r"[_={}<>*\\|\[]|\w\(|^\s*(?:select|from|where|group by|order by) |\S {3,}\S", re.IGNORECASE)
_NARROWEST_WRAPPED = 8  # ems
_WIDEST_LEADING = 2.5
_WIDEST_STRETCH = 6


def _ends_sentence(text: str) -> bool:
    return _SENTENCE_END.search(text[-12:]) is not None


def blocks_of(lines: Sequence[Text], is_typewritten: bool) -> Iterator[Paragraph | Listing]:
    """On a typewritten page, a monospaced font is no sign of code."""
    if not lines:
        return
    column = _Column(lines)
    in_code = [line.is_monospaced for line in lines]
    for position, (above, line) in enumerate(pairwise(lines), 1):
        is_alone = not in_code[position - 1] and not any(in_code[position + 1 : position + 2])
        if is_alone and column.is_near(above, line) and column.is_full(above, line) and not _ends_sentence(above.text):
            in_code[position] = False  # a long name within a sentence
    for is_code, group in groupby(zip(lines, in_code, strict=True), key=lambda pair: pair[1]):
        run = [line for line, _ in group]
        if is_code and (not is_typewritten or 3 * sum(bool(_CODE_SIGNS.search(line.text)) for line in run) >= len(run)):
            yield _listing(run)
        else:
            yield from column.paragraphs(run)


def with_justified_lines_whole(phrases: Sequence[Text]) -> list[Text]:
    """Spaces that were stretched to reach the margin look like the gaps of a table, but are all alike."""
    margins = Counter(round(phrase.right) for phrase in phrases if phrase.text.count(" ") > 2)
    whole = []
    for run in runs_of(phrases, _is_evenly_spaced):
        is_flush = len(run) > 1 and sum(margins[round(run[-1].right) + slack] for slack in (-1, 0, 1)) > 1
        if is_flush and 2 * sum(word.text[0].islower() for word in run) >= len(run) - 1:
            line = joined(run)
            whole.append(replace(line, text=line.text.replace(TAB, " ")))
        else:
            whole += run
    return whole


def _is_evenly_spaced(run: Sequence[Text], word: Text) -> bool:
    last = run[-1]
    gap = word.left - last.right
    if " " in last.text + word.text or abs(word.bottom - last.bottom) > 1 or not 0 < gap < _WIDEST_STRETCH * word.size:
        return False
    return len(run) == 1 or abs(gap - (run[1].left - run[0].right)) < 0.15 * word.size


class _Column:
    def __init__(self, lines: Sequence[Text]) -> None:
        self._left, _, self._right, _ = around(lines)
        self._last = lines[-1]
        steps = [
            (below.bottom - above.bottom) / below.size for above, below in pairwise(lines) if _are_alike(above, below)
        ]
        steps = sorted(step for step in steps if step > 0.9)
        self._leading = min(steps[len(steps) // 5], _WIDEST_LEADING) if steps else 1.2

    def paragraphs(self, lines: Sequence[Text]) -> Iterator[Paragraph]:
        return map(self._paragraph, runs_of(lines, self._continues))

    def is_near(self, above: Text, line: Text) -> bool:
        step = (line.bottom - above.bottom) / max(line.size, above.size)
        return step < max(1.2 * self._leading, 1.4) or (step < 2.1 and _runs_on(above, line))

    def is_full(self, above: Text, line: Text) -> bool:
        """Whether the next word would not have fitted."""
        first_word = line.text.split(" ", 1)[0] if line.text.isascii() else line.text[:12].split(" ", 1)[0]
        needed = line.width * (len(first_word) + 1) / len(line.text) + 1.5 * line.size
        return above.width > _NARROWEST_WRAPPED * above.size and above.right + needed > self._right

    def _continues(self, held: Sequence[Text], line: Text) -> bool:
        above = held[-1]
        is_full, has_ended = self.is_full(above, line), _ends_sentence(above.text)
        if not self.is_near(above, line) or _LEADER.search(above.text[-40:]) or line.text[0] in BULLETS:
            return False
        if TAB in line.text or (TAB in above.text and not _runs_on(above, line)):
            return False
        if above.left - line.left > 0.45 * (self._right - self._left):
            return False
        if MARKER.match(line.text) and (has_ended or not is_full or MARKER.match(held[0].text)):
            return False
        if not _are_alike(above, line) or above.is_bold != line.is_bold:
            return is_full and _runs_on(above, line) and 0.75 < above.size / line.size < 1.33
        if _LABEL.match(line.text) and (has_ended or _LABEL.match(above.text)):
            return False
        if has_ended:
            is_indented = line.left - above.left > 0.7 * line.size and not (len(held) == 1 and MARKER.match(above.text))
            is_indented = is_indented or (len(held) > 1 and above.left - line.left > 0.7 * line.size)
            return is_full and not is_indented and (line.bottom - above.bottom < 1.7 * line.size or len(held) > 1)
        if is_full or (above.text.endswith(("-", "\xad")) and above.text[-2:-1].isalnum()):
            return True
        if above.is_bold and line.bottom - above.bottom < 1.3 * line.size and above.text.count(" ") > 1:
            return above.width > 0.6 * (self._right - self._left)  # a title on two lines
        return _runs_on(above, line) and above.width > 0.7 * max(line.width, held[0].width)

    def _paragraph(self, lines: Sequence[Text]) -> Paragraph:
        last = lines[-1]
        is_long = (
            last.width > max(_NARROWEST_WRAPPED * last.size, 0.7 * (self._right - self._left)) and TAB not in last.text
        )
        is_open = is_long and not _ends_sentence(last.text) and (" " in last.text or not last.text.isascii())
        size = max(lines, key=lambda line: len(line.text)).size
        texts = tuple(" ".join(line.text.split()) for line in lines)
        return Paragraph(texts, size, all(line.is_bold for line in lines), is_open and self._is_at_foot(last))

    def _is_at_foot(self, line: Text) -> bool:
        """Only footnotes are beneath it."""
        return line is self._last or self._last.size < 0.92 * line.size


def _are_alike(above: Text, below: Text) -> bool:
    return abs(above.size - below.size) <= 0.08 * above.size


def _runs_on(above: Text, line: Text) -> bool:
    return line.text[0].islower() and above.text.count(" ") > 1 and not _ends_sentence(above.text)


def _listing(lines: Sequence[Text]) -> Listing:
    left = min(line.left for line in lines)
    longest = max(lines, key=lambda line: len(line.text))
    letter = max(longest.width / len(longest.text), 0.1)
    step = min((below.bottom - above.bottom for above, below in pairwise(lines)), default=0)
    code = []
    for above, line in zip([lines[0], *lines], lines, strict=False):
        if line.bottom - above.bottom > 1.6 * step:
            code.append("")
        code.append(" " * min(round((line.left - left) / letter), 120) + line.text)
    return Listing("\n".join(code))
