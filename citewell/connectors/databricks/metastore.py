"""The calls to Unity Catalog."""

from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from citewell.connectors.databricks.tables import Table, records, table_of, text
from citewell.connectors.paging import by_token
from citewell.connectors.paths import path
from citewell.connectors.site import Site

Direction = Literal["upstream", "downstream"]
Securable = Literal["catalog", "schema", "table"]
Grants = Mapping[str, set[str]]  # the principals who hold each privilege

_API = "/api/2.1/unity-catalog"
_BUILT_IN_CATALOGS = ("system", "samples", "hive_metastore", "__databricks_internal")
_BUILT_IN_SCHEMA = "information_schema"
_USERS_OF_A_TABLE = {
    "notebookInfos": "notebook",
    "jobInfos": "job",
    "pipelineInfos": "pipeline",
    "queryInfos": "saved query",
    "dashboardInfos": "dashboard",
    "dashboardV3Infos": "dashboard",
}


@dataclass(frozen=True)
class Neighbours:
    """One hop, in one direction."""

    tables: tuple[str, ...]
    users: tuple[str, ...]  # the kinds of other thing there, such as notebook


class Metastore:
    def __init__(self, site: Site, chosen: Sequence[str]) -> None:
        self._site = site
        self._chosen = chosen

    def covers(self, name: str) -> bool:
        """Whether a catalog, or a table by its full name, is within the settings."""
        catalog, *rest = name.lower().split(".")
        is_chosen = catalog in self._chosen if self._chosen else catalog not in _BUILT_IN_CATALOGS
        return is_chosen and rest[:1] != [_BUILT_IN_SCHEMA]

    async def catalogs(self) -> list[str]:
        return list(dict.fromkeys(self._chosen)) or list(filter(self.covers, await self._names("catalogs")))

    async def schemas(self, catalog: str) -> list[str]:
        names = await self._names("schemas", catalog_name=catalog)
        if not names:  # a hidden catalog must not pass for an empty one
            await self.owner("catalog", catalog)
        return [name for name in names if name != _BUILT_IN_SCHEMA]

    async def tables(self, catalog: str, schema: str) -> AsyncIterator[Table]:
        async for row in self._list("tables", catalog_name=catalog, schema_name=schema, omit_properties=True):
            yield table_of(self._site, row)

    async def table(self, full_name: str) -> Table:
        return table_of(self._site, await self._one("table", full_name))

    async def owner(self, kind: Securable, name: str) -> str:
        return text(await self._one(kind, name), "owner")

    async def grants(self, kind: Securable, name: str) -> Grants:
        """Inherited ones too."""
        target, held = _API + path("/effective-permissions/{}/{}", kind, name), defaultdict(set)
        async for row in self._pages(target, "privilege_assignments", {}):
            for privilege in records(row, "privileges"):
                held[text(privilege, "privilege").replace(" ", "_")].add(text(row, "principal"))
        return dict(held)

    async def neighbours(self, full_name: str) -> Mapping[Direction, Neighbours]:
        target = "/api/2.0/lineage-tracking/table-lineage"
        reply = await self._site.get(target, table_name=full_name, include_entity_lineage=True)
        if not isinstance(reply, dict):
            raise self._site.unexpected("lineage")
        return {
            "upstream": _neighbours(records(reply, "upstreams")),
            "downstream": _neighbours(records(reply, "downstreams")),
        }

    async def _one(self, kind: Securable, name: str) -> Any:
        return await self._site.get(_API + path("/{}/{}", f"{kind}s", name), include_browse=True)

    async def _names(self, kind: str, **params: str) -> list[str]:
        names = [text(row, "name") async for row in self._list(kind, **params)]
        if not all(names):
            raise self._site.unexpected(f"the names of its {kind}")
        return sorted(set(names))

    def _list(self, kind: str, **params: Any) -> AsyncIterator[Any]:
        return self._pages(f"{_API}/{kind}", kind, {**params, "include_browse": True})

    def _pages(self, target: str, key: str, params: Mapping[str, Any]) -> AsyncIterator[Any]:
        # With 0 the service chooses the size of a page; with none, it tries to send everything at once.
        asked = {**params, "max_results": 0}
        return by_token(
            self._site, target, asked, key, sent_as="page_token", found_at="next_page_token", may_be_absent=True
        )


def _neighbours(rows: Sequence[dict[str, Any]]) -> Neighbours:
    names = [[text(row.get("tableInfo"), key) for key in ("catalog_name", "schema_name", "name")] for row in rows]
    users = {kind for row in rows for key, kind in _USERS_OF_A_TABLE.items() if row.get(key)}
    return Neighbours(tuple(sorted({".".join(parts).lower() for parts in names if all(parts)})), tuple(sorted(users)))
