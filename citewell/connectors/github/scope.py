"""Keeps a search within the configured repositories, as GitHub's own qualifiers cannot be relied on to."""

import asyncio
from collections.abc import Iterator

from citewell.connectors.errors import RefusedError
from citewell.connectors.github.repositories import Repo, repo_named
from citewell.connectors.github.site import Api

_MOST_NAMED = 5  # more are searched by their owners, which saves a call for each


class Scope:
    """For one search, as one user."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._named = {name.lower() for name in api.settings.named}
        self._owners = {owner.lower() for owner in api.settings.owners}
        self._known: dict[str, Repo | None] = {}
        self._qualifiers: list[str] = []
        self.notes: list[str] = []
        self.problems: list[str] = []

    async def open(self) -> None:
        """GitHub drops a repository that the user cannot see without a word, and refuses one's old name."""
        if self._qualifiers:
            return
        if len(self._named) > _MOST_NAMED:
            self._qualifiers = sorted({f"user:{name.partition('/')[0]}" for name in (*self._named, *self._owners)})
            return
        repos = await asyncio.gather(*(self._api.caller.start(self._read(name)) for name in sorted(self._named)))
        names = sorted({repo.name.lower() for repo in repos if repo})
        if hidden := repos.count(None):
            self.notes.append(f"Of the configured repositories, {hidden} could not be seen and went unsearched.")
        self._named.update(names)
        self._qualifiers = [*(f"repo:{name}" for name in names), *(f"user:{owner}" for owner in sorted(self._owners))]

    def qualifiers(self, room: int) -> Iterator[str]:
        """In as few groups as fit. There are none if the user can see no repository."""
        group = ""
        for qualifier in self._qualifiers:
            if group and len(f"{group} {qualifier}") > room:
                yield group
                group = ""
            group = f"{group} {qualifier}".lstrip()
        yield from filter(None, [group])

    def visible(self) -> list[Repo]:
        return list({repo.id: repo for repo in self._known.values() if repo}.values())

    async def repo(self, name: str) -> Repo | None:
        """None unless it is configured, and the user can see it."""
        is_named = (name := name.lower()) in self._named
        if not is_named and name.partition("/")[0] not in self._owners:
            return None
        repo = self._known[name] if name in self._known else await self._read(name)
        return repo if repo and (is_named or (not repo.is_left_out and repo.owner.lower() in self._owners)) else None

    async def _read(self, name: str) -> Repo | None:
        try:
            repo = await repo_named(self._api, name)
        except RefusedError as error:
            if error.status != 404:  # such as a token that single sign-on has not authorised
                self.problems.append(str(error))
            self._known[name] = None
            return None
        self._known[name] = self._known[repo.name.lower()] = repo
        return repo
