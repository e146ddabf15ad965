"""What the stores need of SQLite or PostgreSQL.

Queries are written once, in the SQL that both take. Parameters are `?`, `?1` or `:name`, and `x IN ?` takes a list.
Both have `instr`, `octet_length`, `folded` (Python's casefold), and `json_each` of a JSON list of strings.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from citewell.core.errors import StoreError

if TYPE_CHECKING:
    from citewell.core.models import Vectors

Parameters = Sequence[Any] | Mapping[str, Any]
Area = Literal["index", "jobs", "conversations", "vault"]
Result = TypeVar("Result")
_MOST_REMEMBERED = 1000


class LockHeldError(StoreError):
    """Another process has it."""


class Memory:
    """Results that this process has worked out from one database. A key holds the generation that it is true of."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._objects: dict[type, Any] = {}

    def only(self, kind: type[Result]) -> Result:
        """The one object of this class, which is never forgotten."""
        found: Result = self._objects.setdefault(kind, kind())
        return found

    def recall(self, key: Hashable, work_out: Callable[[], Result]) -> Result:
        result: Result | None = self._results.get(key)
        if result is None:
            if len(self._results) >= _MOST_REMEMBERED:
                self._results.clear()
            result = self._results[key] = work_out()
        return result


class Row(Protocol):
    """Its values go by position or by name."""

    def __getitem__(self, key: Any, /) -> Any: ...

    def __iter__(self) -> Iterator[Any]: ...

    def keys(self) -> list[str]: ...


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    def __iter__(self) -> Iterator[Any]: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...


@dataclass(frozen=True)
class Visible:
    """Which of `documents d` a search may see."""

    condition: str
    parameters: Mapping[str, Any]
    is_filtered: bool  # by more than its readers, which are `parameters["acls"]`

    @property
    def key(self) -> bytes:
        """The same for those who see the same."""
        return blake2b(repr((self.condition, self.parameters)).encode()).digest()


class KeywordIndex(Protocol):
    def add(self, column: Literal["document", "body"], key: int) -> None:
        """Indexes the chunks of one document, or of one body."""

    def remove(self, column: Literal["document", "body"], key: int) -> None:
        """This comes before any change to their text."""

    def ranked(self, terms: Sequence[str], visible: Visible, documents: Collection[int] | None) -> Iterator[Row]:
        """Served chunks that hold any term, best BM25 first: id, body, heading, document and score."""

    def check(self) -> None: ...


class VectorIndex(Protocol):
    def width(self, model: str) -> int | None:
        """Of the vectors held for this model, if any are."""

    def put(self, model: str, keys: Sequence[str], vectors: "Vectors") -> None: ...

    def drop(self, model: str) -> None: ...

    def every(self) -> Iterator[tuple[str, str, "Vectors"]]:
        """Model, key and vector, a model at a time."""

    def nearest(
        self, model: str, visible: Visible, vector: "Vectors", limit: int
    ) -> Iterator[tuple[int, object, float]]:
        """A served chunk of each text, nearest first, with a name for its vector and its cosine.

        They cover at least `limit` vectors, if there are as many.
        """

    def nearness(self, model: str, documents: Sequence[int], vector: "Vectors") -> dict[int, float]: ...


class Connection(Protocol):
    """One transaction."""

    @property
    def memory(self) -> Memory: ...

    @property
    def keywords(self) -> KeywordIndex: ...

    @property
    def vectors(self) -> VectorIndex: ...

    @property
    def skip_locked(self) -> str:
        """Ends a SELECT that takes rows which no other transaction has taken."""

    def execute(self, query: str, parameters: Parameters = ()) -> Cursor: ...

    def executemany(self, query: str, rows: Iterable[Parameters]) -> None: ...

    def stream(self, query: str, parameters: Parameters = ()) -> Iterator[Row]:
        """For a result that is too large to hold, or of which only the start is wanted."""

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Inserts many rows, which bring their own ids."""


class Database(Protocol):
    """Every failure is a StoreError."""

    @property
    def name(self) -> str:
        """Where it is, for messages."""

    @property
    def is_shared(self) -> bool:
        """Whether other machines use it too, so that the home's files are no part of it."""

    def read(self, for_search: bool = False) -> AbstractContextManager[Connection]:
        """A consistent snapshot, which never waits for a writer. One `for_search` may come from a replica."""

    def write(self, durable: bool = False, area: Area | None = "index") -> AbstractContextManager[Connection]:
        """Writers of one area take turns. A `durable` commit survives a power cut, with all before it."""

    def filling(self, with_indexes: bool) -> AbstractContextManager[Connection]:
        """One write that loads a new store. The search indexes are built as it ends."""

    def lock(self, name: str, seconds: float) -> AbstractContextManager[None]:
        """Held across transactions, and free as soon as its holder dies. Raises LockHeldError after `seconds`."""

    def is_abandoned(self, lock: str) -> bool:
        """Whether nobody holds a lock that will never be taken again."""

    def prepare_vectors(self, model: str, width: int) -> None:
        """Before the first of them is put."""

    def flush(self) -> None:
        """Makes what is committed survive a power cut too. Commits alone survive a killed process."""

    def verify(self) -> None:
        """Looks for damage, and that it can be written."""

    def require_present(self) -> None: ...

    def close(self) -> None: ...


def newer_schema(name: str, version: int, newest: int) -> StoreError:
    return StoreError(
        f"{name} was written by a newer Citewell (schema {version}; this one knows {newest}). "
        "Upgrade Citewell; nothing was changed."
    )
