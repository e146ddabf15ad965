"""The kinds of file that lineage is read from."""

import os
from collections.abc import Mapping
from pathlib import PurePath
from typing import TypeVar

Found = TypeVar("Found")

PROJECT_FILE = "dbt_project.yml"
SQL_ENDINGS = (".sql", ".ddl", ".hql", ".psql")
DECLARING = (".yml", ".yaml", ".md", ".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_WORKBOOK_ENDINGS = (".xlsm", ".xlsx", ".xls", ".xlam", ".xltm", ".xltx")
_VBA_ENDINGS = (".bas", ".cls", ".frm", ".vba")


def is_workbook(path: str) -> bool:
    return path.lower().endswith(_WORKBOOK_ENDINGS)


def macro_kind(path: str) -> str:
    """What people call a file that may hold VBA. Empty for any other."""
    return "workbook" if is_workbook(path) else "macro" if path.lower().endswith(_VBA_ENDINGS) else ""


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
