"""Finds tables for a live call. Unity Catalog has no search, so they are listed and ranked here."""

import asyncio
import re
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from citewell.connectors.databricks.connector import Databricks
from citewell.connectors.databricks.pages import definition_item, table_item
from citewell.connectors.databricks.tables import Table
from citewell.connectors.errors import SourceError, unless_hidden
from citewell.connectors.keywords import keywords
from citewell.connectors.live import Found
from citewell.connectors.values import Item
from citewell.core.errors import one_line
from citewell.core.names import TICKET_KEY, is_identifier
from citewell.core.words import stems

Result = TypeVar("Result")

_AT_ONCE = 8
_MOST_SCHEMAS = 100
_MOST_OF_A_SCHEMA = 2000
_MOST_NAMESAKES = 3
_MOST_KEYWORDS = 12
_NAME = re.compile(r"[^\s./]{1,255}(?:\.[^\s./]{1,255}){0,2}")
_ABOUT_ANY_TABLE = stems("table view column catalog schema own owner owned databricks unity")


@dataclass
class Finder:
    """One call's look-ups, with what they could not cover."""

    connector: Databricks
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    _turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))

    async def search(self, query: str, limit: int) -> Found:
        if not (words := [word.lower() for word in keywords(query, _MOST_KEYWORDS)]):
            return Found(notes=["The query has no word to search for."])
        asked, named = stems(" ".join(words)), [word for word in words if is_identifier(word)]
        asked = asked - _ABOUT_ANY_TABLE or asked
        in_full = [name for name in named if name.count(".") == 2]
        tables = [*await self.visible(in_full), *await self._listed(await self._schemas(), asked)]
        fits = {table.id: (_fit(table, asked, named), table) for table in tables}
        ranked = sorted(fits.values(), key=lambda found: (-found[0], found[1].full_name))
        best = [table for fit, table in ranked if fit and fit >= ranked[0][0] / 3][:limit]
        return self.found(table_item(self.connector.site.url, table) for table in best)

    async def details(self, name: str) -> Found:
        url, items = self.connector.site.url, []
        for table in await self.named(name):
            items.append(table_item(url, table))
            if table.definition and table.reads is not None and all(await self.each(map(self._read, table.reads))):
                items.append(definition_item(url, table))
            elif table.definition:
                self.notes.append(f"The definition of {table.full_name} is for those who may see all that it reads.")
        return self.found(items)

    async def named(self, name: str) -> list[Table]:
        """The tables that `catalog.schema.table`, or the end of that, fits."""
        name = name.strip().replace("`", "").lower()
        if not _NAME.fullmatch(name) or (TICKET_KEY.fullmatch(name) and "." not in name):
            names = []
        elif name.count(".") == 2:
            names = [name]
        else:
            schemas = [each for each in await self._schemas() if "." not in name or name.startswith(f"{each[1]}.")]
            listed = await self._listed(schemas, stems(name))
            names = sorted(table.full_name for table in listed if table.full_name.lower().endswith(f".{name}"))
        if len(names) > _MOST_NAMESAKES:
            self.notes.append(f"Showing {_MOST_NAMESAKES} of {len(names)} tables of that name. Give the full name.")
        if not (tables := await self.visible(names[:_MOST_NAMESAKES])):
            self.notes.append(f"No table '{one_line(name or ' ', 100)}' was found in {self.connector.name}.")
        return tables

    async def visible(self, names: Iterable[str]) -> list[Table]:
        """Those that are within the settings, and that this user may see."""
        return list(filter(None, await self.each(map(self._read, filter(self.connector.metastore.covers, names)))))

    async def each(self, calls: Iterable[Awaitable[Result]]) -> list[Result]:
        async def in_turn(call: Awaitable[Result]) -> Result:
            async with self._turns:
                return await call

        outcomes = await asyncio.gather(*map(in_turn, calls), return_exceptions=True)
        if errors := [outcome for outcome in outcomes if isinstance(outcome, BaseException)]:
            raise errors[0]
        return [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]

    def found(self, items: Iterable[Item]) -> Found:
        return Found(list(items), self.notes, self.problems)

    async def _read(self, name: str) -> Table | None:
        return await unless_hidden(self.connector.metastore.table(name))

    async def _schemas(self) -> list[tuple[str, str]]:
        metastore, hidden = self.connector.metastore, list[str]()

        async def of(catalog: str) -> list[tuple[str, str]]:
            if (schemas := await unless_hidden(metastore.schemas(catalog))) is None:
                hidden.append(catalog)
            return [(catalog, schema) for schema in schemas or ()]

        found = await self._as_many_as_answer([of(catalog) for catalog in await metastore.catalogs()])
        if hidden:  # only counted, as a name may tell what the user may not know
            self.notes.append(f"Of the configured catalogs, {len(hidden)} could not be seen and went unsearched.")
        return found

    async def _listed(self, schemas: Sequence[tuple[str, str]], asked: set[str]) -> list[Table]:
        if len(schemas) > _MOST_SCHEMAS:
            self.problems.append(f"Only {_MOST_SCHEMAS} of {len(schemas):,} schemas were searched. Narrow catalogs.")
        likeliest = sorted(schemas, key=lambda schema: -len(asked & stems(" ".join(schema))))[:_MOST_SCHEMAS]
        return await self._as_many_as_answer([unless_hidden(self._tables_in(*schema)) for schema in likeliest])

    async def _tables_in(self, catalog: str, schema: str) -> list[Table]:
        tables: list[Table] = []
        async for table in self.connector.metastore.tables(catalog, schema):
            if len(tables) == _MOST_OF_A_SCHEMA:
                self.problems.append(f"Only {len(tables):,} tables of {catalog}.{schema} were searched.")
                break
            tables.append(table)
        return tables

    async def _as_many_as_answer(self, calls: Sequence[Awaitable[Sequence[Result] | None]]) -> list[Result]:
        errors: list[SourceError] = []

        async def tried(call: Awaitable[Sequence[Result] | None]) -> Sequence[Result]:
            try:
                return await call or ()
            except SourceError as error:
                errors.append(error)
                return ()

        found = [each for listed in await self.each(map(tried, calls)) for each in listed]
        if errors and len(errors) == len(calls):
            raise errors[0]
        self.problems += [f"Part of the catalog could not be searched: {error}" for error in errors[:1]]
        return found


def _fit(table: Table, asked: set[str], named: Sequence[str]) -> float:
    """Nothing for a table that only shares a stray word with a long query."""
    columns = {column.name.lower() for column in table.columns}
    exact = 20 * sum(f".{table.full_name.lower()}".endswith(f".{name}") for name in named)
    exact += 8 * sum(name.rpartition(".")[2] in columns for name in named)
    places = (
        (3, table.name),
        (2, f"{table.comment} {table.owner}"),
        (1, " ".join([table.catalog, table.schema, *(f"{c.name} {c.comment}" for c in table.columns)])),
    )
    weights = {word: weight for weight, words in reversed(places) for word in asked & stems(words)}
    return exact + sum(weights.values()) if exact or len(weights) >= min(2, len(asked) / 2) else 0
