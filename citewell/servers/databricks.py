"""The `databricks` server."""

import asyncio
from collections.abc import Mapping
from typing import Annotated, Literal

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from citewell.connectors.databricks import Databricks
from citewell.connectors.databricks.finding import Finder
from citewell.connectors.databricks.metastore import Direction
from citewell.connectors.databricks.settings import DatabricksSettings
from citewell.connectors.databricks.statements import SqlWarehouse
from citewell.connectors.databricks.tracing import lineage_of
from citewell.connectors.live import Live
from citewell.core.errors import UsageError
from citewell.core.evidence import SearchResult
from citewell.core.report import Point, Report
from citewell.servers.base import LIVE, explained_to_caller, new_live_server
from citewell.servers.live_sql import MAX_RESULT_CHARACTERS, QueryResult, query_result
from citewell.warehouse.citing import query_hit

TableName = Annotated[
    str, Field(min_length=1, description="An exact table name: catalog.schema.table, or the end of that.")
]
_DIRECTIONS: tuple[Direction, ...] = ("upstream", "downstream")


def databricks_server(live: Live) -> MCPServer:
    server = new_live_server("databricks", "Reads Databricks Unity Catalog as it is now, as the asking user.", live)

    @server.tool(
        annotations=LIVE,
        description=(
            "Search Databricks Unity Catalog for tables and views by their names, comments, columns and owners. "
            "Use it to learn which table holds some data, what a table or column means, or who owns it."
        ),
    )
    async def search_catalog(
        query: Annotated[str, Field(description="What to look for, in plain words. Keep identifiers as they are.")],
        limit: Annotated[int, Field(ge=1, le=20, description="How many tables to return.")] = 5,
    ) -> SearchResult:
        with explained_to_caller():
            return await live.search(Databricks, query, lambda each: Finder(each).search(query, limit))

    @server.tool(
        annotations=LIVE,
        description=(
            "Describe one Databricks table or view: its comment, owner, columns with their types and comments, and "
            "a view's SQL. Use it before writing a query. It returns no rows."
        ),
    )
    async def get_table_details(table: TableName) -> SearchResult:
        with explained_to_caller():
            return await live.search(Databricks, None, lambda each: Finder(each).details(table))

    @server.tool(
        annotations=LIVE,
        description=(
            "List the tables that feed a Databricks table and those that depend on it, with their owners, as Unity "
            "Catalog has recorded from past runs. Do not use it for why something changed."
        ),
    )
    async def get_table_lineage(
        table: TableName,
        direction: Literal["upstream", "downstream", "both"] = "both",
        depth: Annotated[int, Field(ge=1, le=10, description="The most hops to follow.")] = 3,
    ) -> Report:
        ways = [way for way in _DIRECTIONS if direction in ("both", way)]
        with explained_to_caller():
            found = await live.search(Databricks, None, lambda each: lineage_of(Finder(each), table, ways, depth))
        # What is synced is told by the lineage graph, together with dbt's and SQL's, and need not be told twice.
        unsynced = {each.name for each in live.of(Databricks) if not each.settings.sync}
        points = (
            Point(
                aspect="inputs" if hit.locator.startswith("upstream") else "impact", evidence_id=hit.id, quote=hit.text
            )
            for hit in found.hits
            if hit.source in unsynced
        )
        return Report(**dict(found), points=tuple(points))

    warehouses = {
        each.name: SqlWarehouse(each.name, each.settings)
        for each in live.of(Databricks)
        if isinstance(each.settings, DatabricksSettings) and each.settings.warehouse_id
    }
    if warehouses:
        _add_sql_tool(server, live, warehouses)
    return server


def _add_sql_tool(server: MCPServer, live: Live, warehouses: Mapping[str, SqlWarehouse]) -> None:
    names = ", ".join(warehouses)

    @server.tool(
        annotations=LIVE,
        description=(
            "Run one read-only SQL query on Databricks to get current figures from Unity Catalog tables. Rows are "
            f"capped, so aggregate in the query. Do not use it for questions in plain words. Databases: {names}."
        ),
    )
    async def run_readonly_sql(
        sql: Annotated[str, Field(description="One SELECT in Databricks SQL, with tables as catalog.schema.table.")],
        database: Annotated[str, Field(description="The database's name. Optional if there is only one.")] = "",
    ) -> QueryResult:
        with explained_to_caller():
            if len(fitting := [each for name, each in warehouses.items() if database in ("", name)]) != 1:
                raise UsageError(f"Name one of these databases: {names}.")
            await asyncio.to_thread((warehouse := fitting[0]).check, sql)
            async with live.opened(Databricks, warehouse.name) as connector:
                rows = await warehouse.query(connector.caller, sql, MAX_RESULT_CHARACTERS)
            hit = query_hit(warehouse, sql, rows).model_copy(update={"source": warehouse.name, "live": True})
            return query_result(hit, rows)
