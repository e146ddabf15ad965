"""An upload goes by its path in the home, so in another home it is renamed."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from citewell.stores.engine import Connection, Database
from citewell.stores.lineage_writer import note_lineage_change

_PLAIN = {
    "documents": ("origin", "native_id", "uri"),
    "edges": ("name",),
    "lineage_links": ("source", "target", "path"),
    "jobs": ("subject", "error"),
    **dict.fromkeys(("roots", "files", "file_problems", "lineage_files", "dialects"), ("path",)),
}
_JSON = {"jobs": ("payload", "result"), "exchanges": ("body",), "traces": ("body",)}
_NOT_WITHIN_A_PATH = r"(?<![\w/\\.~-])"  # /data/uploads is not the end of /mnt/data/uploads
_JSON_STRING = re.compile(r'"(?:[^"\\]+|\\.)*+"')


def relocate_uploads(sqlite: Connection, old: str, old_uri: str, new: Path) -> None:
    """From the folder `old`, as its own system spells it, to `new`."""
    if old == str(new):
        return
    separator = re.escape("/" if old.startswith("/") else "\\")
    path = rf"{_NOT_WITHIN_A_PATH}{re.escape(old)}{separator}([^/\\]+){separator}"
    folder = re.compile(f"{re.escape(old_uri)}/|{path}")

    def moved(text: str) -> str:
        return folder.sub(lambda match: f"{new / match[1]}{os.sep}" if match[1] else f"{new.as_uri()}/", text)

    def moved_string(match: re.Match[str]) -> str:
        text = json.loads(match[0])
        return json.dumps(moved(text)) if folder.search(text) else match[0]

    if _change(sqlite, _PLAIN, moved) + _change(sqlite, _JSON, lambda text: _JSON_STRING.sub(moved_string, text)):
        note_lineage_change(sqlite)
    _drop_checkpoints_with(sqlite, old, old_uri)


def forget_uploads_home(database: Database) -> None:
    """Of an empty store, which an import that was killed may have tied to the home that it ran in."""
    with database.write(area=None) as connection:
        connection.execute("DELETE FROM meta WHERE key = 'uploads_home'")


def _drop_checkpoints_with(connection: Connection, path: str, uri: str) -> None:
    """An unfinished question would go on to cite the old path. With no checkpoint, it starts again."""
    has_it = "WHERE instr(value, CAST(? AS BLOB)) > 0 OR instr(value, CAST(? AS BLOB)) > 0"
    tables = ("checkpoints", "checkpoint_writes")
    found = [row[0] for t in tables for row in connection.execute(f"SELECT exchange FROM {t} {has_it}", (path, uri))]
    for table in tables:
        connection.execute(f"DELETE FROM {table} WHERE exchange IN ?", (found,))


def _change(connection: Connection, columns: dict[str, tuple[str, ...]], change: Callable[[str], str]) -> int:
    count = 0
    for table, names in columns.items():
        for name in names:
            rows = connection.execute(f"SELECT DISTINCT {name} FROM {table} WHERE instr({name}, 'uploads') > 0")
            changed = [(old, new) for (old,) in rows if (new := change(old)) != old]
            connection.execute("CREATE TEMP TABLE moves (old TEXT PRIMARY KEY, new TEXT)")
            connection.executemany("INSERT INTO moves VALUES (?, ?)", changed)
            connection.execute(f"UPDATE {table} SET {name} = moves.new FROM moves WHERE {name} = moves.old")
            connection.execute("DROP TABLE moves")
            count += len(changed)
    return count
