"""The files of a commit, by path."""

from dataclasses import dataclass
from typing import Any

from citewell.connectors.errors import RefusedError, SourceError
from citewell.connectors.github.repositories import Repo
from citewell.connectors.github.site import Api
from citewell.connectors.paging import rows_of

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"  # git's name for it, which GitHub answers with 404
_FOLDERS_KEPT = 2000


@dataclass(frozen=True)
class Blob:
    sha: str
    size: int = 0  # 0 if it is not known


@dataclass(frozen=True)
class Tip:
    commit: str
    tree: str


async def tip_of(api: Api, repo: Repo) -> Tip | None:
    """Of the default branch. None for an empty repository."""
    try:  # with no name given, as a tag may have the branch's
        rows = rows_of(api, await api.get(repo.target("/commits"), per_page=1))
    except RefusedError as error:
        if error.status == 409:
            return None
        raise
    newest = rows[0] if rows else None
    return Tip(api.text(newest, "sha"), api.text(newest, "commit", "tree", "sha"))


class Trees:
    """Of one repository. Where a tree must be read in pieces, those that commits share are read once."""

    def __init__(self, api: Api, repo: Repo) -> None:
        self._api = api
        self._repo = repo
        self._folders: dict[str, dict[str, Blob]] = {}

    async def files(self, tree: str) -> dict[str, Blob]:
        """Without symbolic links and submodules."""
        if tree == _EMPTY_TREE:
            return {}
        reply = await self._api.get(self._repo.target("/git/trees/{}", tree), recursive=1)
        rows = rows_of(self._api, reply, "tree")
        return await self._in_pieces(tree) if reply.get("truncated") else self._files_among(rows)

    async def _in_pieces(self, tree: str) -> dict[str, Blob]:
        reply = await self._api.get(self._repo.target("/git/trees/{}", tree))
        rows = rows_of(self._api, reply, "tree")
        if reply.get("truncated"):
            raise SourceError(f"A folder of {self._repo.name} has more files than GitHub will list.")
        found = self._files_among(rows)
        for row in (row for row in rows if row.get("type") == "tree"):
            name, sha = self._api.text(row, "path"), self._api.text(row, "sha")
            inner = self._folders.pop(sha) if sha in self._folders else await self.files(sha)
            self._folders[sha] = inner
            if len(self._folders) > _FOLDERS_KEPT:
                del self._folders[next(iter(self._folders))]
            found |= {f"{name}/{path}": blob for path, blob in inner.items()}
        return found

    def _files_among(self, rows: Any) -> dict[str, Blob]:
        text = self._api.text
        return {
            text(row, "path"): Blob(text(row, "sha"), row.get("size") or 0)
            for row in rows
            if text(row, "mode").startswith("100")
        }
