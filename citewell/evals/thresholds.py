"""Limits on scores, by which a run passes or fails."""

import difflib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from citewell.core.counts import counted
from citewell.core.errors import UsageError
from citewell.evals.results import Result
from citewell.evals.scores import SCORES

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Threshold:
    name: str | None  # None for the run's headline score
    limit: float
    is_floor: bool


def thresholds_of(floors: Sequence[str], ceilings: Sequence[str]) -> list[Threshold]:
    return [*(_parsed(text, True) for text in floors), *(_parsed(text, False) for text in ceilings)]


def objections(result: Result, thresholds: Sequence[Threshold]) -> Iterator[str]:
    """Why the run fails. A leak, an error or a gap in the run fails it whatever the scores."""
    if result.run.missing:
        yield f"The run is unfinished: {result.run.missing} of its {result.run.header.cases} cases were not run."
    for name, noun, what in (
        ("leaks", "case", "showed something forbidden"),
        ("errors", "case", "ended in an error"),
        ("unjudged", "claim", "got no ruling from the judge"),
    ):
        is_limited = any(threshold.name == name and not threshold.is_floor for threshold in thresholds)
        if name in result.scores and result.scores[name].value and not is_limited:
            yield f"{counted(round(result.scores[name].value), noun)} {what}."
    for threshold in thresholds:
        name, limit = threshold.name or result.headline, threshold.limit
        if name not in result.scores:
            if name != "unjudged":  # which is given only when there are some
                yield f"{name} was not measured, as no case counts towards it."
        elif (result.scores[name].value - limit) * (1 if threshold.is_floor else -1) < -_ROUNDING:
            yield f"{name} is {result.scores[name].value:.4g}, {'under' if threshold.is_floor else 'over'} {limit:g}."


def _parsed(text: str, is_floor: bool) -> Threshold:
    option = "--fail-under" if is_floor else "--fail-over"
    name, _, number = (part.strip() for part in text.rpartition("="))
    try:
        limit = float(number)
    except ValueError:
        limit = math.nan
    if not 0 <= limit < math.inf or not (name or is_floor):
        example = "coverage=0.8" if is_floor else "seconds=5"
        raise UsageError(f"{option} takes SCORE=NUMBER, as in {example}, and was given '{text}'.")
    if name and name not in SCORES:
        close = difflib.get_close_matches(name, SCORES, n=1, cutoff=0.5)
        advice = f"Did you mean '{close[0]}'?" if close else f"Use one of: {', '.join(SCORES)}."
        raise UsageError(f"{option}: there is no score '{name}'. {advice}")
    if limit > 1 and (not name or SCORES[name].form == "share"):
        raise UsageError(f"{option} {text}: a share is from 0 to 1, so write 80% as 0.8.")
    if name and SCORES[name].better == ("lower" if is_floor else "higher"):
        raise UsageError(f"{SCORES[name].better.title()} is better for {name}, so {option} is the wrong way round.")
    return Threshold(name or None, limit, is_floor)
