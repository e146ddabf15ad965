"""Joins wrapped lines, and tells a hyphen that only broke a word from one that belongs to it."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN_START = re.compile(r"[\"'“‘(\[]*([^\W\d_]{2,})-")
_BROKEN_END = re.compile(r"([^\W\d_]{2,})(?:['’]s)?(?:-[^\W\d_]+)*[\"'”’)\].,;:!?]*(?:\^\d+)?")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_ADDRESS = re.compile(r"https?:|www\.")
_CONJUNCTIONS = frozenset({"and", "or", "und", "oder"})  # "pre- and post-tax"
# Words that start compounds more often than they start longer words.
_COMPOUND_STARTS = frozenset(
    {"self", "non", "well", "cross", "half", "full", "high", "low", "long", "short", "third", "real", "read"}
    | {"day", "week", "month", "year", "one", "two", "three", "four", "five"}
)


class Joiner:
    """Judges by how the document spells its words elsewhere."""

    def __init__(self, passages: Iterable[Sequence[str]]) -> None:
        self._words: set[str] = set()
        breaks = []
        for lines in passages:
            is_broken = False
            for line in lines:
                words = _WORD.findall(line.lower())
                self._words.update(words[is_broken : len(words) - line.endswith("-")])
                is_broken = line.endswith("-")
            breaks += [halves for above, below in pairwise(lines) if (halves := _halves(above, below))]
        # Browsers, and most word processors, break a line only at a hyphen that is there already.
        self._hyphenates = any((start + end).lower() in self._words for start, end in breaks)

    def join(self, lines: Sequence[str]) -> str:
        parts = [self._ending(above, below) for above, below in pairwise(lines)]
        return "".join([*parts, *lines[-1:]]).replace("\xad", "")

    def _ending(self, above: str, below: str) -> str:
        """`above`, ready for `below` to be appended."""
        last, first = above.rpartition(" ")[2], below.partition(" ")[0]
        if last.endswith("-") and len(last) > 1 and last[-2] != "-":
            if first in _CONJUNCTIONS:
                return f"{above} "
            halves = _halves(above, below)
            return above[:-1] if halves and self._is_one_word(*halves) else above
        is_cut_name = len(last) > 1 and last[-1] in "\xad_–—/@" and last[-2].isalnum() and not _ADDRESS.search(last)
        is_cut_name = is_cut_name or (last[-1:].isalnum() and first[:1] == "_" and "_" in last)
        is_cut_address = (
            _ADDRESS.search(last)
            and last[-1] in "/.=&?_"
            and not first[:1].isupper()
            and any(mark in first[:-1] for mark in "./=_-")
        )
        is_unspaced = _UNSPACED_SCRIPT.match(above[-1:]) and _UNSPACED_SCRIPT.match(below[:1])
        return above if is_cut_name or is_cut_address or is_unspaced else f"{above} "

    def _is_one_word(self, start: str, end: str) -> bool:
        is_capitals = start.isupper()
        start, end = start.lower(), end.lower()
        if f"{start}-{end}" in self._words:
            return False
        if start + end in self._words:
            return True
        if is_capitals or start in _COMPOUND_STARTS:
            return False
        is_word = [len(half) > 3 and half in self._words for half in (start, end)]
        return not (all(is_word) if self._hyphenates else any(is_word))


def _halves(above: str, below: str) -> tuple[str, str] | None:
    """The two parts, if both are plain letters: a key such as DQ-1017 or a name such as dbt-core_v2 has none."""
    start = _BROKEN_START.fullmatch(above.rpartition(" ")[2])
    end = start and _BROKEN_END.fullmatch(below.partition(" ")[0])
    if start and end and ((start[1][1:] + end[1]).islower() or (start[1] + end[1]).isupper()):
        return start[1], end[1]
    return None
