"""The databases that one reader may query."""

from collections.abc import Iterable, Sequence

from citewell.core.errors import UsageError
from citewell.warehouse.database import Database


class Warehouse:
    def __init__(self, databases: Iterable[Database]) -> None:
        self._databases = {database.name: database for database in databases}

    @property
    def names(self) -> Sequence[str]:
        return tuple(self._databases)

    def select(self, name: str = "") -> Sequence[Database]:
        """The named database, or all of them. One that the reader may not see looks like one that is missing."""
        if not self._databases:
            raise UsageError("No database is configured for this reader. Add one under [databases] in citewell.toml.")
        if name and name not in self._databases:
            # The name is not repeated: it may be a URL with a password.
            raise UsageError(f"No database has that name. Choose from: {', '.join(self.names)}.")
        return [self._databases[name]] if name else list(self._databases.values())

    def one(self, name: str = "") -> Database:
        first, *others = self.select(name)
        if others:
            raise UsageError(f"Several databases are configured. Name one of: {', '.join(self.names)}.")
        return first

    def check(self) -> None:
        for database in self._databases.values():
            database.check()
