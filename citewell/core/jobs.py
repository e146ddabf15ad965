"""Work that is recorded before it is done, so that it outlives the process that took it on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import Field

from citewell.core.evidence import Value

# In the order in which they are taken.
Kind = Literal["upload", "embed", "picture", "summary", "entities"]
State = Literal["queued", "running", "done", "failed"]


@dataclass(frozen=True)
class Job:
    id: str
    kind: Kind
    attempts: int  # this one included
    items: Sequence[str]  # the hashes of the texts that it covers
    payload: Mapping[str, Any]


class JobStatus(Value):
    id: str
    kind: Kind
    state: State
    subject: str = Field(description="What it works on.")
    attempts: int
    error: str = Field(description="Why it failed, or why it waits to be tried again.")
    result: dict[str, Any] | None
    created: str
    updated: str


class JobQueue(Protocol):
    def claim(self, kinds: Collection[Kind]) -> Job | None:
        """The next job that is due. The jobs of workers that have died are due again."""

    def finish(self, job: Job, result: Mapping[str, Any] | None) -> None: ...

    def postpone(self, job: Job, error: str, seconds: float) -> None:
        """Holds back all jobs of its kind, for every worker, as they would meet the same refusal."""

    def fail(self, job: Job, error: str, is_final: bool) -> None:
        """A final failure lies in the job's own input, so only a person tries it again."""

    def split(self, job: Job) -> None: ...

    def revive(self) -> None:
        """Queues again what failed for a reason that may have passed."""

    def unfinished(self, kinds: Collection[Kind]) -> Mapping[Kind, int]:
        """How many texts or uploads are queued or being worked on."""
