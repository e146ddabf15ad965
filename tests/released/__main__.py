"""Writes a home and its backup as this version does, for every later version to open.

    python -m tests.released /srv/example

Run it when a release changes the schema or the backup's format. The folder must be new, and its path is stored in
both files. Those that are here already are never written again.
"""

import sys
from pathlib import Path

from citewell import Citewell
from citewell.app.backup.archive import FORMAT
from citewell.app.backup.exporting import export_home
from citewell.stores.sqlite.schema import MIGRATIONS
from tests.support import backups

_HERE = Path(__file__).parent
_MOST_BYTES = 200_000


def _stocked(folder):
    (home := folder / "home").mkdir(parents=True)
    (home / "citewell.toml").write_text(backups.KEYWORDS_AND_VECTORS)
    backups.stock(home, folder)
    with Citewell(home) as citewell:
        citewell.ask("How many permits does a zebra need?")
    with backups.opened(home) as workspace, (folder / "backup").open("wb") as out:
        export_home(workspace, out, lambda *_: None)
    files = (path for path in sorted(home.rglob("*")) if path.is_file() and "lock" not in str(path.relative_to(home)))
    return {path.relative_to(home).as_posix(): path.read_bytes() for path in files}


def main(folder):
    target = _HERE / f"schema-{len(MIGRATIONS)}-format-{FORMAT}"
    if there := [path for path in (target, folder) if path.exists()]:
        sys.exit(f"{there[0]} is there already.")
    archives = {"home.tar.gz": _stocked(folder), "backup.tar.gz": backups.members_of(folder / "backup")}
    held = b"".join(content for members in archives.values() for content in members.values())
    if private := [path for path in (Path.home(), _HERE.parents[1]) if f"{path}/".encode() in held]:
        sys.exit(f"They would name {private[0]}. Choose a folder outside it.")
    packed = {name: backups.packed(members) for name, members in archives.items()}  # which leaves out their owner
    if sum(map(len, packed.values())) > _MOST_BYTES:
        sys.exit(f"They would take more than {_MOST_BYTES:,} bytes.")
    target.mkdir()
    for name, content in packed.items():
        (target / name).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else sys.exit(__doc__)
