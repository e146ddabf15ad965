"""Finds the data files of a folder: the only files that a query of it may open."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from citewell.warehouse.formats import Format, format_by_name, format_of
from citewell.warehouse.values import QueryError, RefusedError


@dataclass(frozen=True)
class DataFile:
    path: Path
    format: Format


@dataclass(frozen=True)
class Folder:
    root: Path
    files: tuple[DataFile, ...]
    left_out: tuple[str, ...] = ()

    def permitted(self, pattern: str) -> str:
        """The absolute form of a path or pattern that matches data files and nothing else."""
        absolute = os.path.normpath(self.root / pattern)
        is_inside = ".." not in Path(pattern).parts and Path(absolute).is_relative_to(self.root)
        # Matched only once it is known to be inside, so that a refusal tells nothing about other files.
        matches = glob.glob(pattern, root_dir=self.root, recursive=True) if is_inside else []  # noqa: PTH207
        found = {path for match in matches if not (path := self.root / match).is_dir() or path.is_symlink()}
        if not found or not found <= {file.path for file in self.files}:
            raise RefusedError.because("the query names a path that is not a Parquet or CSV file of this database")
        return absolute


def scan(path: Path) -> Folder:
    if not path.is_dir():
        return Folder(path.parent, (DataFile(path, format_of(path) or "csv"),))
    try:
        found = list(_walk(path, path))
    except OSError as error:
        raise QueryError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.") from error
    files = tuple(item for item in found if isinstance(item, DataFile))
    if not files:
        raise QueryError(f"{path} holds no Parquet or CSV files; links are not followed. Check the path.")
    return Folder(path, files, tuple(item for item in found if isinstance(item, str)))


def _walk(folder: Path, root: Path) -> Iterator[DataFile | str]:
    # Such a folder also holds the files of deleted and replaced rows.
    if (folder / "_delta_log").is_dir() or any(folder.glob("metadata/*.metadata.json")):
        if folder == root:
            raise QueryError(f"{root} is a Delta or Iceberg table, which cannot be read. Export it as Parquet.")
        yield f"{folder.relative_to(root)} is left out: Delta and Iceberg tables are not supported."
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_")):
            continue
        if path.is_symlink():
            yield f"{path.relative_to(root)} is left out: links are not followed."
        elif path.is_dir():
            yield from _walk(path, root)
        elif path.is_file() and (found := format_by_name(path) or _parquet_by_content(path)):
            yield DataFile(path, found)


def _parquet_by_content(path: Path) -> Format | None:
    return "parquet" if os.access(path, os.R_OK) and format_of(path) == "parquet" else None
