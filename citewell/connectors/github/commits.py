"""A branch's own line of commits, and what GitHub knows of how each landed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from citewell.connectors.errors import RefusedError
from citewell.connectors.github.repositories import Repo
from citewell.connectors.github.site import Api
from citewell.connectors.paging import rows_of
from citewell.core.history import Commit, FileChange
from citewell.core.json_values import at
from citewell.lineage.git_log import LogEntry, landed, tickets_in

_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +([\w-]+/[\w.-]+)?#(\d{1,9})\b", re.IGNORECASE)


@dataclass(frozen=True)
class Logged:
    sha: str
    tree: str
    entry: LogEntry


class Log:
    """Reads the list of commits, which mixes in those of merged branches, only as far as it is asked."""

    def __init__(self, api: Api, repo: Repo, tip: str) -> None:
        self._api = api
        self._tip = tip
        self._rows = api.rows(repo.target("/commits"), sha=tip)
        self._read: dict[str, Logged] = {}

    async def line(self, start: datetime, known: str = "") -> list[Logged]:
        """First parents, oldest first: from `known` if it is among them, or else from the last before `start`."""
        line = [await self._commit(self._tip)]
        while line[-1].sha != known and line[-1].entry.parents:
            parent = await self._commit(line[-1].entry.parents[0])
            # One commit alone may be dated by a wrong clock.
            if parent.sha != known and max(line[-1].entry.time, parent.entry.time) < start:
                break
            line.append(parent)
        return line[::-1]

    async def _commit(self, sha: str) -> Logged:
        while sha not in self._read:
            if (row := await anext(self._rows, None)) is None:
                raise self._api.unexpected(f"the commit {sha[:8]}")
            commit = logged(self._api, row)
            self._read[commit.sha] = commit
        return self._read[sha]


def logged(api: Api, row: Any) -> Logged:
    try:
        time = datetime.fromisoformat(api.text(row, "commit", "committer", "date"))
    except ValueError as error:
        raise api.unexpected("a commit's date") from error
    entry = LogEntry(
        [api.text(parent, "sha") for parent in rows_of(api, row, "parents")],
        time if time.tzinfo else time.replace(tzinfo=UTC),
        at(row, "commit", "author", "name") or "",
        (at(row, "commit", "message") or "").strip(),
    )
    return Logged(api.text(row, "sha"), api.text(row, "commit", "tree", "sha"), entry)


async def with_origins(api: Api, repo: Repo, commit: Logged, files: Sequence[FileChange]) -> Commit:
    """With its pull request, which the message of a rebased commit does not name, and the issues that it closes."""
    found = landed(commit.sha, commit.entry, await _merged(api, repo, commit), files)
    pulls = await _pull_requests(api, repo, commit)
    numbers = [f"#{api.text(pull, 'number')}" for pull in pulls]
    named = [f"{pull.get('title') or ''} {(at(pull, 'head', 'ref') or '').upper().replace('_', ' ')}" for pull in pulls]
    said = "\n".join([commit.entry.message, *(pull.get("body") or "" for pull in pulls)])
    closed = [f"{name or repo.name}#{number}" for name, number in _CLOSES.findall(said)]
    is_told = {*numbers, *(key.removeprefix(repo.name) for key in closed)}
    return replace(
        found,
        tickets=tuple(dict.fromkeys([*found.tickets, *tickets_in("\n".join(named)), *closed])),
        pull_requests=(*(repo.name + n for n in numbers), *(n for n in found.pull_requests if n not in is_told)),
    )


async def _merged(api: Api, repo: Repo, commit: Logged) -> list[LogEntry]:
    if len(parents := commit.entry.parents) < 2:
        return []
    rows = await _unless_refused(api, repo.target("/compare/{}...{}", parents[0], commit.sha), "commits")
    return [entry for row in rows if len((entry := logged(api, row).entry).parents) < 2]


async def _pull_requests(api: Api, repo: Repo, commit: Logged) -> list[Any]:
    """Only those merged here: an open one, or one of a fork, may hold the commit too."""
    rows = await _unless_refused(api, repo.target("/commits/{}/pulls", commit.sha))
    return [row for row in rows if at(row, "merged_at") and str(at(row, "base", "repo", "id") or repo.id) == repo.id]


async def _unless_refused(api: Api, target: str, key: str = "") -> Sequence[Any]:
    """The commit is worth having without these, and its message still names what it names."""
    try:
        return rows_of(api, await api.get(target, per_page=100), key)
    except RefusedError:
        return ()
