import pytest

from tests.gateway.identity_provider import IdentityProvider


@pytest.fixture(scope="module")
def provider():
    with IdentityProvider() as running:
        yield running
