"""Scores with 95% intervals, from a seeded bootstrap over groups of cases."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from citewell.evals.scores import SCORES

Points = Mapping[str, tuple[float, float]]
Numbers = NDArray[np.float64]

_SAMPLES = 2000
_SEED = 0
_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None  # None when all its cases are of one group
    high: float | None
    n: int  # cases, or for a score over claims, claims


@dataclass(frozen=True)
class Difference:
    before: float
    after: float
    difference: float
    low: float | None
    high: float | None
    n: int

    @property
    def is_clear(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def estimate(name: str, cases: Sequence[Points], groups: Sequence[str]) -> Estimate | None:
    """None if no case has the score."""
    parts = _parts(name, cases)
    if not (used := [at for at, points in enumerate(cases) if any(part in points for part in parts)]):
        return None
    scored, weights = [cases[at] for at in used], _weights([groups[at] for at in used])
    value, *samples = _statistic(name, parts, scored, weights)
    n = round(sum(points[part][1] for points in scored for part in parts if part in points))
    low, high = _range(samples)
    if low is None or high is None:
        return Estimate(float(value), None, None, n)
    # Resampling finds no doubt in ten out of ten, so Wilson's interval stands in for a share of all or none.
    if SCORES[name].form in ("share", "count"):
        scale = n if SCORES[name].form == "count" else 1 / len(parts)
        for part in parts:
            own = {groups[at] for at in used if part in cases[at]}
            share, doubt = _ratio(part, scored, weights[:1])[0], scale * _Z**2 / (len(own) + _Z**2)
            low, high = min(low, value - doubt * (share == 1)), max(high, value + doubt * (share == 0))
    return Estimate(float(value), float(low), float(high), n)


def difference(
    name: str, before: Sequence[Points], after: Sequence[Points], groups: Sequence[str]
) -> Difference | None:
    """Of two runs of the same cases, which are resampled together so that a case's own difficulty cancels out."""
    parts = _parts(name, after)
    if not all(any(part in points for points in run) for part in parts for run in (before, after)):
        return None
    used = [at for at in range(len(groups)) if any(part in run[at] for part in parts for run in (before, after))]
    weights = _weights([groups[at] for at in used])
    old, new = (_statistic(name, parts, [run[at] for at in used], weights) for run in (before, after))
    return Difference(float(old[0]), float(new[0]), float(new[0] - old[0]), *_range((new - old)[1:]), len(used))


def _parts(name: str, cases: Sequence[Points]) -> tuple[str, ...]:
    present = {score for points in cases for score in points}
    return next((pair for pair in SCORES[name].halves if present.issuperset(pair)), (name,))


def _weights(groups: Sequence[str]) -> NDArray[np.int32]:
    """How often each case is in each sample. The first row is the run as it was."""
    names, places = np.unique(groups, return_inverse=True)
    count = len(names)
    drawn = np.random.default_rng(_SEED).multinomial(count, np.full(count, 1 / count), _SAMPLES * (count > 1))
    return np.vstack([np.ones(count), drawn]).astype(np.int32)[:, places]


def _statistic(name: str, parts: Sequence[str], cases: Sequence[Points], weights: NDArray[np.int32]) -> Numbers:
    if SCORES[name].form == "count":
        return np.asarray(weights @ _columns(name, cases)[0], np.float64)
    if SCORES[name].form == "median":
        values, counts = _columns(name, cases)
        samples = (np.repeat(values, row * (counts > 0)) for row in weights)
        return np.array([np.median(sample) if len(sample) else math.nan for sample in samples])
    return np.asarray(np.mean([_ratio(part, cases, weights) for part in parts], axis=0), np.float64)


def _ratio(name: str, cases: Sequence[Points], weights: NDArray[np.int32]) -> Numbers:
    points, out_of = _columns(name, cases)
    with np.errstate(invalid="ignore"):  # a sample may hold no case of this kind
        return np.asarray((weights @ points) / (weights @ out_of), np.float64)


def _columns(name: str, cases: Sequence[Points]) -> Numbers:
    return np.array([points.get(name, (0.0, 0.0)) for points in cases]).T


def _range(samples: Sequence[float] | Numbers) -> tuple[float | None, float | None]:
    if not len(known := np.asarray(samples)[~np.isnan(samples)]):
        return None, None
    low, high = np.percentile(known, [2.5, 97.5])
    return float(low), float(high)
