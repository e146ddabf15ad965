"""What a sync keeps between runs, and what it needs from a store."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from citewell.core.document import Document, Scope
from citewell.core.index import Change, FileProblem


@dataclass(frozen=True)
class SyncState:
    """Times are in seconds since the epoch, and 0 for never."""

    basis: str = ""  # a hash of the account and the settings that the rest holds for
    account: str = ""
    cursor: str | None = None
    refresh_from: float = 0  # readers read before this are due
    is_refreshing: bool = False  # the pass that began then has not reached its end
    refreshed: float = 0  # when the last pass that read everyone's readers began
    synced: float = 0  # when the last run that listed everything began
    error: str = ""  # why the latest run left things out
    paused_until: float = 0  # as the service asked


@dataclass(frozen=True)
class StoredItem:
    id: str
    part: str = ""
    place: str = ""
    version: str = ""  # empty if it is to be fetched again
    readers_at: float = 0


@dataclass(frozen=True)
class LineageText:
    """A file as lineage keeps it."""

    version: str
    text: str | None


@dataclass(frozen=True)
class Rewrite:
    """What takes the place of an item's content."""

    origin: str
    documents: Sequence[Document] = ()
    lineage: LineageText | None = None


@dataclass(frozen=True)
class Tally:
    changes: Sequence[Change] = ()  # one for each document
    removed: int = 0


class SyncStore(Protocol):
    """Of one connector."""

    def state(self) -> SyncState: ...

    def save_state(self, state: SyncState) -> None: ...

    def items(self) -> Mapping[str, StoredItem]: ...

    def put(self, item: StoredItem, scope: Scope, rewrite: Rewrite | None) -> Tally:
        """In one transaction. With no `rewrite`, what is stored stays and takes the scope."""

    def note_problems(self, item: str, label: str, problems: Sequence[FileProblem]) -> None: ...

    def close_items(self, items: Collection[str]) -> None:
        """Leaves them to the owner alone, until their readers are read again."""

    def remove_items(self, items: Collection[str]) -> int: ...

    def forget_problems_but(self, items: Collection[str]) -> None: ...

    def grantees_since(self, moment: float) -> set[str]: ...

    def put_grantee(self, key: str, names: Collection[str], is_whole: bool) -> None:
        """Records who a grantee stands for. Unless `is_whole`, they are added to those known."""
