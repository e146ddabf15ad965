"""The order in which a person reads the shapes on a slide."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

_T = TypeVar("_T")
_DEEPEST_CUT = 12


@dataclass(frozen=True)
class Box:
    left: int
    top: int
    width: int
    height: int

    def extent(self, is_across: bool) -> tuple[float, float]:
        """Less a margin, as frames are drawn larger than their text and often overlap a little."""
        start, size = (self.left, self.width) if is_across else (self.top, self.height)
        margin = min(size / 10, 100_000)
        return start + margin, start + size - margin


def in_reading_order(placed: Sequence[tuple[Box, _T]], depth: int = 0) -> list[_T]:
    """Cuts along the widest empty bands, so that a column or a card is read whole before the next."""
    if len(placed) > 1 and depth < _DEEPEST_CUT:
        gaps = max((_gaps(placed, is_across) for is_across in (False, True)), key=lambda gaps: max(g for g, _ in gaps))
        if (widest := max(gap for gap, _ in gaps)) > 0:
            bands: list[list[tuple[Box, _T]]] = [[]]
            for gap, shape in gaps:
                if gap >= 0.8 * widest:
                    bands.append([])
                bands[-1].append(shape)
            return [shape for band in bands for shape in in_reading_order(band, depth + 1)]
    return [shape for _, shape in sorted(placed, key=lambda pair: (pair[0].top, pair[0].left))]


def _gaps(placed: Sequence[tuple[Box, _T]], is_across: bool) -> list[tuple[float, tuple[Box, _T]]]:
    """The shapes along one axis, each with the empty space before it."""
    ordered = sorted(placed, key=lambda pair: pair[0].extent(is_across))
    gaps, reached = [], ordered[0][0].extent(is_across)[0]
    for shape in ordered:
        start, end = shape[0].extent(is_across)
        gaps.append((start - reached, shape))
        reached = max(reached, end)
    return gaps
