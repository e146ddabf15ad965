"""What ingest and retrieval need from the stores."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from citewell.core.access import Principal
from citewell.core.document import Document, Scope
from citewell.core.evidence import Evidence
from citewell.core.filters import Filters
from citewell.core.jobs import Kind
from citewell.core.models import Vectors

Change = Literal["added", "updated", "unchanged"]

# How many wordings of one text a ranking holds, so that a much-copied template cannot crowd out the rest.
NEAR_COPIES_RANKED = 3


@dataclass(frozen=True)
class Passage:
    """One copy of a stored text. Exact copies share a `body`, and near-copies a `family`."""

    body: int
    document: int
    origin: str
    evidence: Evidence
    family: str = ""
    model_written: str = ""
    entities: tuple[str, ...] = ()
    score: float = field(default=0.0, compare=False)  # in the ranking that holds it


@dataclass(frozen=True)
class StoredFile:
    """A file's lines, as they were when it was read; or its passages, if it is converted or partly held back."""

    source: str
    path: str
    uri: str
    title: str
    version: str
    language: str
    updated: str | None
    tags: tuple[str, ...]
    lines: Sequence[str]
    passages: Sequence[Evidence]


@dataclass(frozen=True)
class Neighbour:
    """A document tied to a name: it is what the name stands for, or it mentions it."""

    name: str
    document: int
    is_named: bool


@dataclass(frozen=True)
class Coverage:
    has_passages: bool
    width: int  # of their vectors, or 0 if none has one yet
    waiting: int  # passages whose vector is still to be made


class PassageIndex(Protocol):
    """Every method sees only what the principal may read. Rankings hold few copies of each text."""

    def narrowed(self, filters: Filters) -> "PassageIndex":
        """The same index, of only the documents that pass."""

    def generation(self) -> int: ...

    def match_keywords(
        self, principal: Principal, terms: Sequence[str], limit: int, documents: Collection[int] | None = None
    ) -> list[Passage]: ...

    def match_vector(self, principal: Principal, model: str, vector: Vectors, limit: int) -> list[Passage]: ...

    def best_scores(
        self, principal: Principal, terms: Sequence[Sequence[str]], documents: Collection[int]
    ) -> list[Mapping[int, float]]:
        """For each term, given in its spellings: the documents that hold it, with its best BM25 in each."""

    def nearness(
        self, principal: Principal, model: str, vector: Vectors, documents: Collection[int]
    ) -> Mapping[int, float]:
        """The cosine to the mean of each document's vectors."""

    def match_text(self, principal: Principal, text: str, path: str, limit: int) -> list[Passage]: ...

    def first_passages(self, principal: Principal, documents: Collection[int]) -> list[Passage]: ...

    def vector_coverage(self, principal: Principal, model: str) -> Coverage: ...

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
    failure: str = ""  # why nothing could be looked up


class SearchAid(Protocol):
    """What a glossary and lineage add to a search."""

    def glossed(self, principal: Principal, text: str) -> str:
        """The text with each acronym or synonym followed by its term."""

    def synonyms(self, principal: Principal, text: str) -> list[str]: ...

    def named_in(self, principal: Principal, text: str) -> Related: ...

    def around(self, principal: Principal, text: str, paths: Sequence[str], hops: int) -> Related:
        """For the tables named in the text or built by these files. Raises GraphUnavailableError."""


@dataclass(frozen=True)
class FileProblem:
    kind: Literal["failed", "skipped", "notice"]
    reason: str
    fingerprint: str | None = None  # of the file, if reading it again would end the same way


@dataclass(frozen=True)
class FileState:
    fingerprint: str  # from when it was last read whole
    documents: Mapping[str, int]  # by native id
    problems: tuple[FileProblem, ...]


class DocumentWriter(Protocol):
    def roots(self) -> Mapping[str, Scope]: ...

    def register_root(self, path: str, scope: Scope, given: Collection[str]) -> set[int]:
        """Records an ingested path, applies the `given` fields of its scope beneath it, and returns what changed."""

    def files_under(self, path: str) -> Mapping[str, FileState]: ...

    def put_all(self, documents: Sequence[Document], scope: Scope) -> list[Change]: ...

    def remove(self, documents: Iterable[int]) -> int: ...

    def record_file(self, path: str, fingerprint: str | None, problems: Sequence[FileProblem]) -> None: ...


class VectorStore(Protocol):
    def texts(self, model: str, keys: Sequence[str]) -> Mapping[str, tuple[str, str]]:
        """For each of these vectors that is still to be made: the text, and what a model wrote about it."""

    def put_vectors(self, model: str, hashes: Sequence[str], vectors: Vectors) -> None: ...


class EnrichmentStore(Protocol):
    def subject(self, kind: Kind, text_hash: str) -> tuple[str, bytes | None] | None:
        """The text and its picture, unless it is gone or has been enriched."""

    def describe(self, text_hash: str, description: str) -> None: ...

    def name_entities(self, text_hash: str, names: Sequence[str]) -> None: ...
