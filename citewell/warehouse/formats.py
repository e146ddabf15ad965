"""Tells what a file holds."""

import re
from pathlib import Path
from typing import Literal

Format = Literal["duckdb", "sqlite", "parquet", "csv"]

_CSV_ENDING = re.compile(r"\.[ct]sv(\.gz|\.zst)?$", re.IGNORECASE)
_PARQUET_ENDING = re.compile(r"(\.(snappy|zstd|gz))?\.(parquet|pq)$", re.IGNORECASE)
_SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")


def format_by_name(path: Path) -> Format | None:
    if _PARQUET_ENDING.search(path.name):
        return "parquet"
    return "csv" if _CSV_ENDING.search(path.name) else None


def format_of(path: Path) -> Format | None:
    """By the first bytes. CSV has no signature, so its name decides."""
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        head = stream.read(16)
    if head == b"SQLite format 3\0" or (not head and path.suffix.lower() in _SQLITE_ENDINGS):
        return "sqlite"
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    if head[8:12] == b"DUCK" and b"\0" in head[12:]:
        return "duckdb"
    return format_by_name(path)


def table_name(path: Path) -> str:
    name = _PARQUET_ENDING.sub("", _CSV_ENDING.sub("", path.name))
    return path.stem if name == path.name else name
