"""All tables, for a sync.

Unity Catalog cannot be asked what has changed, and lineage takes a call for each table. So the cursor holds a digest
of each table, and one that is as it was has its lineage read again only in a run with no cursor.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from citewell.connectors.databricks.metastore import Metastore
from citewell.connectors.databricks.pages import bare_item, definition_id, definition_item, table_item
from citewell.connectors.databricks.tables import Table
from citewell.connectors.errors import RateLimitedError, SourceError, UnavailableError, unless_refused
from citewell.connectors.site import Site
from citewell.connectors.values import Cursor, Entry, Unchanged, Unlisted

_AT_ONCE = 4
_FAILURES_OF_AN_OUTAGE = 8


class Listing:
    def __init__(self, site: Site, metastore: Metastore) -> None:
        self._site = site
        self._metastore = metastore
        self._known = set[str]()
        self._digests: list[str] = []
        self._failed_in_a_row = 0
        self.failures: dict[str, UnavailableError] = {}  # by the table whose lineage could not be read

    async def entries(self, cursor: str | None) -> AsyncIterator[Entry]:
        self._known, self._digests = set((cursor or "").split()), []
        for catalog in await self._metastore.catalogs():
            try:
                schemas = await self._metastore.schemas(catalog)
            except SourceError as error:
                yield _unlisted(catalog, error)
                continue
            for schema in schemas:
                try:
                    async for entry in self._in_schema(catalog, schema):
                        yield entry
                except SourceError as error:
                    yield _unlisted(catalog, error)
                    if isinstance(error, UnavailableError):  # each further schema would wait as long to fail
                        break
        yield Cursor(" ".join(self._digests))

    async def _in_schema(self, catalog: str, schema: str) -> AsyncIterator[Entry]:
        due = []
        async for table in self._metastore.tables(catalog, schema):
            self._digests.append(table.digest)
            if table.digest in self._known:
                for key in (table.id, *[definition_id(table)] * bool(table.definition)):
                    yield Unchanged(key)
            else:
                due.append(table)
        for start in range(0, len(due), _AT_ONCE):
            tasks = [self._site.caller.start(self._of_table(table)) for table in due[start : start + _AT_ONCE]]
            for entry in (entry for found in await asyncio.gather(*tasks) for entry in found):
                yield entry

    async def _of_table(self, table: Table) -> Sequence[Entry]:
        """Lineage that is down fails the item alone, so that a revoked grant still takes hold."""
        url, name = self._site.url, table.full_name
        if table.definition and (whole := await unless_refused(self._metastore.table(name))):
            table = replace(table, reads=whole.reads)
        try:
            # What a view reads now is exact, where lineage also holds what it once read.
            item = table_item(url, table, await self._parents(name) if table.reads is None else table.reads)
        except RateLimitedError:
            raise
        except UnavailableError as error:
            self._failed_in_a_row += 1
            self.failures[table.id], item = error, bare_item(table)
        return [item, definition_item(url, table)] if table.definition else [item]

    async def _parents(self, name: str) -> Sequence[str] | None:
        if self._failed_in_a_row >= _FAILURES_OF_AN_OUTAGE:
            raise UnavailableError("Its lineage was not asked for, as that of the tables before it failed.")
        found = await unless_refused(self._metastore.neighbours(name))
        self._failed_in_a_row = 0
        return found["upstream"].tables if found else None


def _unlisted(catalog: str, error: SourceError) -> Unlisted:
    if isinstance(error, RateLimitedError):
        raise error
    return Unlisted(catalog.lower(), error)
