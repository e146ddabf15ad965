"""The homes and backups that released versions wrote. `python -m tests.released` adds this version's."""

from pathlib import Path

from tests.support.backups import members_of

RELEASES = sorted((Path(__file__).parents[1] / "released").glob("schema-*"))


def unpack_home(release, home):
    for name, content in members_of(release / "home.tar.gz").items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(content)
    return home
