"""Fixtures for the tests of Google Drive, which import them."""

import pytest

from tests.sources.fakes.drive import FakeDrive


@pytest.fixture(name="drive")
def connected_drive(company, monkeypatch):
    """With `api_url`, every call goes to the fake, the one for a token too."""
    with FakeDrive() as fake:
        monkeypatch.setenv("DRIVE_KEY", fake.key)
        company.connect("drive", **fake.settings())
        yield fake
