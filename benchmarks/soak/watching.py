"""What a process holds over time, from Linux's /proc, and whether that grows."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# By how much each may rise. Pools of threads and connections fill on demand, and bounded caches with use.
_SLACK = {"MB": 25, "threads": 8, "files": 16}


@dataclass(frozen=True)
class Trend:
    measure: str
    early: float
    late: float
    peak: float

    @property
    def is_growing(self) -> bool:
        return self.late - self.early > _SLACK[self.measure]

    def __str__(self) -> str:
        return f"{self.early:.0f} → {self.late:.0f} (peak {self.peak:.0f}){', GROWING' * self.is_growing}"


def sample(pid: int) -> dict[str, float]:
    folder = Path("/proc", str(pid))
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    megabytes = int(status["VmRSS"].split()[0]) / 1024
    return {"MB": megabytes, "threads": int(status["Threads"]), "files": len(list((folder / "fd").iterdir()))}


def trends(samples: Sequence[dict[str, float]]) -> list[Trend]:
    """The first two fifths are the warm-up. The median of the next fifth is compared with that of the last."""
    fifth = max(1, len(samples) // 5)
    return [
        Trend(measure, statistics.median(own[2 * fifth : 3 * fifth]), statistics.median(own[-fifth:]), max(own))
        for measure in _SLACK
        for own in [[each[measure] for each in samples]]
    ]
