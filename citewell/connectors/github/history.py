"""Reads a repository's commits into lineage, a few at a time, so that a run that is cut short loses little."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from citewell.connectors.errors import RateLimitedError, SourceError
from citewell.connectors.github.blobs import Blobs, is_lfs_pointer
from citewell.connectors.github.commits import Log, Logged, with_origins
from citewell.connectors.github.repositories import Repo
from citewell.connectors.github.site import Api
from citewell.connectors.github.tracked import Tracked
from citewell.connectors.github.trees import Blob, Trees
from citewell.connectors.paging import rows_of
from citewell.core.errors import TooLargeError
from citewell.core.history import Checkout, Commit, FileChange
from citewell.lineage.file_versions import LARGEST_IN_HISTORY
from citewell.lineage.git_log import landed
from citewell.lineage.remote import RemoteHistory

_COMMITS_AT_ONCE = 20
_FILES_OF_A_PAGE = 100


class HistoryReader:
    """One repository, once."""

    def __init__(self, api: Api, repo: Repo, history: RemoteHistory) -> None:
        self._api = api
        self._repo = repo
        self._history = history
        self._trees = Trees(api, repo)
        self._files: dict[str, str] = {}  # the tracked ones with their versions, as of the commit last read
        self._texts: dict[str, bytes] = {}  # fetched and not yet stored

    async def read_up_to(self, tip: str) -> None:
        repo, days = self._repo, self._api.settings.history_days
        reach, start = f"days:{days}", datetime.now(UTC) - timedelta(days)
        tracked = Tracked.among(await asyncio.to_thread(self._history.files, repo.top))
        log, old = Log(self._api, repo, tip), await asyncio.to_thread(self._history.checkout, repo.top)
        if old and old.tip != tip:
            await self._store(replace(old, is_unfinished=True), [], anew=False)
        if old and reach in old.patterns and (line := await log.line(start, old.tip))[0].sha == old.tip:
            before, tree = Tracked.read(old.patterns), await self._trees.files(line[0].tree)
            self._files = (tracked | before).within(tree)
            if self._files == before.within(tree):  # else a file is tracked now whose past was passed over
                tracked |= before
                await self._read(line[1:], replace(old, patterns=(reach, *tracked.patterns)), tracked, anew=False)
                return
        line, self._files = await log.line(start), {}
        cut_at = line[0].sha if line[0].entry.parents else ""
        checkout = Checkout(repo.top, repo.branch, tip, (reach, *tracked.patterns), cut_at, f"{repo.url}/commit/")
        await self._read(line, checkout, tracked, anew=True)

    async def _read(self, line: Sequence[Logged], checkout: Checkout, tracked: Tracked, anew: bool) -> None:
        commits: list[Commit] = []
        for count, commit in enumerate(line, 1):
            if files := await self._changes(commit, tracked, is_first=anew and count == 1):
                is_cut = commit.sha == checkout.cut_at
                commits.append(
                    landed(commit.sha, commit.entry, (), files)
                    if is_cut
                    else await with_origins(self._api, self._repo, commit, files)
                )
            if count < len(line) and count % _COMMITS_AT_ONCE == 0:
                await self._store(replace(checkout, tip=commit.sha, is_unfinished=True), commits, anew)
                commits, anew = [], False
        tip = line[-1].sha if line else checkout.tip
        await self._store(replace(checkout, tip=tip, is_unfinished=False), commits, anew)

    async def _changes(self, commit: Logged, tracked: Tracked, is_first: bool) -> list[FileChange]:
        """Renames appear as a removal and an addition."""
        before, tree = self._files, dict[str, Blob]()
        if is_first or (after := await self._edited(commit, tracked)) is None:
            after = tracked.within(tree := await self._trees.files(commit.tree))
        changed = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
        await self._fetch(commit, tree, {path: after[path] for path in changed if path in after})
        self._files, top = after, self._repo.top
        return [FileChange(f"{top}/{p}", f"{top}/{p}", before.get(p, ""), after.get(p, "")) for p in changed]

    async def _edited(self, commit: Logged, tracked: Tracked) -> dict[str, str] | None:
        """The files after it, from its own list, which is far smaller than a tree.

        None where that list will not do: it is cut short, and does not say whether a new file is a link.
        """
        target, after = self._repo.target("/commits/{}", commit.sha), dict(self._files)
        try:
            reply = await self._api.send("GET", target, params={"per_page": _FILES_OF_A_PAGE})
        except RateLimitedError:
            raise
        except (SourceError, TooLargeError):  # as for a diff that is too large to make
            return None
        rows = rows_of(self._api, reply.json, "files")
        if "next" in reply.links or len(rows) >= _FILES_OF_A_PAGE:
            return None
        for row in rows:
            path, status = self._api.text(row, "filename"), row.get("status")
            if status == "modified" and path in after and row.get("sha"):
                after[path] = row["sha"]
            elif status == "removed":
                after.pop(path, None)
            elif tracked.covers(path) or row.get("previous_filename") in after:
                return None
        return after

    async def _fetch(self, commit: Logged, tree: Mapping[str, Blob], versions: Mapping[str, str]) -> None:
        lacking = set(await asyncio.to_thread(self._history.lacking, set(versions.values()))) - self._texts.keys()
        sizes = {path: tree[path].size if tree else 0 for path, version in versions.items() if version in lacking}
        paths = [path for path, size in sizes.items() if size <= LARGEST_IN_HISTORY]
        blobs = Blobs(self._api, self._repo, commit.sha, tree, paths if tree else ())
        for version in dict.fromkeys(versions[path] for path in paths):
            try:
                data = await blobs.read(version, LARGEST_IN_HISTORY)
            except TooLargeError:  # lineage says that this version was not kept
                continue
            if not is_lfs_pointer(data):
                self._texts[version] = data

    async def _store(self, checkout: Checkout, commits: Sequence[Commit], anew: bool) -> None:
        texts, self._texts = self._texts, {}
        await asyncio.to_thread(self._history.add, checkout, commits, texts, anew)
