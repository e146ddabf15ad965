"""Finds the connector for each [connectors.NAME] among the installed entry points."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pydantic import ValidationError

from citewell.connectors.connector import Connector
from citewell.connectors.credentials import CredentialSource, configured_credential
from citewell.connectors.http import Caller, Patience
from citewell.core.errors import UsageError, one_line
from citewell.core.filters import Filters
from citewell.settings import CONFIG_NAME, ConnectorSettings, ConnectorTable, first_problem

_ENTRY_POINTS = "citewell.connectors"


@dataclass(frozen=True)
class Connection:
    """A configured connector, which anyone's credentials can open."""

    name: str
    kind: type[Connector[Any]]
    settings: ConnectorSettings

    def passes(self, filters: Filters) -> bool:
        return not filters.collections or self.settings.collection in filters.collections

    @asynccontextmanager
    async def opened(
        self, patience: Patience, credential: CredentialSource | None = None
    ) -> AsyncIterator[Connector[Any]]:
        """With no `credential`, as the account that syncs."""
        source = credential or partial(configured_credential, self.name, self.settings)
        async with Caller(source, patience, self.settings.timeout_seconds, credential is not None) as caller:
            yield self.kind(self.name, self.settings, caller)


@cache
def installed() -> Mapping[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=_ENTRY_POINTS)}


def connector_type(name: str) -> type[Connector[Any]]:
    try:
        kind = installed()[name].load()
    except Exception as error:
        raise UsageError(f"The connector '{name}' cannot be loaded: {one_line(error)}. Install it again.") from error
    if not (isinstance(kind, type) and issubclass(kind, Connector)):
        raise UsageError(f"The entry point '{name}' is not a subclass of citewell.connectors.Connector.")
    return kind


def connection(name: str, table: ConnectorTable) -> Connection:
    if table.type not in installed():
        known = ", ".join(sorted(installed()))
        raise UsageError(f"{CONFIG_NAME}: connectors.{name}.type: there is no '{table.type}'. Use one of: {known}.")
    kind = connector_type(table.type)
    try:
        return Connection(name, kind, kind.settings_type.model_validate(table.model_dump()))
    except ValidationError as error:
        problem = first_problem(error, kind.settings_type, ("connectors", name))
        raise UsageError(f"{CONFIG_NAME}: {problem}") from error
