"""Puts a page in reading order, by cutting it at the gutters between its columns."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from citewell.ingest.formats.pdf_shapes import (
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


@dataclass(frozen=True)
class _Gutter:
    left: float
    right: float
    first: int  # the strips that it runs through
    beyond: int


def in_reading_order(items: Sequence[Item], depth: int = 0) -> Iterator[list[Item]]:
    """Regions of one column each. A table's columns stay together."""
    size, strips = usual_size(items), strips_of(items)
    for gutter in _gutters(strips, size) if depth < _DEEPEST else ():
        beside = strips[gutter.first : gutter.beyond]
        if _parts_columns(_flat(beside), gutter, size):
            sections = _sections(beside, gutter, size)
            middle = sections if len(sections) > 1 else _sides(sections[0], gutter)
            for part in (_flat(strips[: gutter.first]), *middle, _flat(strips[gutter.beyond :])):
                yield from in_reading_order(part, depth + 1)
            return
    if items:
        yield list(items)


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


def _parts_columns(items: list[Item], gutter: _Gutter, size: float) -> bool:
    """Whether the two sides are read one after the other, and not row by row."""
    left, right = _sides(items, gutter)
    if not left or not right:
        return False
    (_, left_top, _, left_bottom), (_, right_top, _, right_bottom) = around(left), around(right)
    top, bottom = max(left_top, right_top), min(left_bottom, right_bottom)
    if top >= bottom:
        return False
    left, right = ([item for item in side if item.bottom > top and item.top < bottom] for side in (left, right))
    if not left or not right:
        return False
    if any(isinstance(item, Table) for item in left + right):
        return True
    before, after = ([item for item in side if isinstance(item, Text)] for side in (left, right))
    if all(MARKER.fullmatch(text.text) for text in before) or all(text.is_monospaced for text in before + after):
        return _flows(before) and _flows(after)
    columns = [
        [text for text in side if a <= text.left <= b]
        for side in (before, after)
        for a, b in covered(side, COLUMN_GAP * size)
    ]
    flowing = [_flows(column) for column in columns]
    if all(flowing) and not _rest_together(before, after, size):
        return True
    if min(len(rows_of(before)), len(rows_of(after))) < 2 or not _are_drawn_apart(before, after):
        return False
    return _flows(before) or _flows(after) or not _share_baselines(before, after)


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


def _has_prose(items: list[Item]) -> bool:
    texts = [item for item in items if isinstance(item, Text)]
    return len(texts) < len(items) or _flows(texts)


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


def _sections(strips: list[list[Item]], gutter: _Gutter, size: float) -> list[list[Item]]:
    """A short title does not cross the gutter, but has space above it and is drawn after all that is higher."""
    latest = list(accumulate((max(item.order for item in strip) for strip in strips), max))
    earliest = list(accumulate((min(item.order for item in strip) for strip in reversed(strips)), min))[::-1]
    sections = [list(strips[0])]
    for position, (above, strip) in enumerate(pairwise(strips), 1):
        gap = strip[0].top - max(item.bottom for item in above)
        is_title = not all(_sides(strip, gutter)) and usual_size(strip) > 1.1 * size
        is_masthead = (
            gap > 2 * size and position < 6 and not any(map(_has_prose, _sides(_flat(strips[:position]), gutter)))
        )
        if is_masthead or (gap > (1 if is_title else 2) * size and latest[position - 1] < earliest[position]):
            sections.append([])
        sections[-1] += strip
    return sections
