"""The kinds of file that lineage is read from."""

import os
from collections.abc import Mapping
from pathlib import PurePath
from typing import TypeVar

from citewell.core.names import CATALOG_ENTRY, is_remote

Found = TypeVar("Found")

PROJECT_FILE = "dbt_project.yml"
SQL_ENDINGS = (".sql", ".ddl", ".hql", ".psql")
YAML_ENDINGS = (".yml", ".yaml")
JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
DECLARING = (*YAML_ENDINGS, ".md", ".csv", ".tsv", *JSON_ENDINGS)
_WORKBOOK_ENDINGS = (".xlsm", ".xlsx", ".xls", ".xlam", ".xltm", ".xltx")
_VBA_ENDINGS = (".bas", ".cls", ".frm", ".vba")


def is_workbook(path: str) -> bool:
    return path.lower().endswith(_WORKBOOK_ENDINGS)


def is_json(path: str) -> bool:
    """Such a file is a record of runs, not code."""
    return path.lower().removesuffix(".gz").endswith(JSON_ENDINGS)


def is_catalog_entry(path: str) -> bool:
    return is_remote(path) and path.endswith(CATALOG_ENTRY)


def macro_kind(path: str) -> str:
    """What people call a file that may hold VBA. Empty for any other."""
    return "workbook" if is_workbook(path) else "macro" if path.lower().endswith(_VBA_ENDINGS) else ""


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def within(folder: str, relative: str) -> str:
    """Tidied, but for the `//` of a web address."""
    path = os.path.normpath(os.path.join(folder, relative))
    return path.replace(":/", "://", 1) if is_remote(folder) else path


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
    if is_catalog_entry(path):
        return f"the catalog's entry for {PurePath(path).parent.name}"
    return "/".join(PurePath(path).parts[-2:])


def stem_of(path: str) -> str:
    return file_name(path).rpartition(".")[0].lower()
