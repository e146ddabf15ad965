"""What `citewell doctor` says of a workspace."""

from collections.abc import AsyncIterator

from citewell.connectors.databricks.directory import Directory
from citewell.connectors.databricks.metastore import Metastore
from citewell.connectors.databricks.settings import DatabricksSettings
from citewell.connectors.databricks.tables import Table, text
from citewell.connectors.errors import unless_refused
from citewell.connectors.paths import path
from citewell.connectors.site import Site
from citewell.connectors.values import Check
from citewell.core.counts import counted

_TO_SEE = "Grant the account USE CATALOG, USE SCHEMA and SELECT, or BROWSE"


async def checks_of(
    site: Site, settings: DatabricksSettings, metastore: Metastore, directory: Directory
) -> AsyncIterator[Check]:
    catalogs = await metastore.catalogs()
    sample: Table | None = None
    if not catalogs:
        yield Check("The account sees no catalog but the built-in ones.", f"{_TO_SEE} on those to be indexed.")
    me = (await directory.me()).name
    for catalog in catalogs:
        if (schemas := await unless_refused(metastore.schemas(catalog))) is None:
            yield Check(f"The catalog {catalog} is missing or hidden.", f"Correct catalogs. Or: {_TO_SEE} on it.")
            continue
        yield await _of_catalog(metastore, catalog, len(schemas), me)
        for schema in schemas[:10]:
            sample = sample or await unless_refused(_first_table(metastore, catalog, schema))
    if sample and not await unless_refused(metastore.neighbours(sample.full_name)):
        fix = "Grant the account BROWSE on the catalog, and check that the workspace records lineage."
        yield Check(f"The lineage of {sample.full_name} cannot be read.", fix, is_warning=True)
    if not await directory.is_admin():
        yield Check(
            "The account is no workspace admin, so it may not be told the members of groups.",
            "Make it one, or give the groups' members in [identities].",
            is_warning=True,
        )
    if settings.warehouse_id:
        yield await _of_warehouse(site, settings.warehouse_id)


async def _of_catalog(metastore: Metastore, catalog: str, schemas: int, me: str) -> Check:
    seen = f"The catalog {catalog} shows {counted(schemas, 'schema')}"
    fix = "Grant the account MANAGE on it, so that it is told everyone's grants."
    if (grants := await unless_refused(metastore.grants("catalog", catalog))) is None:
        return Check(f"{seen}, but not its grants.", f"{fix} Or set readers_if_unknown.", is_warning=True)
    is_alone = set().union(*grants.values()) <= {me} and me not in grants.get("MANAGE", ())
    if is_alone and await unless_refused(metastore.owner("catalog", catalog)) != me:
        return Check(f"{seen}, and no grant to anyone else.", fix, is_warning=True)
    return Check(f"{seen} and its grants.")


async def _first_table(metastore: Metastore, catalog: str, schema: str) -> Table | None:
    return await anext(metastore.tables(catalog, schema), None)


async def _of_warehouse(site: Site, key: str) -> Check:
    """Runs no query, which would start the warehouse."""
    if (found := await unless_refused(site.get(path("/api/2.0/sql/warehouses/{}", key)))) is None:
        fix = "Correct warehouse_id, or give the account CAN USE on it."
        return Check(f"The SQL warehouse {key} is missing or hidden.", fix)
    return Check(f"The SQL warehouse {text(found, 'name') or key} is {text(found, 'state').lower() or 'there'}.")
