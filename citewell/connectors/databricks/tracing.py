"""A table's lineage for a live call, a hop at a time and only through tables that the user may see."""

from collections.abc import Sequence

from citewell.connectors.databricks.finding import Finder
from citewell.connectors.databricks.metastore import Direction, Neighbours
from citewell.connectors.databricks.pages import CATALOG, page_of
from citewell.connectors.databricks.tables import Table
from citewell.connectors.live import Found
from citewell.connectors.values import Content, Item
from citewell.core.counts import counted
from citewell.ingest.formats.composer import Composer, as_plain_text
from citewell.ingest.formats.values import Place

_MOST_TABLES = 50


async def lineage_of(finder: Finder, name: str, directions: Sequence[Direction], depth: int) -> Found:
    items = []
    for table in await finder.named(name):
        composer = Composer()
        for direction in directions:
            composer.prose(as_plain_text(await _told(finder, table, direction, depth)), Place(direction))
        url = f"{page_of(finder.connector.site.url, table)}?activeTab=lineage"
        content = Content(url, f"Lineage of {table.full_name}", composer.finish(), projects=(table.catalog,))
        items.append(Item(f"{table.id}/lineage", "", content=content))
    return finder.found(items)


async def _told(finder: Finder, start: Table, direction: Direction, depth: int) -> str:
    name = start.full_name
    if reached := await _reached(finder, start, direction, depth):
        listed = ", ".join(
            f"{each.full_name} ({counted(hops, 'hop')}{f', owner {each.owner}' * bool(each.owner)})"
            for each, hops in reached
        )
        count = f"{counted(len(reached), 'table')} within {counted(depth, 'hop')}"
        text = (
            f"{direction.capitalize()} of {name}, among those that can be shown, {CATALOG} records {count}: {listed}."
        )
    else:
        text = f"{CATALOG} records no table {direction} of {name} among those that can be shown."
    if users := (await _beside(finder, start, direction)).users:
        verb = "written" if direction == "upstream" else "read"
        text += f" {name} is {verb} by at least one {' and one '.join(users)}."
    return text


async def _reached(finder: Finder, start: Table, direction: Direction, depth: int) -> list[tuple[Table, int]]:
    seen, level, reached = {start.full_name.lower()}, [start], list[tuple[Table, int]]()
    for hops in range(1, depth + 1):
        around = await finder.each(_beside(finder, table, direction) for table in level)
        names = sorted({name for neighbours in around for name in neighbours.tables} - seen)
        seen.update(names)
        room = _MOST_TABLES - len(reached)
        level = await finder.visible(names[:room])
        reached += [(table, hops) for table in level]
        if len(names) > room:
            finder.problems.append(f"The lineage {direction} of {start.full_name} was cut at {_MOST_TABLES} tables.")
            break
    return reached


async def _beside(finder: Finder, table: Table, direction: Direction) -> Neighbours:
    connector, name = finder.connector, table.full_name
    recorded = (await connector.once(("lineage", name), lambda: connector.metastore.neighbours(name)))[direction]
    return Neighbours(table.reads, recorded.users) if direction == "upstream" and table.reads is not None else recorded
