"""Joins each label on a slide to what it labels: the figure of a tile, or the body of a column."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from citewell.ingest.formats.emphasis import reads_as_heading
from citewell.ingest.formats.office.layout import Box
from citewell.ingest.formats.office.text import Block

_Placed = tuple[Box, list[Block]]

_FIGURE = re.compile(r"(?:[A-Z]{3} ?)?\W{0,3}\d[\d\W]{0,20}(?:[^\W\d]{1,8}(?:/\w{1,8})?)?")
_MOST_SHAPES = 300  # each is compared with every other; more is a diagram
_WIDEST_GAP = 360_000  # a centimetre
_SAME_GAP = 50_000


def with_captions_joined(placed: Sequence[_Placed]) -> list[_Placed]:
    shapes = {at: (box, _tile(blocks) or blocks) for at, (box, blocks) in enumerate(placed)}
    stacked = sorted(_stacked(placed)) if len(placed) <= _MOST_SHAPES else []
    for join in (_tile_of, _column_of):
        joined: dict[tuple[int, int], list[Block]] = {}
        free = set(shapes)
        for *_, upper, lower in stacked:
            if {upper, lower} <= free and (blocks := join(shapes[upper][1], shapes[lower][1])):
                joined[upper, lower] = blocks
                free -= {upper, lower}
        # One line over one body is more often the slide's message than the name of a column.
        if join is _tile_of or len(joined) > 1:
            for (upper, lower), blocks in joined.items():
                shapes[upper] = _around(shapes[upper][0], shapes.pop(lower)[0]), blocks
    return list(shapes.values())


def _stacked(placed: Sequence[_Placed]) -> Iterator[tuple[int, int, int, int]]:
    """Each shape with one just beneath it. They sort with the nearest first, and then from the top."""
    for (upper, (above, _)), (lower, (below, _)) in permutations(enumerate(placed), 2):
        gap, height = below.top - above.top - above.height, min(above.height, below.height)
        shared = min(above.left + above.width, below.left + below.width) - max(above.left, below.left)
        is_in_line = shared > max(0.7 * min(above.width, below.width), 0.35 * max(above.width, below.width))
        if is_in_line and -height / 2 < gap <= max(height, _WIDEST_GAP):
            yield round(max(gap, 0) / _SAME_GAP), above.top, upper, lower


def _tile(blocks: Sequence[Block]) -> list[Block]:
    if len(blocks) != 2 or any(block.kind != "paragraph" or block.caption for block in blocks):
        return []
    first, second = (" ".join(block.text.split()) for block in blocks)
    for label, figure in ((first, second), (second, first)):
        if _FIGURE.fullmatch(figure) and not _FIGURE.fullmatch(label) and reads_as_heading(label):
            return [Block("item", f"{label.rstrip(': ')}: {figure}")]
    return []


def _tile_of(upper: list[Block], lower: list[Block]) -> list[Block]:
    return _tile([*upper, *lower])


def _column_of(upper: list[Block], lower: list[Block]) -> list[Block]:
    is_body = not _is_label(lower) or upper[0].is_bold > lower[0].is_bold
    if not _is_label(upper) or not is_body or any(block.kind == "title" or block.caption for block in lower):
        return []
    return [replace(block, caption=" ".join(upper[0].text.split())) for block in lower]


def _is_label(blocks: Sequence[Block]) -> bool:
    return len(blocks) == 1 and blocks[0].kind == "paragraph" and reads_as_heading(blocks[0].text)


def _around(upper: Box, lower: Box) -> Box:
    left, right = min(upper.left, lower.left), max(upper.left + upper.width, lower.left + lower.width)
    return Box(left, upper.top, right - left, lower.top + lower.height - upper.top)
