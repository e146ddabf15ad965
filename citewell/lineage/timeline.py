"""The files as they were at any moment, replayed from the commits that a reader may see."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from citewell.core.history import Commit, Holdings, Repository
from citewell.lineage.memo import Memo
from citewell.lineage.paths import SQL_ENDINGS, is_json, is_under

_Moves = Mapping[str, Sequence[tuple[int, str]]]  # from each path: the turn of each move, and where it led


@dataclass(frozen=True)
class Snapshot:
    """The files of one moment. Equal snapshots give equal lineage."""

    files: Mapping[str, str]
    dialects: Mapping[str, str]
    until: datetime | None = None  # runs after this have not happened yet


@dataclass(frozen=True, eq=False)
class Landing:
    """A commit, and where it stands in its repository."""

    repository: Repository
    position: int

    @property
    def commit(self) -> Commit:
        return self.repository.commits[self.position]

    @property
    def web_page(self) -> str:
        checkout = self.repository.checkout
        has_page = checkout.commit_url and self.commit.hash not in checkout.unpushed
        return checkout.commit_url + self.commit.hash if has_page else ""

    def relative(self, path: str) -> str:
        top = self.repository.checkout.top
        return (Path(path).relative_to(top) if is_under(path, top) else Path(path)).as_posix()


class Timeline:
    def __init__(self, holdings: Holdings, repositories: Sequence[Repository], memo: Memo) -> None:
        self.repositories = repositories
        self.holdings = holdings
        self.memo = memo

    def landings(self) -> Iterator[Landing]:
        """Every commit but the oldest of a shallow clone, whose changes are unknown."""
        for repository in self.repositories:
            for position, commit in enumerate(repository.commits):
                if commit.hash != repository.checkout.cut_at:
                    yield Landing(repository, position)

    def at(self, time: datetime) -> Snapshot:
        return self._snapshot(time, None, 0)

    def before(self, landing: Landing) -> Snapshot:
        return self._snapshot(landing.commit.time, landing.repository, landing.position)

    def after(self, landing: Landing) -> Snapshot:
        return self._snapshot(landing.commit.time, landing.repository, landing.position + 1)

    def has_history(self, path: str) -> bool:
        return path in self._tracked

    def cut_after(self, time: datetime) -> list[Repository]:
        """The shallow clones whose history starts later than this."""
        return [r for r in self.repositories if r.checkout.cut_at == r.commits[0].hash and r.commits[0].time > time]

    def paths_of(self, path: str) -> list[str]:
        """A file's path, then those it had before or was given later."""
        forwards, backwards = self._renames
        return list(dict.fromkeys([*_followed(path, backwards), *_followed(path, forwards)]))

    def all_paths_of(self, paths: Iterable[str]) -> set[str]:
        return {other for path in paths for other in self.paths_of(path)}

    def holding(self, paths: Collection[str]) -> list[Repository]:
        return [r for r in self.repositories if any(is_under(path, r.checkout.top) for path in paths)]

    @cached_property
    def tickets(self) -> set[str]:
        return {key for landing in self.landings() for key in landing.commit.records}

    @cached_property
    def without_history(self) -> dict[str, str]:
        """Files that are taken as they are today. SQL that was never committed to its repository is not."""
        tops = [repository.checkout.top for repository in self.repositories]
        return {
            path: version
            for path, version in self.holdings.files.items()
            if path not in self._tracked
            and not (path.lower().endswith(SQL_ENDINGS) and any(is_under(path, t) for t in tops))
        }

    @cached_property
    def _tracked(self) -> set[str]:
        return {change.path for r in self.repositories for commit in r.commits for change in commit.files}

    @cached_property
    def _renames(self) -> tuple[_Moves, _Moves]:
        """Forwards in time, and backwards."""
        changes = (change for r in self.repositories for commit in r.commits for change in commit.files)
        moves = [(change.old_path, change.path) for change in changes if change.old_path != change.path]
        return _by_start(moves), _by_start((new, old) for old, new in reversed(moves))

    def _snapshot(self, time: datetime, pinned: Repository | None, count: int) -> Snapshot:
        files = dict(self.without_history)
        for repository in self.repositories:
            # Clocks disagree, so a commit is in place once it or any after it is dated by then.
            landed = max((n for n, commit in enumerate(repository.commits, 1) if commit.time <= time), default=0)
            for commit in repository.commits[: count if repository is pinned else landed]:
                for change in commit.files:
                    files.pop(change.old_path, None)
                files.update((change.path, change.after) for change in commit.files if change.after)
        has_runs = any(map(is_json, files))
        return Snapshot(dict(sorted(files.items())), self.holdings.dialects, time if has_runs else None)


def _by_start(moves: Iterable[tuple[str, str]]) -> _Moves:
    found = defaultdict(list)
    for turn, (start, end) in enumerate(moves):
        found[start].append((turn, end))
    return dict(found)


def _followed(path: str, moves: _Moves) -> Iterator[str]:
    step: tuple[int, str] | None = (-1, path)
    while step:
        turn, path = step
        yield path
        step = next((move for move in moves.get(path, ()) if move[0] > turn), None)
