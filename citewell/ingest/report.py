"""What an ingest run did."""

from collections.abc import Callable

from pydantic import BaseModel

# Called with a stage's name, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


class Problem(BaseModel):
    path: str
    reason: str


class LineageCounts(BaseModel):
    """Of the whole home, but for `new_commits`."""

    tables: int = 0
    terms: int = 0
    commits: int = 0
    new_commits: int = 0
    unresolved: int = 0


class IngestReport(BaseModel):
    added: int = 0
    updated: int = 0
    removed: int = 0
    unchanged: int = 0
    failed: list[Problem] = []
    skipped: list[Problem] = []
    notes: list[str] = []
    lineage: LineageCounts = LineageCounts()
