"""The kinds of file that lineage is read from."""

import os
from collections.abc import Mapping
from pathlib import PurePath
from typing import TypeVar

Found = TypeVar("Found")

PROJECT_FILE = "dbt_project.yml"
SQL_ENDINGS = (".sql", ".ddl", ".hql", ".psql")
DECLARING = (".yml", ".yaml", ".md", ".csv", ".tsv", ".json", ".jsonl", ".ndjson")


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def nearest(by_folder: Mapping[str, Found], path: str) -> Found | None:
    """What is held for the path, or else for the closest folder above it."""
    while path not in by_folder:
        if (parent := os.path.dirname(path)) == path:
            return None
        path = parent
    return by_folder[path]


def file_name(path: str) -> str:
    return path.rpartition(os.sep)[2]


def short_path(path: str) -> str:
    """With its folder, since a name such as query.sql says little."""
    return "/".join(PurePath(path).parts[-2:])


def stem_of(path: str) -> str:
    return file_name(path).rpartition(".")[0].lower()
