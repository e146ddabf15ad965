"""Splits delimited text into records, finding its separator and getting past stray quotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from citewell.core.counts import counted
from citewell.ingest.formats import limits
from citewell.ingest.formats.values import UnreadableError

# A comma comes last, and so loses a tie: it is the one most often found within a value.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\0"  # decoded text never holds one
_STATED_SEPARATOR = re.compile(r'"?sep=(.)"?\1*\n', re.IGNORECASE)
_QUOTED_CELL = re.compile(rf'(?<![^{_SEPARATORS}\n]) ?"(?:[^"]++|"")*+"(?=[{_SEPARATORS}\n])')
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_DECIMAL = re.compile(r"-?[\d.]+,\d+\s*")
_SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 2_000_000
_MOST_UNCLOSED_QUOTES = 50


class Record(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


class Records:
    def __init__(self, text: str) -> None:
        csv.field_size_limit(limits.CHARACTERS.most)
        stated = _STATED_SEPARATOR.match(text)
        self._lines = [f"{line}\n" for line in text.split("\n")]
        if stated:
            self._lines[0] = "\n"
        self.separator = stated[1] if stated else _likeliest_separator(_sample(text))
        self._unclosed: list[int] = []

    def __iter__(self) -> Iterator[Record]:
        for record in _read(self._lines, self.separator, self._unclosed):
            if len(self._unclosed) > _MOST_UNCLOSED_QUOTES:
                self.require_closed_quotes()
            yield record

    @property
    def notices(self) -> tuple[str, ...]:
        if not self._unclosed:
            return ()
        others = f" (and {counted(len(self._unclosed) - 1, 'later line')})" if self._unclosed[1:] else ""
        return (f"a quote on line {self._unclosed[0]}{others} is never closed, so it was read as part of its cell",)

    def require_closed_quotes(self) -> None:
        if self._unclosed:
            raise UnreadableError(f"a quote on line {self._unclosed[0]} is never closed; close it, or export it again")


def _read(lines: Sequence[str], separator: str, unclosed: list[int]) -> Iterator[Record]:
    """Adds to `unclosed` each line that opens a quote in vain. Such a line is read on its own."""
    top = "".join(lines[:_SAMPLE_LINES])
    is_spaced = f'{separator} "' in top and f'{separator}"' not in top
    done = 0
    while done < len(lines):
        start, rest = done, (lines[at] for at in range(done, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=is_spaced, strict=True)
        try:
            for cells in reader:
                yield Record(done + 1, start + reader.line_num, cells)
                done = start + reader.line_num
        except csv.Error:
            cells, is_closed = _loosely(lines[done], separator)
            done += 1
            if not is_closed:
                unclosed.append(done)
            yield Record(done, done, cells)


def _loosely(line: str, separator: str) -> tuple[list[str], bool]:
    cells = next(csv.reader([line], delimiter=separator))
    if cells[-1].endswith("\n"):
        return [*cells[:-1], *f'"{cells[-1][:-1]}'.split(separator)], False
    # The quotes of `"Blue" mug` are part of the name.
    as_written = [re.sub(r'^"([^"]*)"\s*$', r"\1", cell) for cell in line[:-1].split(separator)]
    return as_written if len(as_written) == len(cells) else cells, True


def _likeliest_separator(sample: Sequence[str]) -> str:
    scores = {separator: _score(sample, separator) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    if best == "," and any(scores[other] for other in _SEPARATORS[:-1]):
        scores[","] = _score([_DECIMAL_COMMA.sub(".", line) for line in sample], ",")
        best = max(scores, key=lambda separator: scores[separator])
    return best if scores[best] and not (best == "," and _is_one_column(sample)) else _NO_SEPARATOR


def _sample(text: str) -> list[str]:
    """The lines and separators within a quoted cell say nothing about the file, whichever separator is tried."""
    lines = _QUOTED_CELL.sub('""', f"{text[:_SAMPLE_CHARACTERS]}\n").split("\n")
    return [f"{line}\n" for line in islice(filter(str.strip, lines), _SAMPLE_LINES)]


def _score(sample: Sequence[str], separator: str) -> int:
    """The records that the separator splits, counted twice where their widths agree."""
    widths = [len(record.cells) for record in _read(sample, separator, [])]
    split = Counter(width for width in widths if width > 1)
    if not split:
        return 0
    first = next(at for at, width in enumerate(widths) if width > 1)
    is_rare = 2 * split.total() < len(widths) - first or split.total() == 1
    return 0 if first and is_rare else split.total() + max(split.values())


def _is_one_column(sample: Sequence[str]) -> bool:
    """Beneath a header of one word, "3,50" is a price and "Okafor, Ada" a name."""
    header, *rest = sample
    if "," in header:
        return False
    split = [line for line in rest if "," in line]
    are_names = " " not in header.strip() and all(line.count(",") == line.count(", ") for line in split)
    return are_names or all(map(_DECIMAL.fullmatch, split))
