"""What an ingest run did."""

from collections.abc import Callable

from pydantic import BaseModel

# Called with a stage's name, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


class Problem(BaseModel):
    path: str
    reason: str


class IngestReport(BaseModel):
    added: int = 0
    updated: int = 0
    removed: int = 0
    unchanged: int = 0
    failed: list[Problem] = []
    skipped: list[Problem] = []
    notes: list[str] = []
