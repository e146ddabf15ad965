"""A dbt project: which of its files are what, and the settings that its folders give."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import PurePath
from typing import Any, Literal

from citewell.core.errors import CitewellError, UsageError
from citewell.lineage.declared.yaml_text import load_yaml
from citewell.lineage.paths import file_name, is_under, stem_of, within
from citewell.lineage.sql.dialects import checked_dialect

Role = Literal["model", "seed", "snapshot", "macro", "other"]

# The keys of each role, old and new, and its folders when none is given.
_FOLDERS: tuple[tuple[Role, tuple[str, ...], tuple[str, ...]], ...] = (
    ("other", ("target-path",), ("target",)),
    ("other", ("analysis-paths",), ("analyses", "analysis")),
    ("other", ("test-paths",), ("tests",)),
    ("macro", ("macro-paths",), ("macros",)),
    ("snapshot", ("snapshot-paths",), ("snapshots",)),
    ("seed", ("seed-paths", "data-paths"), ("seeds", "data")),
    ("model", ("model-paths", "source-paths"), ("models",)),
)
_PLAIN_SETTINGS = ("schema", "database", "alias", "materialized", "enabled", "tags", "meta", "unique_key")


@dataclass(frozen=True)
class Project:
    folder: str
    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    problem: str = ""
    label: str = ""  # tells it from other projects of its name

    @property
    def key(self) -> str:
        return self.label or self.name

    @property
    def variables(self) -> Mapping[str, Any]:
        return _mapping(self.settings.get("vars"))

    @property
    def dialect(self) -> str:
        """Profiles hold passwords and are never read, but their names often say which warehouse they are for."""
        for word in re.findall(r"[a-z]+", str(self.settings.get("profile", "")).lower()):
            with suppress(UsageError):
                return checked_dialect(word)
        return ""

    def role_of(self, path: str) -> tuple[Role, str] | None:
        """A file's role and the folder that gives it. None if dbt would not look there."""
        found = []
        for role, keys, usual in _FOLDERS:
            given = next((self.settings[key] for key in keys if self.settings.get(key)), usual)
            for name in given if isinstance(given, list | tuple) else [given]:
                folder = within(self.folder, str(name))
                if is_under(path, folder) and (role != "seed" or path.lower().endswith(".csv")):
                    found.append((role, folder))
        return max(found, key=lambda match: len(match[1]), default=None)

    def config_of(self, path: str) -> dict[str, Any]:
        """What dbt_project.yml sets for a file; an inner folder overrides an outer one."""
        role, folder = self.role_of(path) or ("other", self.folder)
        steps = [*PurePath(path).relative_to(folder).parts[:-1], stem_of(path)]
        levels = [_mapping(self.settings.get(f"{role}s"))]
        for step in (self.name, *steps):
            levels.append(_mapping(next((v for k, v in levels[-1].items() if str(k).lower() == step.lower()), None)))
        return {
            str(key).lstrip("+"): value
            for level in levels
            for key, value in level.items()
            if str(key).startswith("+") or key in _PLAIN_SETTINGS
        }


def read_project(path: str, text: str) -> Project:
    """A project whose file is broken is still read, with dbt's usual folders."""
    folder = os.path.dirname(path)
    try:
        settings = _mapping(load_yaml(text))
    except CitewellError as error:
        return Project(folder, file_name(folder).lower(), {}, f"{error} The usual folders were assumed.")
    return Project(folder, str(settings.get("name") or file_name(folder)).lower(), settings)


def told_apart(projects: Sequence[Project]) -> dict[str, Project]:
    """By folder. Projects of one name are labelled with as much of their folders as differs."""
    found = {}
    for project in projects:
        # By steps, as one may be on this machine and another at a web address.
        steps = [PurePath(other.folder).parts for other in projects if other.name == project.name]
        shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*steps, strict=False))))
        inner = [step for step in PurePath(project.folder).parts[shared:] if step != os.sep]
        found[project.folder] = replace(project, label="/".join(inner).lower()) if inner else project
    return found


def _mapping(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}
