"""What ingest and retrieval need from the stores."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from citewell.core.access import Principal, Readers
from citewell.core.document import Document, Scope
from citewell.core.evidence import Evidence
from citewell.core.models import Vectors

Change = Literal["added", "updated", "unchanged"]


@dataclass(frozen=True)
class Passage:
    """One copy of a stored text. Copies share a `body`."""

    body: int
    document: int
    origin: str
    evidence: Evidence


@dataclass(frozen=True)
class StoredFile:
    """A file's lines, as they were when it was read."""

    source: str
    path: str
    uri: str
    title: str
    version: str
    language: str
    updated: str | None
    tags: tuple[str, ...]
    lines: Sequence[str]


@dataclass(frozen=True)
class Neighbour:
    """A document tied to a name: it is what the name stands for, or it mentions it."""

    name: str
    document: int
    is_named: bool


class PassageIndex(Protocol):
    """Every method sees only what the principal may read. Rankings hold one copy of each text."""

    def generation(self) -> int: ...

    def match_keywords(
        self, principal: Principal, terms: Sequence[str], limit: int, documents: Collection[int] | None = None
    ) -> list[Passage]: ...

    def match_vector(self, principal: Principal, model: str, vector: Vectors, limit: int) -> list[Passage]: ...

    def match_text(self, principal: Principal, text: str, path: str, limit: int) -> list[Passage]: ...

    def first_passages(self, principal: Principal, documents: Collection[int]) -> list[Passage]: ...

    def vector_coverage(self, principal: Principal, model: str) -> tuple[int, int]:
        """How many passages have a vector, and how many there are."""

    def files_named(self, principal: Principal, path: str, limit: int) -> list[StoredFile]: ...


class LinkGraph(Protocol):
    """Raises GraphUnavailableError when the engine cannot be used."""

    def neighbours(self, principal: Principal, names: Collection[str], cited: Collection[int]) -> list[Neighbour]:
        """Readable documents tied to `names`, or to a name by which one of `cited` is known."""

    def referred_to(self, principal: Principal, documents: Collection[int]) -> list[Neighbour]:
        """Readable documents that these documents refer to by name."""


@dataclass(frozen=True)
class Related:
    definitions: Sequence[Evidence] = ()
    names: Sequence[str] = ()  # of documents, as the link graph knows them


class SearchAid(Protocol):
    """What a glossary and lineage add to a search."""

    def glossed(self, principal: Principal, text: str) -> str:
        """The text with each acronym or synonym followed by its term."""

    def synonyms(self, principal: Principal, text: str) -> list[str]: ...

    def named_in(self, principal: Principal, text: str) -> Related: ...

    def around(self, principal: Principal, text: str, paths: Sequence[str], hops: int) -> Related:
        """For the tables named in the text or built by these files. Raises GraphUnavailableError."""


class DocumentWriter(Protocol):
    def roots(self) -> Mapping[str, Scope]: ...

    def register_root(self, path: str, scope: Scope, readers: Readers | None, collection: str | None) -> set[int]:
        """Records an ingested path, applies what is given to all beneath it, and returns what changed."""

    def files_under(self, path: str) -> Mapping[str, tuple[str, Mapping[str, int]]]:
        """For each stored file: its fingerprint, and its documents by native id."""

    def put(self, document: Document, scope: Scope) -> Change: ...

    def remove(self, documents: Iterable[int]) -> int: ...

    def set_fingerprint(self, path: str, fingerprint: str | None) -> None: ...


class VectorQueue(Protocol):
    def unembedded(self, model: str) -> list[int]: ...

    def texts(self, bodies: Sequence[int]) -> Mapping[str, str]:
        """Texts by their hash."""

    def put_vectors(self, model: str, hashes: Sequence[str], vectors: Vectors) -> None: ...
