"""Conversations as they are stored. A released field is never renamed or removed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from pydantic import Field

from citewell.core.answer import Answer
from citewell.core.evidence import Value
from citewell.core.sources import Choice
from citewell.core.story import Story


class Event(Value):
    """Progress. It never holds a claim, as that would be unreviewed."""

    kind: Literal["working", "plan", "source", "review"]
    text: str
    details: tuple[str, ...] = ()
    is_failure: bool = False


class Narrowing(Value):
    """An empty list narrows nothing."""

    collections: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()


class Exchange(Value):
    """A question, and what has come of it. Its id is that of its trace."""

    id: str
    conversation: str
    question: str
    asked: datetime
    narrowing: Narrowing = Narrowing()
    state: Literal["working", "waiting", "stopped", "failed", "done"] = "working"
    events: tuple[Event, ...] = ()
    choice: Choice | None = None  # what it is waiting for
    replies: dict[str, str] = Field(default_factory=dict)  # by a choice's key; empty where the asker passed
    answer: Answer | None = None
    story: Story = Story()
    error: str = ""
    rating: Literal["up", "down"] | None = None


class Conversation(Value):
    id: str
    title: str
    updated: datetime


Serialised = tuple[str, bytes]  # a format's name, and the bytes
PendingWrite = tuple[str, int, str, Serialised]  # a task, a position, a channel and a value


class CheckpointStore(Protocol):
    """The latest checkpoint of one question. One that was saved with another `shape` is not given back."""

    def load(self, shape: str) -> tuple[Serialised, Sequence[PendingWrite]] | None: ...

    def save(self, shape: str, checkpoint_id: str, checkpoint: Serialised) -> None: ...

    def add_writes(self, checkpoint_id: str, writes: Sequence[PendingWrite]) -> None: ...


@dataclass(frozen=True)
class Resumable:
    """For a question whose asker can be asked back. It goes on from its checkpoint, if it has one."""

    checkpoints: CheckpointStore
    replies: Mapping[str, str]
