"""What sources return: one shape for every source."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from citewell.core.document import sha256
from citewell.core.names import TICKET_KEY


class Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Evidence(Value):
    """An exact passage, and where to open it."""

    id: str
    source: str
    document_id: str
    uri: str = Field(min_length=1)
    title: str
    locator: str
    text: str
    version: str = ""
    heading: str = ""
    language: str = "markdown"
    updated: str | None = None
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    collection: str = ""
    live: bool = Field(default=False, description="Fetched for this question.", exclude_if=lambda live: not live)

    @property
    def context(self) -> str:
        """The title and the headings above the passage, without repeats, after a ticket's key."""
        parts = (self.heading,) if self.heading.startswith(self.title) else (self.title, self.heading)
        path = " > ".join(filter(None, parts))
        lacks_key = TICKET_KEY.fullmatch(self.document_id) and self.document_id not in path
        return f"{self.document_id}: {path}" if lacks_key else path

    @property
    def in_context(self) -> str:
        """The passage as it is scored. Search and the writer share it, and so share the reranker's cache."""
        return f"{self.context}\n{self.text}"


_ModelWritten = Annotated[
    str,
    Field(
        description="A model's description of the passage, made to help find it. Never quote it as the source.",
        exclude_if=lambda text: not text,
    ),
]


class Hit(Evidence):
    score: float
    model_written: _ModelWritten = ""


class SearchResult(Value):
    hits: tuple[Hit, ...] = ()
    notes: tuple[str, ...] = Field(default=(), description="What was skipped or cut short.")
    problems: tuple[str, ...] = Field(
        default=(), description="Those of the notes that tell of a failure.", exclude_if=lambda problems: not problems
    )


class ChunkView(Value):
    locator: str
    text: str
    model_written: _ModelWritten = ""


class DocumentView(Value):
    id: str
    title: str
    uri: str
    text: str
    chunks: tuple[ChunkView, ...]


Outcome = Literal["ok", "empty", "denied", "failed", "timeout"]


class SourceOutcome(Value):
    name: str
    outcome: Outcome
    detail: str = ""

    @property
    def is_failure(self) -> bool:
        return self.outcome not in ("ok", "empty")


def evidence_id(document: str, version: str, locator: str, text: str) -> str:
    return sha256("\0".join((document, version, locator, text)))[:16]


def line_range(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"lines {first}-{last}"


def line_fragment(first: int, last: int) -> str:
    return f"#L{first}" if first == last else f"#L{first}-L{last}"
