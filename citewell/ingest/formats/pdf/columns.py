"""Puts a page in reading order, by cutting it at the gutters between its columns."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from citewell.ingest.formats.pdf.shapes import (
    BULLETS,
    COLUMN_GAP,
    MARKER,
    Table,
    Text,
    around,
    covered,
    lines_of,
    rows_of,
    strips_of,
    usual_size,
)

Item = Text | Table
_DEEPEST = 12
_MOST_GUTTERS = 40
_NARROWEST_COLUMN = 8  # ems
_FEWEST_NUMBERED_LINES = 12
_TALLEST_MASTHEAD = 5  # lines


@dataclass(frozen=True)
class _Gutter:
    left: float
    right: float
    first: int  # the strips that it runs through
    beyond: int


def in_reading_order(items: Sequence[Item], depth: int = 0) -> Iterator[list[Item]]:
    """Regions of one column each. A table's columns stay together."""
    size, strips = usual_size(items), strips_of(items)
    gutter = next(_column_gutters(strips, size), None) if depth < _DEEPEST else None
    if gutter is None:
        yield from [list(items)] if items else []
        return
    sections = _sections(strips[gutter.first : gutter.beyond], gutter, size)
    middle = sections if len(sections) > 1 else _sides(sections[0], gutter)
    for part in (_flat(strips[: gutter.first]), *middle, _flat(strips[gutter.beyond :])):
        yield from in_reading_order(part, depth + 1)


def without_line_numbers(texts: list[Text]) -> list[Text]:
    """Transcripts and drafts count their lines in the margin."""
    edge = min((text.left for text in texts if len(text.text) > 1 and not text.text.isdecimal()), default=0)
    numbers = sorted((text for text in texts if text.right < edge and text.text.isdecimal()), key=lambda text: text.top)
    if len(numbers) < _FEWEST_NUMBERED_LINES or any(len(text.text) > 5 for text in numbers):
        return texts
    counted = {text.order for text in numbers}
    rest = [text for text in texts if text.order not in counted]
    is_count = all(int(below.text) == int(above.text) + 1 for above, below in pairwise(numbers))
    is_one_column = 3 * sum(len(row) > 1 for row in rows_of(rest)) < len(numbers)
    return rest if is_count and is_one_column and (_are_drawn_apart(numbers, rest) or _flows(rest)) else texts


def _flat(strips: Sequence[Sequence[Item]]) -> list[Item]:
    return [item for strip in strips for item in strip]


def _sides(items: Sequence[Item], gutter: _Gutter) -> list[list[Item]]:
    return [[item for item in items if item.left < gutter.left], [item for item in items if item.left >= gutter.left]]


def _gutters(strips: list[list[Item]], size: float) -> list[_Gutter]:
    """White channels with something on each side, the tallest first."""
    if not strips:
        return []
    narrowest = COLUMN_GAP * size
    low, _, high, _ = around(_flat(strips))
    found: list[_Gutter] = []
    running: dict[tuple[float, float], int] = {}
    for position, strip in enumerate(strips):
        edges = [low, *(edge for span in covered(strip, narrowest) for edge in span), high]
        free = [span for span in zip(edges[::2], edges[1::2], strict=True) if span[1] - span[0] >= narrowest]
        following = dict.fromkeys(free, position)
        for (left, right), first in running.items():
            parts = [(max(left, a), min(right, b)) for a, b in free if min(right, b) - max(left, a) >= narrowest]
            for part in parts:
                following[part] = min(first, following.get(part, first))
            if not parts:
                found.append(_Gutter(left, right, first, position))
        running = _oldest(following)
    found += [_Gutter(left, right, first, len(strips)) for (left, right), first in running.items()]
    inner = [gutter for gutter in found if low < gutter.left and gutter.right < high]

    def height(gutter: _Gutter) -> float:
        return max(item.bottom for item in strips[gutter.beyond - 1]) - strips[gutter.first][0].top

    tall = [gutter for gutter in inner if height(gutter) > 1.5 * size]
    return sorted(tall, key=lambda gutter: (-height(gutter), gutter.left))[:_MOST_GUTTERS]


def _oldest(channels: dict[tuple[float, float], int]) -> dict[tuple[float, float], int]:
    """Ragged lines open a new channel each, and the work must stay bounded."""
    return dict(sorted(channels.items(), key=lambda channel: channel[1])[: 2 * _MOST_GUTTERS])


def _column_gutters(strips: list[list[Item]], size: float) -> Iterator[_Gutter]:
    """Those whose two sides are read one after the other, and not row by row."""
    for gutter in _gutters(strips, size):
        beside = strips[gutter.first : gutter.beyond]
        if _parts_columns(_flat(beside), gutter, size):
            yield gutter
        # It may run on through a table above or below the columns.
        for first, beyond in pairwise([0, *_drawn_in_turn(beside), len(beside)]):
            sides = [_texts(side) for side in _sides(_flat(beside[first:beyond]), gutter)]
            if beyond - first > 2 and all(sides) and _all_flow(sides, size):
                yield replace(gutter, first=gutter.first + first, beyond=gutter.first + beyond)


def _parts_columns(items: list[Item], gutter: _Gutter, size: float) -> bool:
    sides = _sides(items, gutter)
    if not all(sides):
        return False
    _, tops, _, bottoms = zip(*map(around, sides), strict=True)
    level = [[item for item in side if item.bottom > max(tops) and item.top < min(bottoms)] for side in sides]
    if not all(level):
        return False
    if any(isinstance(item, Table) for item in _flat(level)):
        return True
    left, right = map(_texts, level)
    if all(MARKER.fullmatch(text.text) for text in left) or all(text.is_monospaced for text in left + right):
        return _flows(left) and _flows(right)
    if _all_flow([left, right], size) and not _rest_together(left, right, size):
        return True
    if not _are_drawn_apart(left, right):
        return False
    if min(len(rows_of(left)), len(rows_of(right))) < 2:
        left, right = map(_texts, sides)
        return min(len(left), len(right)) > 1 and _are_drawn_apart(left, right) and (_flows(left) or _flows(right))
    return _flows(left) or _flows(right) or not _share_baselines(left, right)


def _texts(items: list[Item]) -> list[Text]:
    return [item for item in items if isinstance(item, Text)]


def _all_flow(sides: list[list[Text]], size: float) -> bool:
    return all(
        _flows([text for text in side if left <= text.left <= right])
        for side in sides
        for left, right in covered(side, COLUMN_GAP * size)
    )


def _flows(texts: list[Text]) -> bool:
    """Whether this is a column of prose or a list: lines that fill it and run on, or start with bullets."""
    lines = lines_of(texts)
    if len(lines) < 2:
        return False
    if 3 * sum(line.text[0] in BULLETS for line in lines) >= len(lines):
        return True
    left, _, right, _ = around(lines)
    if right - left < _NARROWEST_COLUMN * usual_size(lines) or len(texts) > 2.5 * len(lines):
        return False
    run_on = sum(
        above.width > 0.7 * (right - left)
        and (above.text.count(" ") > 1 or not above.text.isascii())
        and below.text[0].isalpha()
        and not below.text[0].isupper()
        for above, below in pairwise(lines)
    )
    return run_on >= 0.3 * (len(lines) - 1)


def _rest_together(left: list[Text], right: list[Text], size: float) -> bool:
    """A table with wordy cells is drawn row by row, and has white space across both sides between its rows."""
    gaps = [below[0].top - max(text.bottom for text in above) for above, below in pairwise(strips_of(left + right))]
    return sum(gap > min(gaps) + 0.4 * size for gap in gaps) > 1 and not _are_drawn_apart(left, right)


def _are_drawn_apart(left: list[Text], right: list[Text]) -> bool:
    """Programs draw a table row by row, and columns one after the other."""
    drawn = sorted([(text.order, False) for text in left] + [(text.order, True) for text in right])
    changes = sum(one[1] != other[1] for one, other in pairwise(drawn))
    return changes <= 1 + min(len(rows_of(left)), len(rows_of(right))) // 4


def _share_baselines(left: list[Text], right: list[Text]) -> bool:
    fewer, more = sorted((lines_of(left), lines_of(right)), key=len)
    baselines = [line.bottom for line in more]
    shared = sum(
        bisect_left(baselines, line.bottom - 0.2 * line.size) < bisect_left(baselines, line.bottom + 0.2 * line.size)
        for line in fewer
    )
    return shared >= 0.7 * len(fewer)


def _drawn_in_turn(strips: list[list[Item]]) -> list[int]:
    """The strips that are drawn, with all beneath them, after all that is higher."""
    latest = list(accumulate((max(item.order for item in strip) for strip in strips), max))
    earliest = list(accumulate((min(item.order for item in strip) for strip in reversed(strips)), min))[::-1]
    return [position for position in range(1, len(strips)) if latest[position - 1] < earliest[position]]


def _sections(strips: list[list[Item]], gutter: _Gutter, size: float) -> list[list[Item]]:
    """A short title or a masthead does not cross the gutter, but it has space beside it."""
    in_turn = set(_drawn_in_turn(strips))
    sections = [list(strips[0])]
    for position, (above, strip) in enumerate(pairwise(strips), 1):
        gap = (strip[0].top - max(item.bottom for item in above)) / size
        is_title = not all(_sides(strip, gutter)) and usual_size(strip) > 1.1 * size
        is_masthead = gap > 2 and position <= _TALLEST_MASTHEAD and not _has_prose(strips[:position], gutter)
        if is_masthead or (gap > (1 if is_title else 2) and position in in_turn):
            sections.append([])
        sections[-1] += strip
    return sections


def _has_prose(strips: list[list[Item]], gutter: _Gutter) -> bool:
    return any(len(_texts(side)) < len(side) or _flows(_texts(side)) for side in _sides(_flat(strips), gutter))
