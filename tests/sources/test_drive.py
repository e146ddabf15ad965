import pytest

from tests.sources.contract import ConnectorContract
from tests.sources.fakes.drive import DriveStage
from tests.sources.fakes.drive_fixtures import connected_drive  # noqa: F401


class TestDrive(ConnectorContract):
    @pytest.fixture
    def stage(self, drive):
        return DriveStage(drive)
