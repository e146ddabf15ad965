"""Parquet and CSV files, as views in a DuckDB database that lives in memory and may open nothing else."""

import glob
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import chdir, closing, contextmanager
from pathlib import Path

import duckdb

from citewell.warehouse.engines.duckdb import Connection, explained, problem, run, settings, tables
from citewell.warehouse.folder import DataFile, Folder, scan
from citewell.warehouse.formats import table_name
from citewell.warehouse.values import QueryError, Request, Rows, Schema

_PARTITION = re.compile(r".+=.*|[\d_-]+")
_LISTS_TABLES = re.compile(r"\b(show|information_schema|duckdb_\w+|pg_\w+|sqlite_\w+)\b", re.IGNORECASE)
_FILES_COMPARED = 8


def query(request: Request) -> Rows:
    with _connected(request) as (connection, folder):
        views = _Views(connection, "" if _LISTS_TABLES.search(request.sql) else request.sql)
        views.add_all(folder)
        try:
            return run(connection, request)
        except duckdb.CatalogException as error:
            if "Table with name" not in str(error):
                raise
            entries = dict.fromkeys(file.path.relative_to(folder.root).parts[0] for file in folder.files)
            reason = " ".join(views.problems) or f"Tables are named after these: {', '.join(entries)}."
            raise QueryError(f"{str(error).splitlines()[0]} {reason}") from error


def schema(request: Request) -> Schema:
    with _connected(request) as (connection, folder):
        views = _Views(connection, "")
        views.add_all(folder)
        return Schema(tables(connection), (*folder.left_out, *views.problems))


@contextmanager
def _connected(request: Request) -> Iterator[tuple[Connection, Folder]]:
    folder = scan(Path(request.address))
    paths = [str(file.path) for file in folder.files]
    # Naming each file, not the folder, keeps out whatever else lies there. DuckDB checks a pattern, then each match.
    allowed = {*paths, *map(glob.escape, paths), *map(folder.permitted, request.files)}
    with chdir(folder.root), explained(request), closing(duckdb.connect(config=settings(request))) as connection:
        connection.execute(f"SET allowed_paths = {_list(sorted(allowed))}")
        connection.execute("SET enable_external_access = false; SET lock_configuration = true")
        yield connection, folder


class _Views:
    """Making a view opens its files, so only the views that a statement mentions are made."""

    def __init__(self, connection: Connection, statement: str) -> None:
        self._connection = connection
        self._statement = statement.replace('""', '"').casefold()
        self.problems: list[str] = []

    def add_all(self, folder: Folder) -> None:
        partitioned = [file for file in folder.files if "=" in _first_folder(file, folder.root)]
        if partitioned:
            self._add("main", folder.root.name, partitioned)
        self._add_entries(folder.root, "", [f for f in folder.files if "=" not in _first_folder(f, folder.root)])

    def _add_entries(self, parent: Path, schema: str, files: Sequence[DataFile]) -> None:
        entries: dict[Path, list[DataFile]] = defaultdict(list)
        for file in files:
            entries[parent / file.path.relative_to(parent).parts[0]].append(file)
        names = {entry: entry.name if entry.is_dir() else table_name(entry) for entry in entries}
        uses = Counter(name.casefold() for name in names.values())
        for entry, inside in entries.items():
            name = names[entry] if uses[names[entry].casefold()] == 1 else entry.name.replace(".", "_")
            if not self._is_mentioned(name):
                continue
            if entry.is_dir() and not self._is_one_table(entry, inside):
                self._add_entries(entry, f"{schema}_{name}" if schema else name, inside)
            else:
                self._add(schema or "main", name, inside)

    def _is_mentioned(self, name: str) -> bool:
        return not self._statement or name.casefold() in self._statement

    def _is_one_table(self, folder: Path, files: Sequence[DataFile]) -> bool:
        """Whether the files are parts of one table, perhaps with columns added over time."""
        subfolders = {_first_folder(file, folder) for file in files} - {""}
        if len({file.format for file in files}) > 1 or not all(map(_PARTITION.fullmatch, subfolders)):
            return False
        sample = {*files[:: 1 + len(files) // _FILES_COMPARED], files[-1]}
        try:
            columns = sorted(map(self._columns, sample), key=len)
        except duckdb.Error:
            return True  # making the view then says which file is at fault
        return all(columns[0] <= others for others in columns)

    def _columns(self, file: DataFile) -> set[str]:
        return {row[0].casefold() for row in self._connection.execute(f"DESCRIBE FROM {_reader([file])}").fetchall()}

    def _add(self, schema: str, name: str, files: Sequence[DataFile]) -> None:
        if not self._is_mentioned(name):
            return
        try:
            self._connection.execute(f"CREATE SCHEMA IF NOT EXISTS {_quoted(schema)}")
            self._connection.execute(f"CREATE VIEW {_quoted(schema)}.{_quoted(name)} AS FROM {_reader(files)}")
        except (duckdb.InterruptException, duckdb.OutOfMemoryException):
            raise
        except duckdb.Error as error:
            self.problems.append(f"{name} cannot be read: {problem(error)}")


def _first_folder(file: DataFile, parent: Path) -> str:
    first, *rest = file.path.relative_to(parent).parts
    return first if rest else ""


def _reader(files: Sequence[DataFile]) -> str:
    paths = _list([glob.escape(str(file.path)) for file in files])
    return f"read_{files[0].format}({paths}, union_by_name = {len(files) > 1})"


def _list(texts: Sequence[str]) -> str:
    return "[" + ", ".join("'" + text.replace("'", "''") + "'" for text in texts) + "]"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
