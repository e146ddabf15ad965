"""The Databricks connector."""

from collections.abc import AsyncIterator, Sequence

from citewell.connectors.connector import Connector
from citewell.connectors.databricks.checks import checks_of
from citewell.connectors.databricks.directory import Directory
from citewell.connectors.databricks.listing import Listing
from citewell.connectors.databricks.metastore import Metastore
from citewell.connectors.databricks.pages import is_definition
from citewell.connectors.databricks.readers import Readers
from citewell.connectors.databricks.settings import EXAMPLE, DatabricksSettings
from citewell.connectors.databricks.site import WorkspaceSite
from citewell.connectors.http import Caller
from citewell.connectors.values import Check, Content, Entry, Item
from citewell.core.grants import Access, Account, Group


class Databricks(Connector[DatabricksSettings]):
    settings_type = DatabricksSettings
    title = "Databricks"
    example = EXAMPLE

    def __init__(self, name: str, settings: DatabricksSettings, caller: Caller) -> None:
        super().__init__(name, settings, caller)
        self.site = WorkspaceSite(settings.url, caller)
        self.metastore = Metastore(self.site, settings.catalogs)
        self._directory = Directory(self.site, self)
        self._readers = Readers(self.metastore, self._directory, self)
        self._listing = Listing(self.site, self.metastore)

    async def identity(self) -> Account:
        return await self._directory.me()

    def entries(self, cursor: str | None) -> AsyncIterator[Entry]:
        return self._listing.entries(cursor)

    async def readers(self, item: Item) -> Access:
        return await (self._readers.of_definition if is_definition(item) else self._readers.of_table)(item.data)

    async def members(self, group: Group) -> Sequence[Account] | None:
        return await self._directory.members(group)

    async def fetch(self, item: Item) -> Content:
        if item.content is None:
            raise self._listing.failures[item.id]
        return item.content

    async def checks(self) -> Sequence[Check]:
        return [check async for check in checks_of(self.site, self.settings, self.metastore, self._directory)]
