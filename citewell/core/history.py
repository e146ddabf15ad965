"""The files that lineage is read from, their history in git, and what lineage needs from a store."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from citewell.core.access import Principal
from citewell.core.names import THREAD_KEY


@dataclass(frozen=True)
class FileChange:
    """Paths are absolute. Versions are git blob ids; an empty one means that there was no file."""

    path: str
    old_path: str  # the same as path, unless it was renamed
    before: str
    after: str


@dataclass(frozen=True)
class Commit:
    """A commit as it reached the main branch: a merge holds all that it brought."""

    hash: str
    time: datetime
    author: str
    message: str
    tickets: tuple[str, ...]
    pull_requests: tuple[str, ...]  # `#88` as a message says it; `owner/name#88` where the host says it brought this
    files: tuple[FileChange, ...]

    @property
    def records(self) -> tuple[str, ...]:
        """The keys of the documents that may say why it was made."""
        return (*self.tickets, *filter(THREAD_KEY.fullmatch, self.pull_requests))


@dataclass(frozen=True)
class Checkout:
    """How much of a repository has been read."""

    top: str
    branch: str
    tip: str
    patterns: tuple[str, ...]  # git's pathspecs for what was read
    cut_at: str = ""  # the oldest commit of a shallow clone, which only seems to add every file
    commit_url: str = ""  # a commit's web page is this and its hash
    unpushed: tuple[str, ...] = ()  # commits that have no web page
    is_unfinished: bool = False  # a sync knows of commits after `tip`, and has yet to read them


@dataclass(frozen=True)
class Repository:
    checkout: Checkout
    commits: Sequence[Commit]  # oldest first


@dataclass(frozen=True)
class Holdings:
    """What one reader may see, as last ingested."""

    revision: int
    files: Mapping[str, str]  # each path with its version
    dialects: Mapping[str, str]  # by the path they were given for


@dataclass(frozen=True)
class Link:
    """An edge of the lineage graph. Each end is `Label:key`. Whoever may read `path` may follow it."""

    kind: str
    source: str
    target: str
    path: str


class LineageStore(Protocol):
    def revision(self) -> int: ...

    def holdings(self, principal: Principal) -> Holdings: ...

    def repositories(self, principal: Principal) -> list[Repository]: ...

    def text(self, version: str) -> str | None:
        """None for a version that was too large, private, or absent from its clone."""

    def recall(self, key: str) -> bytes | None: ...

    def remember(self, results: Mapping[str, bytes]) -> None:
        """Keeps what was worked out from texts, under a hash of all that it was worked out from."""


class LineageWriter(Protocol):
    def fingerprints(self) -> Mapping[str, tuple[str, str]]:
        """For each file that was looked at: its fingerprint, and its version if it bears on lineage."""

    def put_file(self, path: str, fingerprint: str, version: str, text: str | None) -> None: ...

    def remove_files(self, paths: Collection[str]) -> None: ...

    def set_dialect(self, path: str, dialect: str) -> None: ...

    def checkouts(self) -> Mapping[str, Checkout]: ...

    def lacking(self, versions: Iterable[str]) -> list[str]: ...

    def put_texts(self, texts: Mapping[str, str]) -> None: ...

    def put_commits(
        self, checkout: Checkout, commits: Sequence[Commit], replace: bool, texts: Mapping[str, str] | None = None
    ) -> None: ...

    def remove_checkout(self, top: str) -> None: ...


class LineageGraph(Protocol):
    """Raises GraphUnavailableError when the engine cannot be used."""

    def around(self, principal: Principal, tables: Collection[str], hops: int) -> list[str]:
        """What helps to understand these tables, nearest first, each as `Label:key`."""
