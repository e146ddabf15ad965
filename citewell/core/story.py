"""What the chat shows beside an answer: how the question was read, each claim's role, and the pictures of a change."""

from typing import Literal

from citewell.core.evidence import Value
from citewell.core.report import DayValue


class Measurement(Value):
    name: str
    day: str  # the one asked about
    days: tuple[DayValue, ...]
    sql: str
    evidence_id: str


class Node(Value):
    name: str
    label: str = ""
    kind: str = ""
    owner: str = ""
    role: Literal["focus", "upstream", "downstream", "exposure"]
    hops: int = 0
    is_asked: bool = False


class Drawing(Value):
    """The lineage around one table."""

    nodes: tuple[Node, ...]
    edges: tuple[tuple[int, int], ...]  # by position in `nodes`; the first feeds the second
    left_out: int = 0  # nodes
    unresolved: int = 0


class Story(Value):
    parts: tuple[str, ...] = ()  # the question as it was searched for
    roles: tuple[str, ...] = ()  # for each claim: its place in an investigation, "lead" or ""
    investigated: str = ""  # the part that asks about a change
    measurement: Measurement | None = None
    drawing: Drawing | None = None

    @property
    def is_charted(self) -> bool:
        return bool(self.measurement and any(day.value is not None for day in self.measurement.days))
