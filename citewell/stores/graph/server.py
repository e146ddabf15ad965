"""Copies on an ArcadeDB server, which many processes read and one at a time refreshes."""

from collections.abc import Callable
from time import monotonic

import httpx

from citewell.settings.storage import GraphSettings
from citewell.stores.database import advance
from citewell.stores.engine import Database, LockHeldError
from citewell.stores.graph.account import Account
from citewell.stores.graph.copies import Copy, FixableGraphError, Result, Session

_READ_SECONDS = 5.0
_WRITE_SECONDS = 120.0
_PAUSE_SECONDS = 15.0


class ServerArcadeDb:
    def __init__(self, settings: GraphSettings, database: Database) -> None:
        self._database = database
        self._reader = Account(settings.reader_url_env or settings.url_env, _READ_SECONDS)
        self._writer = Account(settings.url_env, _WRITE_SECONDS)
        # The writer's account with a reader's patience, so that a refresh soon gives up on a server that hangs.
        self._scout = Account(settings.url_env, _READ_SECONDS)
        self._pause: tuple[float, str, str] | None = None  # until when, the cause and the fix

    def read(self, copy: Copy, work: Callable[[Session], Result]) -> Result:
        """Never writes. After a timeout it fails at once for a while, so that not every search waits."""
        if (pause := self._pause) and monotonic() < pause[0]:
            raise FixableGraphError(*pause[1:])
        try:
            copy.require_usable(self._reader)
            result = work(self._reader)
            copy.require_usable(self._reader)  # a rebuild may have begun meanwhile
        except FixableGraphError as error:
            if isinstance(error.__cause__, httpx.TimeoutException):
                self._pause = (monotonic() + _PAUSE_SECONDS, str(error), error.fix)
            raise
        return result

    def refresh(self, copy: Copy, wait_seconds: float) -> None:
        if copy.held(self._scout) == copy.wanted():
            return
        try:
            with self._database.lock("graph", wait_seconds):
                copy.catch_up(self._writer, self._outdate_results)
        except LockHeldError as error:
            raise FixableGraphError("another process is refreshing the graph", "Try again when it ends.") from error

    def reader_can_write(self, copy: Copy) -> bool:
        """Raises if it cannot read the copy."""
        copy.require_usable(self._reader)
        stamp = f"(s:{copy.schema.stamp})"
        return (
            self._reader.may_run(f"CREATE {stamp}")
            or self._reader.may_run(f"MATCH {stamp} DELETE s")
            # The right to update is checked only at a commit, so this one sets a property that nothing reads.
            or self._reader.may_run(f"MATCH {stamp} SET s.tried = rand()", commit=True)
        )

    def close(self) -> None:
        for account in (self._reader, self._writer, self._scout):
            account.close()

    def _outdate_results(self) -> None:
        """Those of searches that read the copy while it was behind."""
        with self._database.write() as connection:
            advance(connection, "generation")
