"""Which files of a repository are read, and what is made of each."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from citewell.connectors.github.blobs import Blobs, is_lfs_pointer, read_blob
from citewell.connectors.github.repositories import Repo
from citewell.connectors.github.site import Api
from citewell.connectors.github.trees import Blob
from citewell.connectors.values import Content, File, Item
from citewell.core.errors import LeftOutError, TooLargeError
from citewell.core.names import uri_of
from citewell.ingest.file_kinds import TOOL_FOLDERS, converter_of, is_clutter, language_of, size_limit
from citewell.ingest.secrets import is_secret_file
from citewell.lineage.file_versions import may_bear
from citewell.lineage.paths import PROJECT_FILE


@dataclass(frozen=True)
class RepoFile:
    repo: Repo
    path: str
    blob: Blob
    in_dbt_project: bool = False
    blobs: Blobs | None = None

    def item(self, part: str) -> Item:
        version = f"{self.blob.sha} {self.in_dbt_project:d} {self.repo.top}"
        label = f"{self.repo.name}/{self.path}"
        return Item(f"{self.repo.id}/{self.path}", version, label, part, self.repo.place, self)

    async def content(self, api: Api) -> Content:
        name, limit = PurePosixPath(self.path), api.settings.max_file_bytes
        if is_secret_file(name):
            raise LeftOutError("it may hold secrets")
        if self.blob.size > limit:
            raise TooLargeError(limit)
        if self.blob.size > size_limit(name) and not may_bear(self.path):
            raise LeftOutError(f"it is larger than the {size_limit(name) // 2**20} MB that are read of its kind")
        sha = self.blob.sha
        data = await (self.blobs.read(sha, limit) if self.blobs else read_blob(api, self.repo, sha, limit))
        if is_lfs_pointer(data):
            raise LeftOutError("it is kept in Git LFS")
        address = f"{self.repo.top}/{self.path}"
        return Content(
            uri_of(address),
            "",
            File(self.path, data),
            projects=(self.repo.name,),
            path=address,
            in_dbt_project=self.in_dbt_project,
        )


def files_of(api: Api, repo: Repo, commit: str, tree: Mapping[str, Blob]) -> Iterator[RepoFile]:
    """Those that may hold secrets are among them, to be reported as skipped; they are never fetched."""
    listed, projects = sorted(filter(is_listed, tree)), dbt_projects(tree)
    limit = api.settings.max_file_bytes
    wanted = [path for path in listed if tree[path].size <= limit and not is_secret_file(PurePosixPath(path))]
    blobs = Blobs(api, repo, commit, tree, wanted)
    return (RepoFile(repo, path, tree[path], path.startswith(projects), blobs) for path in listed)


def dbt_projects(paths: Iterable[str]) -> tuple[str, ...]:
    """Their folders, each empty or ending in a slash."""
    found = (path for path in paths if path.rpartition("/")[2] == PROJECT_FILE and is_listed(path))
    return tuple(sorted(path.removesuffix(PROJECT_FILE) for path in found))


def is_listed(path: str) -> bool:
    """As `citewell ingest` goes through a folder."""
    name = PurePosixPath(path)
    return not is_litter(path) and bool(
        converter_of(name) or language_of(name) or may_bear(path) or is_secret_file(name)
    )


def is_litter(path: str) -> bool:
    """What is passed over in silence, as nobody expects to search it."""
    name, steps = PurePosixPath(path), path.split("/")
    is_cache = any(step.startswith(".") and step.endswith("_cache") for step in steps[:-1])
    if is_cache or TOOL_FOLDERS.intersection(steps) or {"", ".", ".."}.intersection(steps):
        return True
    return is_clutter(name) and not is_secret_file(name)
