"""The paths whose history is read, which are those that a checkout's would be read for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from citewell.connectors.github.files import dbt_projects, is_listed
from citewell.connectors.github.trees import Blob
from citewell.ingest.secrets import is_private
from citewell.lineage.paths import PROJECT_FILE, SQL_ENDINGS


@dataclass(frozen=True)
class Tracked:
    """All SQL, what dbt reads in its `projects`, and some `others`, such as a glossary."""

    projects: frozenset[str]
    others: frozenset[str] = frozenset()

    @classmethod
    def among(cls, paths: Iterable[str]) -> Self:
        """From the files that bear on lineage today. Artifacts and events are records of runs, not code."""
        paths = [path for path in paths if ".json" not in path.rpartition("/")[2].lower()]
        usual = cls(frozenset(dbt_projects(paths)))
        return cls(usual.projects, frozenset(path for path in paths if not usual.covers(path)))

    @classmethod
    def read(cls, patterns: Iterable[str]) -> Self:
        pairs = [pattern.partition(":")[::2] for pattern in patterns]
        return cls(*(frozenset(path for kind, path in pairs if kind == wanted) for wanted in ("project", "file")))

    @property
    def patterns(self) -> list[str]:
        return sorted([*(f"project:{path}" for path in self.projects), *(f"file:{path}" for path in self.others)])

    def __or__(self, other: Self) -> "Tracked":
        return Tracked(self.projects | other.projects, self.others | other.others)

    def covers(self, path: str) -> bool:
        name = path.lower()
        inner = [name[len(project) :] for project in self.projects if path.startswith(project)]
        is_code = f"/{name}".endswith((*SQL_ENDINGS, f"/{PROJECT_FILE}")) or any(map(_is_read_by_dbt, inner))
        return (is_code or path in self.others) and is_listed(path) and not is_private(path, "")

    def within(self, tree: Mapping[str, Blob]) -> dict[str, str]:
        """Each path with its version."""
        return {path: blob.sha for path, blob in tree.items() if self.covers(path)}


def _is_read_by_dbt(name: str) -> bool:
    return name.endswith((".yml", ".yaml", ".csv")) or (name.endswith(".py") and "/models/" in f"/{name}")
