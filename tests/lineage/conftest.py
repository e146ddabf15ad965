import pytest


@pytest.fixture
def load(citewell, write):
    return lambda files, **options: citewell.ingest(write(files), wait=False, **options)
