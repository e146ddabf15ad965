"""Finds the tables that are held together by alignment alone."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median, median_high

from citewell.ingest.formats.pdf.shapes import (
    COLUMN_GAP,
    MARKER,
    Box,
    Row,
    Span,
    Table,
    Text,
    around,
    covered,
    is_figure,
    lines_of,
    overlap,
    strips_of,
    usual_size,
)

_MOST_LINES_BETWEEN_ROWS = 6
_CURRENCY = re.compile(r"[$€£¥]")
_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)*\.|\[\d+\]")


@dataclass(frozen=True)
class _Strip:
    texts: list[Text]
    spans: list[Span]
    top: float
    bottom: float

    @property
    def is_row(self) -> bool:
        return len(self.spans) > 1


def with_tables(texts: Sequence[Text], rules: Sequence[Box], carried: Table | None) -> Iterator[Table | list[Text]]:
    """One column of a page, as tables and the text between them. `carried` may go on at its top."""
    size = usual_size(texts)
    strips = [_strip(held) for held in strips_of(texts)]
    done = 0
    for first, beyond in _candidates(strips, size):
        if beyond - first > 3 and _is_title(strips[first], strips[first + 1]):
            first += 1
        columns = _columns(strips[first:beyond], size)
        goes_on = first == 0 and carried is not None and has_columns_of(carried, columns)
        if len(columns) < 2 or not _is_table(strips[first:beyond], columns, goes_on):
            continue
        while beyond - first > 3 and _is_note(strips[beyond - 1], columns):
            beyond -= 1
        while beyond < len(strips) and _is_last_cell(strips[beyond - 1], strips[beyond], columns, size):
            beyond += 1
        yield [text for strip in strips[done:first] for text in strip.texts]
        yield _table(strips[first:beyond], columns, rules, size)
        done = beyond
    yield [text for strip in strips[done:] for text in strip.texts]


def has_columns_of(table: Table, columns: Sequence[Span]) -> bool:
    return len(table.columns) == len(columns) and all(map(overlap, table.columns, columns))


def _strip(texts: list[Text]) -> _Strip:
    _, top, _, bottom = around(texts)
    first = min(texts, key=lambda text: text.left)
    spans = covered(texts, COLUMN_GAP * first.size)
    if len(spans) == 2 and (MARKER.fullmatch(first.text) or _SECTION_NUMBER.fullmatch(first.text)):
        spans = [(spans[0][0], spans[1][1])]  # an item of a list
    return _Strip(texts, spans, top, bottom)


def _candidates(strips: list[_Strip], size: float) -> Iterator[tuple[int, int]]:
    """Runs of rows, with the wrapped cells and the labels between them."""
    runs: list[list[int]] = []
    for position, strip in enumerate(strips):
        if not strip.is_row:
            continue
        if runs and _goes_on(strips, runs[-1], position, size):
            runs[-1].append(position)
        else:
            runs.append([position])
    return ((run[0], run[-1] + 1) for run in runs)


def _goes_on(strips: list[_Strip], run: list[int], position: int, size: float) -> bool:
    last, row, between = strips[run[-1]], strips[position], strips[run[-1] + 1 : position]
    if len(between) > _MOST_LINES_BETWEEN_ROWS:
        return False
    widest = max(below.top - above.bottom for above, below in pairwise([last, *between, row]))
    usual = max((strips[at + 1].top - strips[at].bottom for at in run[-4:-1]), default=1.5 * size)
    if widest > min(1.5 * usual + 1.2 * size, 4 * size):
        return False
    if any(_crossed(line.spans[0], last) > 1 + (len(last.spans) > 3) for line in between):
        return False
    is_apart = bool(between) or widest > usual + 0.5 * size
    merges = sum(_crossed(span, last) > 1 for span in row.spans) + sum(_crossed(span, row) > 1 for span in last.spans)
    is_header = is_apart and len(run) > 1 and _is_bold(row) and not _is_bold(last) and not _has_figures(row)
    return not is_header and not (is_apart and merges > 1)


def _crossed(span: Span, strip: _Strip) -> int:
    return sum(overlap(span, other) for other in strip.spans)


def _is_bold(strip: _Strip) -> bool:
    return all(text.is_bold for text in strip.texts)


def _has_sign(strip: _Strip) -> bool:
    return any(_CURRENCY.fullmatch(text.text) for text in strip.texts)


def _has_figures(strip: _Strip) -> bool:
    return any(is_figure(text.text) for text in strip.texts)


def _columns(strips: list[_Strip], size: float) -> list[Span]:
    """Taken from the fuller rows, so that a heading over two columns does not merge them."""
    rows = [strip for strip in strips if strip.is_row]
    usual = median_high(len(row.spans) for row in rows)
    columns = covered((text for row in rows if len(row.spans) >= usual for text in row.texts), 0.5 * size)
    others = [
        text for row in rows for text in row.texts if not any(overlap((text.left, text.right), c) for c in columns)
    ]
    columns = sorted(columns + covered(others, 0.5 * size))
    merged: list[Span] = []
    is_sign = False
    for column in columns:  # accounts set a currency sign apart from its figure
        merged.append((merged.pop()[0], column[1]) if is_sign else column)
        held = (text for row in rows for text in row.texts if column[0] <= text.left <= column[1])
        is_sign = all(_CURRENCY.fullmatch(text.text) for text in held)
    return merged


def _is_table(strips: list[_Strip], columns: list[Span], goes_on: bool) -> bool:
    rows = [strip for strip in strips if strip.is_row]
    texts = [text for row in rows for text in row.texts]
    if all(text.is_monospaced for text in texts) and not goes_on:  # code and reports keep their own spacing
        return False
    is_enough = len(rows) > 2 or (len(rows) == 2 and (len(columns) > 2 or _is_bold(rows[0])) and len(strips) < 5)
    crossing = sum(sum(overlap((text.left, text.right), column) for column in columns) > 1 for text in texts)
    filled = sum(len(row.spans) for row in rows) / (len(rows) * len(columns))
    is_even = len(rows) > 3 or all(len(row.spans) >= len(columns) - 1 for row in rows)
    crossing += sum(max(_crossed(column, row) - 1, 0) for row in rows for column in columns if not _has_sign(row))
    # The wide spaces of justified lines leave no column in common.
    return goes_on or (is_enough and is_even and crossing <= 0.15 * len(texts) and 0.4 < filled < 1.3)


def _is_title(strip: _Strip, below: _Strip) -> bool:
    """A line such as a title and a date, above the real header."""
    is_leftmost = strip.spans[0][0] <= below.spans[0][0]
    return is_leftmost and len(below.spans) > len(strip.spans) + 1 and not _has_figures(below)


def _is_note(strip: _Strip, columns: list[Span]) -> bool:
    is_across = any(sum(overlap(span, column) for column in columns) > 1 for span in strip.spans)
    return not strip.is_row or (is_across and not _has_figures(strip))


def _is_last_cell(above: _Strip, strip: _Strip, columns: list[Span], size: float) -> bool:
    return not strip.is_row and strip.top - above.bottom < 0.8 * size and strip.spans[0][0] > columns[0][1]


def _table(strips: list[_Strip], columns: list[Span], rules: Sequence[Box], size: float) -> Table:
    texts = [text for strip in strips for text in strip.texts]
    box = Box(*around(texts))
    heights = sorted(
        rule.top for rule in rules if box.holds(rule) and rule.width > 0.5 * (columns[0][1] - columns[0][0])
    )
    gaps = [below.top - above.bottom for above, below in pairwise(strips)]
    padding = median([gap for gap, strip in zip(gaps, strips[1:], strict=True) if strip.is_row][-20:] or [0])
    padding = max(padding, sorted(gaps)[len(gaps) * 3 // 4] if gaps else 0)
    rows = [_cells(strips[0], columns)]
    for position, (above, strip) in enumerate(pairwise(strips)):
        cells, gap = _cells(strip, columns), gaps[position]
        is_ruled = bisect_right(heights, above.bottom) != bisect_right(heights, strip.top)
        is_tight = gap < padding - 0.25 * size and (not all(cells) or len(heights) > 2)
        is_indented = not cells[0] and gap < size and gap <= min(gaps[position + 1 : position + 2], default=gap) + 1
        if (is_tight or is_indented) and not is_ruled and not any(map(_are_figures, rows[-1], cells)):
            rows[-1] = [upper + lower for upper, lower in zip(rows[-1], cells, strict=True)]
        else:
            rows.append(cells)
    lines = tuple(tuple(tuple(line.text for line in lines_of(cell)) for cell in row) for row in rows)
    if len(lines) > 2 and (header := _two_level_header(lines[0], lines[1])):
        lines = (header, *lines[2:])
    return Table(*around(texts), lines, tuple(columns), min(text.order for text in texts), _is_bold(strips[0]))


def _two_level_header(upper: Row, lower: Row) -> Row | None:
    """No line shows how far "Q1" reaches, so this takes only groups that repeat: Plan, Actual, Plan, Actual."""
    groups = [cell for cell in upper[1:] if cell]
    width = (len(lower) - 1) // max(len(groups), 1)
    if len(groups) < 2 or width < 2 or not all(lower[1:]) or lower[1:] != lower[1 : 1 + width] * len(groups):
        return None
    return (upper[0] + lower[0], *(groups[position // width] + cell for position, cell in enumerate(lower[1:])))


def _cells(strip: _Strip, columns: list[Span]) -> list[list[Text]]:
    cells: list[list[Text]] = [[] for _ in columns]
    for text in strip.texts:
        gaps = [max(left - text.right, text.left - right, 0) for left, right in columns]
        cells[gaps.index(min(gaps))].append(text)
    return cells


def _are_figures(upper: list[Text], lower: list[Text]) -> bool:
    """Two figures in one cell would read as another number."""
    return bool(upper and lower) and is_figure(upper[-1].text) and is_figure(lower[0].text)
