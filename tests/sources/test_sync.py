import pytest

from tests.sources.contract import ConnectorContract


class TestAnInstalledConnector(ConnectorContract):
    @pytest.fixture
    def stage(self, notes):
        return notes
