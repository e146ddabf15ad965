import pytest

from tests.support.postgres import with_pgvector


@pytest.fixture(scope="session")
def postgres():
    """Shared, so a test that stops a server starts its own."""
    with with_pgvector() as server:
        yield server
