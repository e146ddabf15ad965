"""Who may see a table's description, by Unity Catalog's rules."""

from typing import Any

from citewell.connectors.connector import Connector
from citewell.connectors.databricks.directory import Directory
from citewell.connectors.databricks.metastore import Grants, Metastore, Securable
from citewell.connectors.databricks.tables import Table
from citewell.connectors.errors import unless_refused
from citewell.core.grants import Access, Audience, Grantee

_NOBODY: Access = ((),)


class Readers:
    def __init__(self, metastore: Metastore, directory: Directory, connector: Connector[Any]) -> None:
        self._metastore = metastore
        self._directory = directory
        self._once = connector.once

    async def of_table(self, table: Table, by_browsing: bool = True) -> Access:
        """USE_CATALOG and USE_SCHEMA and SELECT. An owner at or above a level meets it, and BROWSE meets all."""
        levels: tuple[tuple[Securable, str, str], ...] = (
            ("catalog", table.catalog, "USE_CATALOG"),
            ("schema", f"{table.catalog}.{table.schema}", "USE_SCHEMA"),
            ("table", table.full_name, "SELECT"),
        )
        exempt, access = {table.owner}, list[tuple[Grantee, ...]]()
        for kind, name, privilege in levels:
            grants = await self._grants(kind, name)
            if kind != "table":
                exempt.add(await self._owner(kind, name))
            if kind == "catalog" and by_browsing:
                exempt |= _holders(grants, "BROWSE")
            named = [await self._directory.grantee(each) for each in sorted(exempt | _holders(grants, privilege))]
            access.append((*filter(None, named), *[Audience.UNKNOWN] * (grants is None)))
        return tuple(access)

    async def of_definition(self, view: Table) -> Access:
        """A view's SQL names the tables that it reads, so it is for those who may see them all."""
        if view.reads is None:
            return _NOBODY
        access = await self.of_table(view, by_browsing=False)
        for name in view.reads:
            table = await self._table(name)
            access += await self.of_table(table) if table else _NOBODY
        return access

    async def _table(self, name: str) -> Table | None:
        return await self._once(("table", name), lambda: unless_refused(self._metastore.table(name)))

    async def _grants(self, kind: Securable, name: str) -> Grants | None:
        return await self._once(("grants", name), lambda: unless_refused(self._metastore.grants(kind, name)))

    async def _owner(self, kind: Securable, name: str) -> str:
        return await self._once(("owner", name), lambda: unless_refused(self._metastore.owner(kind, name))) or ""


def _holders(grants: Grants | None, privilege: str) -> set[str]:
    return {principal for name in (privilege, "ALL_PRIVILEGES") for principal in (grants or {}).get(name, ())}
