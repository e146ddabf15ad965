"""A table as documents. Its own names no other table, as its readers may not be theirs."""

from collections.abc import Sequence
from dataclasses import replace

from citewell.connectors.databricks.directory import is_service_principal
from citewell.connectors.databricks.tables import Column, Table
from citewell.connectors.values import Content, Item
from citewell.core.document import sha256
from citewell.core.names import CATALOG_ENTRY, is_identifier, uri_of
from citewell.ingest.formats.composer import Composer, as_plain_text
from citewell.ingest.formats.values import Place
from citewell.lineage.declarations import CatalogEntry
from citewell.lineage.declared.catalog_entries import declaration_of

CATALOG = "Unity Catalog"

_KINDS = {
    "MANAGED": "a managed table",
    "EXTERNAL": "an external table",
    "FOREIGN": "a foreign table",
    "STREAMING_TABLE": "a streaming table",
    "VIEW": "a view",
    "MATERIALIZED_VIEW": "a materialized view",
    "METRIC_VIEW": "a metric view",
}
_OF_DEFINITION = "/definition"


def page_of(url: str, table: Table) -> str:
    return uri_of(_entry_path(url, table))


def table_item(url: str, table: Table, parents: Sequence[str] | None = None) -> Item:
    entry = CatalogEntry(
        catalog=CATALOG,
        name=table.full_name,
        owner=_owner(table),
        description=table.comment,
        columns={column.name: column.comment for column in table.columns},
        parents=None if parents is None else tuple(parents),
    )
    content = Content(
        url=page_of(url, table),
        title=table.full_name,
        body=_described(table).finish(),
        key=table.full_name,
        updated=table.updated,
        projects=(table.catalog,),
        aliases=tuple(filter(is_identifier, (table.name, f"{table.schema}.{table.name}", table.full_name))),
        path=_entry_path(url, table),
        declaration=declaration_of(entry),
    )
    return replace(bare_item(table), version=sha256(table.digest + content.declaration + url), content=content)


def bare_item(table: Table) -> Item:
    """With no version, so that it is fetched whatever is stored."""
    return Item(table.id, "", table.full_name, table.catalog.lower(), table.full_name, table)


def definition_id(view: Table) -> str:
    return view.id + _OF_DEFINITION


def is_definition(item: Item) -> bool:
    return item.id.endswith(_OF_DEFINITION)


def definition_item(url: str, view: Table) -> Item:
    composer, title = Composer(), f"Definition of {view.full_name}"
    language = "yaml" if view.kind == "METRIC_VIEW" else "sql"
    composer.code(view.definition, language, lambda first, last: Place(f"definition, lines {first}-{last}"))
    content = Content(page_of(url, view), title, composer.finish(), updated=view.updated, projects=(view.catalog,))
    version = sha256(repr((view.digest, view.reads, url)))
    return replace(bare_item(view), id=definition_id(view), version=version, label=title, content=content)


def _entry_path(url: str, table: Table) -> str:
    return f"{url}/explore/data/{table.catalog}/{table.schema}/{table.name}{CATALOG_ENTRY}"


def _owner(table: Table) -> str:
    return f"the service principal {table.owner}" if is_service_principal(table.owner) else table.owner


def _described(table: Table) -> Composer:
    composer, name = Composer(), table.full_name
    facts = [f"{name} is {_KINDS.get(table.kind, 'a table')} in {CATALOG}."]
    facts += [f"The owner of {name} in {CATALOG} is {_owner(table)}."] * bool(table.owner)
    facts += ["It has a row filter, so users may see different rows."] * table.has_row_filter
    overview = "\n\n".join(filter(None, (table.comment, " ".join(facts))))
    composer.prose(as_plain_text(overview), Place("overview"))
    if columns := table.columns:
        composer.heading("Columns", 2)
        composer.table(
            ("Column", "Type", "Comment"),
            [(column.name, _typed(column), column.comment) for column in columns],
            lambda first, last: Place(f"columns {first + 1}-{last + 1}" if last > first else f"column {first + 1}"),
        )
    return composer


def _typed(column: Column) -> str:
    return column.type + ", partition key" * column.is_partition + ", masked" * column.is_masked
