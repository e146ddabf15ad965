"""The workspace that the Databricks tests share."""

import pytest

from tests.sources.contract import PEOPLE
from tests.sources.fakes.databricks import FakeDatabricks


@pytest.fixture(name="fake")
def connected_workspace(company, monkeypatch):
    with FakeDatabricks() as fake:
        fake.own_tokens = {person: fake.add_user(person) for person in PEOPLE}
        monkeypatch.setenv("DATABRICKS_TOKEN", fake.token)
        company.connect("databricks", type="databricks", url=fake.url, token_env="DATABRICKS_TOKEN")
        yield fake
