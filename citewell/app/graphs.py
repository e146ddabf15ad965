"""A home's two graphs, on the engine that its settings choose."""

import logging
import time
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from citewell.core.errors import CitewellError, explained
from citewell.settings.storage import GraphSettings
from citewell.stores.engine import Database, LockHeldError
from citewell.stores.graph.embedded import EmbeddedArcadeDb
from citewell.stores.graph.lineage import ArcadeLineageGraph
from citewell.stores.graph.links import ArcadeLinkGraph

if TYPE_CHECKING:
    from citewell.stores.graph.server import ServerArcadeDb

_POLL_SECONDS = 1.0
# How soon a worker tries again after a failure, and notices that the server came back empty.
_RECHECK_SECONDS = 10.0
_log = logging.getLogger(__name__)


class Graphs:
    def __init__(self, home: Path, settings: GraphSettings | None, database: Database) -> None:
        self.server: ServerArcadeDb | None = None
        if settings:
            from citewell.stores.graph import server  # whose driver is slow to import

            self.server = server.ServerArcadeDb(settings, database)
        self.links = ArcadeLinkGraph(database, self.server or EmbeddedArcadeDb(home / "graph"))
        self.lineage = ArcadeLineageGraph(database, self.server or EmbeddedArcadeDb(home / "lineage-graph"))
        self._told = ""

    def refresh(self, has_tables: bool = False, wait_seconds: float = 30) -> None:
        """An embedded copy catches up when it is read, so the lineage graph is only made once it `has_tables`."""
        self.links.refresh(wait_seconds)
        if has_tables or self.server:
            self.lineage.refresh(wait_seconds)

    def keep_up(self) -> bool:
        """Refreshes a server for a worker, which no failure of it may stop. Says whether that was done."""
        try:
            if self.server:
                self.refresh(wait_seconds=0)
        except Exception as error:
            if not isinstance(error.__cause__, LockHeldError) and self._told != (cause := explained(error)):
                _log.warning("The graph was not refreshed: %s.", cause.rstrip("."))
                self._told = cause
            return False
        self._told = ""
        return True

    def follow(self, stop: Event) -> None:
        """Keeps a server level with the store until stopped. Only the store is asked every second."""
        seen, due, rest = None, 0.0, 0.0
        while self.server and not stop.wait(rest):
            started = time.monotonic()
            try:
                wanted = (self.links.wanted(), self.lineage.wanted())
            except CitewellError:  # the store is down, which the workers report
                rest = _RECHECK_SECONDS
                continue
            rest = _POLL_SECONDS
            if wanted != seen or started >= due:
                is_done = self.keep_up()
                seen, due = wanted, time.monotonic() + _RECHECK_SECONDS
                # A long ingest moves the store all the time, and must leave the server time for searches.
                rest = max(rest, time.monotonic() - started) if is_done else _RECHECK_SECONDS

    def close(self) -> None:
        if self.server:
            self.server.close()
