"""The entries of data catalogs, and which table of the files each one is.

An entry names its parents, which its reader may not be allowed to know of. So only a name with an entry of its own
among the reader's files is ever given out.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from citewell.lineage.declarations import CatalogEntry
from citewell.lineage.model import Listing, Place, Table, Unresolved, last_part, may_be_same

if TYPE_CHECKING:
    from citewell.lineage.naming import Naming


class Catalog:
    def __init__(self, naming: "Naming") -> None:
        self._naming = naming
        self._keys_ending_in = cache(self._find_keys)

    def keys(self) -> list[str]:
        return [self._key_of(name) for name in self._entries]

    def keys_fitting(self, name: str) -> list[str]:
        """Of the entries that a name may be short for."""
        return [self._key_of(full) for full in self._by_last_part.get(last_part(name), ()) if may_be_same(full, name)]

    def parents_of(self, key: str) -> Iterator[tuple[str, Place]]:
        if found := self._entry_of(key):
            place, entry = found
            yield from ((self._key_of(name), place) for name in entry.parents or () if name in self._entries)

    def add_to(self, table: Table, is_built_by_sql: bool) -> Iterator[Unresolved]:
        """What files say of a table counts first."""
        if not (found := self._entry_of(table.key)):
            return
        place, entry = found
        table.listing = Listing(entry.catalog, entry.name, entry.owner, place)
        if table.kind == "external":
            table.kind, table.place = "table", place
        table.owner = table.owner or entry.owner
        table.description = table.description or entry.description
        if entry.columns and not table.has_all_columns:
            table.columns, table.has_all_columns = dict.fromkeys(entry.columns, "") | table.columns, True
        table.columns = {name: text or entry.columns.get(name, "") for name, text in table.columns.items()}
        if entry.parents is None:  # then what reads it is likely untold too
            reason = f"{entry.catalog} did not tell the lineage of {table.name}."
            yield Unresolved(table.key, place.path, reason, "columns" if is_built_by_sql else "sources", (table.key,))

    def _entry_of(self, key: str) -> tuple[Place, CatalogEntry] | None:
        if not self._entries:
            return None
        keys = self._keys_ending_in(last_part(self._naming.relation_of(key)))
        return next((self._entries[name] for name, own in keys.items() if own == key), None)

    def _key_of(self, name: str) -> str:
        return self._keys_ending_in(last_part(name))[name]

    def _find_keys(self, last: str) -> Mapping[str, str]:
        """Where dev's and prod's copies fit one model equally, neither is joined to it: one has the wrong owner."""
        keys, claims, doubts = {}, defaultdict(list), {}
        for name in self._by_last_part.get(last, ()):
            keys[name] = name
            found, near = self._matches(name)
            doubts[name] = found or near
            if len(found) == 1:
                claims[found[0]].append(name)
        for key, names in claims.items():
            relation = self._naming.relation_of(key)
            best = [n for n in names if n == relation] or [n for n in names if may_be_same(n, relation)] or names
            if len(best) == 1:
                keys[best[0]] = key
        for name in (name for name, key in keys.items() if key == name):
            if others := [key for key in doubts[name] if key not in keys.values()]:
                self._naming.doubts[name] = others
        return keys

    def _matches(self, name: str) -> tuple[list[str], list[str]]:
        """A bare `orders` that a script builds from `shop.orders` is not `main.shop.orders` either."""
        found, near = self._naming.matches(name)
        if any("." in self._naming.relation_of(key) for key in (*found, *near)):
            return found, near
        return self._naming.matches(name.split(".", 1)[-1]) if found or near else ([], [])

    @cached_property
    def _entries(self) -> Mapping[str, tuple[Place, CatalogEntry]]:
        declared = self._naming.tree.declared
        return {entry.name: (Place(path), entry) for path, found in declared.items() for entry in found.entries}

    @cached_property
    def _by_last_part(self) -> Mapping[str, Sequence[str]]:
        found = defaultdict(list)
        for name in self._entries:
            found[last_part(name)].append(name)
        return dict(found)


def untraced_columns(tables: Iterable[Table]) -> Iterator[Unresolved]:
    """Only for a question about columns: it holds for most of a catalog, and would bury the files that failed."""
    for table in tables:
        if (listing := table.listing) and listing.place in table.parents.values():
            reason = f"{listing.catalog} tells which tables feed {table.name}, but not which of their columns."
            yield Unresolved(table.key, listing.place.path, reason, "columns")
