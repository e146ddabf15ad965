"""An upload goes by its path in the home, so in another home it is renamed."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from citewell.stores.engine import Connection
from citewell.stores.lineage_writer import note_lineage_change

_PLAIN = {
    "documents": ("origin", "native_id", "uri"),
    "edges": ("name",),
    "lineage_links": ("source", "target", "path"),
    "jobs": ("subject",),
    **dict.fromkeys(("roots", "files", "file_problems", "lineage_files", "dialects"), ("path",)),
}
_JSON = {"jobs": ("payload", "result"), "exchanges": ("body",)}
_JSON_STRING = re.compile(r'"(?:[^"\\]+|\\.)*+"')


def relocate_uploads(sqlite: Connection, old: str, old_uri: str, new: Path) -> None:
    """From the folder `old`, as its own system spells it, to `new`."""
    separator = re.escape("/" if old.startswith("/") else "\\")
    folder = re.compile(f"{re.escape(old_uri)}/|{re.escape(old)}{separator}([^/\\\\]+){separator}")

    def moved(text: str) -> str:
        return folder.sub(lambda match: f"{new / match[1]}{os.sep}" if match[1] else f"{new.as_uri()}/", text)

    def moved_string(match: re.Match[str]) -> str:
        text = json.loads(match[0])
        return json.dumps(moved(text)) if folder.search(text) else match[0]

    if _change(sqlite, _PLAIN, moved) + _change(sqlite, _JSON, lambda text: _JSON_STRING.sub(moved_string, text)):
        note_lineage_change(sqlite)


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
