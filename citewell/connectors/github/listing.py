"""Names all that the configured repositories hold."""

import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from citewell.connectors.errors import RateLimitedError, SourceError
from citewell.connectors.github.files import files_of
from citewell.connectors.github.repositories import Repo, repo_named, repos_of
from citewell.connectors.github.site import Api
from citewell.connectors.github.threads import as_runs, stamp, thread_id, threads_of
from citewell.connectors.github.trees import Trees, tip_of
from citewell.connectors.values import Content, Cursor, Entry, Item, Unchanged, Unlisted
from citewell.core.document import sha256

_OVERLAP = timedelta(minutes=5)  # a change may show in lists a little after its own time


@dataclass(frozen=True)
class _Branch:
    """Stands for the repository itself, and lends its readers to the files that only history still has."""

    repo: Repo
    tip: str

    def item(self, part: str, history_days: int) -> Item:
        repo = self.repo
        content = Content(repo.url, repo.name, repo.description, projects=(repo.name,), path=repo.top, has_history=True)
        version = f"{self.tip} {sha256(repr((repo.top, repo.description, history_days)))[:16]}"
        return Item(repo.id, version, f"the history of {repo.name}", part, repo.place, self, content)


class Listing:
    """One run. The cursor holds each repository's issue numbers, so that only the changed ones are asked for."""

    def __init__(self, api: Api, cursor: str | None, now: datetime) -> None:
        self._api = api
        self._earlier: dict[str, Any] = json.loads(cursor) if cursor else {"repos": {}}
        self._next: dict[str, Any] = {"since": stamp(now - _OVERLAP), "repos": {}}

    async def entries(self) -> AsyncIterator[Entry]:
        found: dict[str, tuple[Repo, str]] = {}
        for entry in (*self._api.settings.named, *self._api.settings.owners):
            is_named = "/" in entry
            try:
                for repo in [await repo_named(self._api, entry)] if is_named else await repos_of(self._api, entry):
                    found.setdefault(repo.id, (repo, (entry if is_named else repo.name).lower()))
            except RateLimitedError:
                raise
            except SourceError as error:
                # Which repositories an owner had is not known here, so none is taken for deleted.
                yield Unlisted(entry.lower() if is_named else "", error)
        for repo, part in found.values():
            try:
                async for listed in self._of(repo, part):
                    yield listed
            except RateLimitedError:
                raise
            except SourceError as error:
                yield Unlisted(part, error)
        yield Cursor(json.dumps(self._next))

    async def _of(self, repo: Repo, part: str) -> AsyncIterator[Entry]:
        if tip := await tip_of(self._api, repo):
            for file in files_of(self._api, repo, tip.commit, await Trees(self._api, repo).files(tip.tree)):
                yield file.item(part)
            # After its files, which tell history what to follow and give it today's texts.
            yield _Branch(repo, tip.commit).item(part, self._api.settings.history_days)
        key = f"{repo.id} {repo.url} {repo.place}"
        runs, changed = self._earlier["repos"].get(key), set()
        async for thread in threads_of(self._api, repo, self._earlier["since"] if runs else None):
            changed.add(thread.number)
            yield thread.item(part)
        known = {number for first, last in runs or () for number in range(first, last + 1)}
        for number in known - changed:
            yield Unchanged(thread_id(repo, number))
        self._next["repos"][key] = as_runs(known | changed)
