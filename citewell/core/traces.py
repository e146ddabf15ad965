"""A question's trace, as it is kept: names, times, counts and verdicts, and no one's text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from pydantic import Field

from citewell.core.evidence import Value

Detail = str | int | float | bool


class Span(Value):
    id: str
    parent: str | None
    name: str
    start_ms: float  # after the question was asked
    duration_ms: float
    failed: bool = False
    details: dict[str, Detail] = Field(default_factory=dict)


class Trace(Value):
    id: str
    started: datetime
    spans: tuple[Span, ...]

    @property
    def duration_ms(self) -> float:
        return max((span.start_ms + span.duration_ms for span in self.spans), default=0)

    def continued_by(self, later: "Trace") -> "Trace":
        """The time in which a question waited for its asker is left out."""
        moved = [span.model_copy(update={"start_ms": span.start_ms + self.duration_ms}) for span in later.spans]
        return self.model_copy(update={"spans": (*self.spans, *moved)})

    def outline(self) -> list[tuple[int, Span]]:
        """Each span after its parent, with its depth."""
        children: dict[str | None, list[Span]] = defaultdict(list)
        for span in sorted(self.spans, key=lambda span: span.start_ms):
            children[span.parent].append(span)

        def walk(spans: Sequence[Span], depth: int) -> Iterator[tuple[int, Span]]:
            for span in spans:
                yield depth, span
                yield from walk(children[span.id], depth + 1)

        return list(walk(children[None], 0))


def elapsed(milliseconds: float) -> str:
    return f"{milliseconds / 1000:.2f} s" if milliseconds >= 1000 else f"{milliseconds:.0f} ms"


def details_of(span: Span) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in span.details.items())
