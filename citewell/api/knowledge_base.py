"""What the routes need from the rest of Citewell."""

from collections.abc import Collection, Mapping, Sequence
from typing import IO, Protocol

from citewell.core.catalog import CollectionView
from citewell.core.evidence import DocumentView, SearchResult
from citewell.core.filters import Filters, Names
from citewell.core.jobs import JobStatus, State


class KnowledgeBase(Protocol):
    """Methods block, and raise CitewellError."""

    @property
    def largest_upload(self) -> int: ...

    def check(self) -> None: ...

    def collections(self) -> list[CollectionView]: ...

    def save_collection(self, name: str, description: str, requires_approval: bool) -> CollectionView: ...

    def upload(
        self, name: str, content: IO[bytes], collection: str, readers: Sequence[str] | None, labels: Mapping[str, Names]
    ) -> JobStatus: ...

    def jobs(self, states: Collection[State], limit: int) -> list[JobStatus]: ...

    def job(self, job_id: str) -> JobStatus: ...

    def retry(self, job_id: str) -> None: ...

    def search(self, query: str, limit: int, filters: Filters, min_score: float | None) -> SearchResult: ...

    def get(self, reference: str) -> DocumentView: ...

    def remove(self, references: Sequence[str], collection: str | None) -> int: ...
