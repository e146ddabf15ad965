"""A measure beside what it is compared with, and ways to take one."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CITEWELL = (sys.executable, "-m", "citewell")
# A child's peak memory counts its parent's at the fork, so a small process stands between.
_WATCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass(frozen=True)
class Row:
    measure: str
    figures: str
    value: float
    target: float
    is_ceiling: bool = False
    holds: bool = True  # the condition that comes with the target, such as equal quality

    def __str__(self) -> str:
        is_met = self.holds and (self.value <= self.target if self.is_ceiling else self.value >= self.target)
        target = f"{'at most' if self.is_ceiling else 'at least'} {self.target:g}"
        return f"| {self.measure} | {self.figures} | {self.value:.2f} | {target} | {'yes' if is_met else 'no'} |"


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def each_timed(work: Callable[[Item], Result], items: Iterable[Item]) -> tuple[float, list[Result]]:
    """The median of the seconds, and the results."""
    times, results = zip(*(timed(partial(work, item)) for item in items), strict=True)
    return statistics.median(times), list(results)


def process(command: Sequence[str | os.PathLike[str]]) -> tuple[float, float]:
    """Its seconds, and its peak memory in GB."""
    seconds, ended = timed(lambda: subprocess.run([sys.executable, "-c", _WATCHER, *command], capture_output=True))
    if ended.returncode:
        sys.exit(ended.stderr.decode())
    return seconds, int(ended.stdout) * (1 if sys.platform == "darwin" else 1024) / 1e9
