import asyncio
import os
from pathlib import Path

import pytest

from citewell.connectors.registry import installed
from tests.sources.fakes.notes import FakeNotes, NotesStage
from tests.sources.home import SyncedHome


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds of each wait before a retry, none of which is really waited."""
    asked = []

    async def note(seconds):
        asked.append(seconds)
        await asyncio.sleep(0)

    monkeypatch.setattr("citewell.connectors.http._sleep", note)
    return asked


@pytest.fixture
def company(home):
    return SyncedHome(home)


@pytest.fixture
def notes(company, tmp_path, monkeypatch):
    """The stage of a connector that another package has installed."""
    package = tmp_path / "site" / "citewell_notes-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: citewell-notes\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[citewell.connectors]\nnotes = tests.sources.fakes.notes:Notes\n")
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (package.parent, Path(__file__).parents[2]))))
    installed.cache_clear()
    with FakeNotes() as fake:
        monkeypatch.setenv("NOTES_TOKEN", fake.token)
        company.connect("notes", type="notes", url=fake.url, token_env="NOTES_TOKEN")
        yield NotesStage(fake)
    installed.cache_clear()
