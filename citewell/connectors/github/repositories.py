"""From the settings' names to repositories."""

from dataclasses import dataclass
from typing import Any

from citewell.connectors.errors import RefusedError
from citewell.connectors.github.installation import Installation
from citewell.connectors.github.site import Api
from citewell.connectors.paths import path


@dataclass(frozen=True)
class Repo:
    id: str
    name: str  # owner/name, as it is today
    url: str
    branch: str
    visibility: str
    description: str
    owner_id: str
    is_left_out: bool  # of a whole owner: forks and archives would pass for today's code

    @property
    def owner(self) -> str:
        return self.name.partition("/")[0]

    @property
    def top(self) -> str:
        """The folder of its files, as lineage sees it."""
        return f"{self.url}/blob/{self.branch}"

    @property
    def place(self) -> str:
        """A transfer or a change of visibility has its readers read again at once."""
        return f"{self.owner_id} {self.visibility}"

    def target(self, template: str = "", *values: object) -> str:
        return path(f"/repos/{{}}/{{}}{template}", *self.name.split("/", 1), *values)


async def repo_named(api: Api, name: str) -> Repo:
    """An old name leads to the repository by a redirect."""
    return _repo(api, await api.get(path("/repos/{}/{}", *name.split("/", 1))))


async def repos_of(api: Api, owner: str) -> list[Repo]:
    rows = [row for row in await _rows_of(api, owner) if api.text(row, "owner", "login").lower() == owner.lower()]
    repos = {repo.id: repo for repo in (_repo(api, row) for row in rows if not row.get("disabled"))}
    return [repo for repo in repos.values() if not repo.is_left_out]


async def _rows_of(api: Api, owner: str) -> list[Any]:
    if isinstance(api, Installation):
        rows = [row async for row in api.rows("/installation/repositories", "repositories")]
        if rows and all(api.text(row, "owner", "login").lower() != owner.lower() for row in rows):
            raise RefusedError(f"The app's installation has no repository of {owner}. Check repos.", 404)
        return rows
    oldest_first = {"sort": "created", "direction": "asc"}  # so that a new one shifts no page
    try:
        return [row async for row in api.rows(path("/orgs/{}/repos", owner), type="all", **oldest_first)]
    except RefusedError as error:
        if error.status != 404:
            raise
    # A person's list holds only the public ones; the others are among the caller's own.
    public = [row async for row in api.rows(path("/users/{}/repos", owner), **oldest_first)]
    return public + [row async for row in api.rows("/user/repos", affiliation="owner,collaborator", **oldest_first)]


def _repo(api: Api, row: Any) -> Repo:
    return Repo(
        id=api.text(row, "id"),
        name=f"{api.text(row, 'owner', 'login')}/{api.text(row, 'name')}",
        url=api.text(row, "html_url").rstrip("/"),
        branch=api.text(row, "default_branch"),
        visibility=row.get("visibility") or ("public" if row.get("private") is False else "private"),
        description=row.get("description") or "",
        owner_id=api.text(row, "owner", "id"),
        is_left_out=bool(row.get("fork") or row.get("archived")),
    )
