"""What a tool that has worked something out returns beside its passages."""

from typing import Literal

from pydantic import Field

from citewell.core.evidence import SearchResult, Value

# In the order in which an answer tells them.
Aspect = Literal["reading", "cause", "no_cause", "job", "owner", "impact", "inputs", "other_change", "ruled_out"]


class Point(Value):
    """A finding, as a quote from one of the hits."""

    aspect: Aspect
    evidence_id: str
    quote: str


class Change(Value):
    commit: str
    date: str
    table: str
    job: str
    summary: str
    tickets: tuple[str, ...] = ()
    pull_requests: tuple[str, ...] = ()
    author: str = ""
    time: str = ""
    columns: tuple[str, ...] = Field(default=(), description="Those it added, removed or computes differently.")
    reaches: bool = Field(default=True, description="False if it cannot affect the column asked about.")
    diff: str = ""
    uri: str = ""
    run: str = Field(default="", description="The job's first recorded run after the commit.")
    run_time: str = ""


class Impact(Value):
    table: str
    hops: int
    owner: str = ""


class Measure(Value):
    """How to compute the metric asked about, day by day."""

    name: str
    table: str
    measure: str
    time_column: str
    date: str
    condition: str = ""


class DayValue(Value):
    day: str
    value: float | None


class Series(Value):
    """A metric's values, day by day."""

    sql: str
    days: tuple[DayValue, ...]


class Report(SearchResult):
    points: tuple[Point, ...] = ()
    changes: tuple[Change, ...] = Field(default=(), description="The likeliest cause first.")
    impact: tuple[Impact, ...] = Field(default=(), description="All that is downstream of the first change, today.")
    measure: Measure | None = None
    problems: tuple[str, ...] = Field(default=(), description="Why the findings may be incomplete.")
