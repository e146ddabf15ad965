"""Whatever is done to a Drive, following its feeds must come to what a whole listing finds."""

import asyncio
import random

import pytest

from citewell.connectors import Cursor, Item, Unlisted
from citewell.connectors.drive import GoogleDrive
from citewell.connectors.drive.settings import DriveSettings
from citewell.connectors.http import FOR_SYNC
from citewell.connectors.registry import Connection
from tests.sources.fakes.drive_fixtures import connected_drive  # noqa: F401
from tests.sources.fakes.drive_store import MY_DRIVE


def listed(connection, cursor=None):
    async def entries():
        async with connection.opened(FOR_SYNC) as connector:
            return [entry async for entry in connector.entries(cursor)]

    *named, last = asyncio.run(entries())
    assert isinstance(last, Cursor) and not any(isinstance(entry, Unlisted) for entry in named)
    return {entry.id: entry for entry in named}, last.value


def act(drive, dice, fixed):
    folders = [key for key, file in drive.files.items() if file.mime_type.endswith("folder")]
    parent, key = dice.choice(folders), dice.choice(list(drive.files))
    action = dice.choice(["doc", "doc", "folder", "shortcut", "move", "move", "share", "rename", "bin", "delete"])
    if action == "doc":
        drive.add_doc("Doc", "Text.", parent)
    elif action == "folder":
        drive.add_folder("Folder", parent)
    elif action == "shortcut" and drive.files[key].parent and "shortcutDetails" not in drive.files[key].extra:
        drive.add_shortcut(key, parent)
    elif action == "share" and key != MY_DRIVE:
        drive.share(key, [f"u{dice.random()}@acme.example"])
    elif key in fixed:
        return
    elif action == "move" and drive.files[key] not in drive.chain(parent):
        drive.change(key, parent=parent)
    elif action == "rename":
        drive.change(key, name=str(dice.random()))
    elif action == "bin":
        drive.change(key, is_trashed=not drive.files[key].is_trashed)
    elif action == "delete":
        drive.delete(key)


@pytest.mark.parametrize("seed", [0, 7, 35])
def test_the_feeds_come_to_what_a_whole_listing_finds(drive, monkeypatch, seed):
    monkeypatch.setenv("DRIVE_KEY", drive.user_key)
    dice, drive.page_size, drive.specs = random.Random(seed), 100, ()
    first, second = drive.add_drive("First"), drive.add_drive("Second")
    folders = [drive.add_folder("Own"), drive.add_folder("Shared", second)]
    scope = [{}, {"folders": folders}, {"drives": [first], "folders": folders[:1]}][seed % 3]
    connection = Connection("drive", GoogleDrive, DriveSettings(**drive.settings(subject=None, **scope)))
    stored, cursor, grants = {}, None, {}
    for _ in range(12):
        for _ in range(12):
            act(drive, dice, {MY_DRIVE, first, second, *folders})
        (named, cursor), (whole, _) = listed(connection, cursor), listed(connection)
        assert named.keys() == whole.keys()
        now = {key: entry if isinstance(entry, Item) else stored[key] for key, entry in named.items()}
        for key, item in now.items():
            assert item.version == whole[key].version
            assert key not in stored or grants[key] == drive.grants_of(key) or item.place != stored[key].place
        stored, grants = now, {key: drive.grants_of(key) for key in now}
    assert stored
