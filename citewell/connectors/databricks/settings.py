"""The keys of a Databricks connector."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from citewell.settings import ConnectorSettings, ServiceUrl

EXAMPLE = """\
[connectors.databricks]
type = "databricks"
url = "https://acme.cloud.databricks.com"
token_env = "DATABRICKS_TOKEN"  # a personal access token; with client_id, the OAuth secret
# catalogs = ["main"]  # default: all of your own that the account can see
# warehouse_id = "1234567890abcdef"  # offers run_readonly_sql, on this SQL warehouse
# client_id = "00000000-0000-0000-0000-000000000000"  # to sync as this service principal
"""


def _workspace(url: str) -> str:
    if urlsplit(url).path:
        raise ValueError("must be the workspace's address with no path, such as https://acme.cloud.databricks.com")
    return url


def _catalog(name: str) -> str:
    if not re.fullmatch(r"[^\s./]+", name):
        raise ValueError("must be the name of a catalog alone, such as main")
    return name.lower()


def _warehouse(key: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]+", key):
        raise ValueError("must be the warehouse's id, which is the last part of its HTTP path")
    return key


def _client(key: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9-]+", key):
        raise ValueError("must be the service principal's application id")
    return key


class DatabricksSettings(ConnectorSettings):
    url: Annotated[ServiceUrl, AfterValidator(_workspace)]
    catalogs: list[Annotated[str, AfterValidator(_catalog)]] = Field(default=[])
    warehouse_id: Annotated[str, AfterValidator(_warehouse)] | None = None
    client_id: Annotated[str, AfterValidator(_client)] | None = None

    @property
    def basic_user(self) -> str:
        return self.client_id or ""

    @property
    def is_personal(self) -> bool:
        return self.client_id is None
