"""A connection that gives up on a frozen server, whose machine still answers TCP's keepalives.

A deadline would not do, as building an index or waiting for a lock may rightly take hours. So a query that has heard
nothing for a while asks whether the server still greets a new connection.
"""

import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg
from psycopg.errors import ConnectionTimeout

_Result = TypeVar("_Result")
_SILENCE_SECONDS = 10.0
_GREETING_SECONDS = 5
_MOST_UNANSWERED = 3  # a server under load may miss one


class WatchedLink(psycopg.Connection[Any]):
    def wait(self, gen: Generator[Any, Any, _Result], *arguments: Any, **options: Any) -> _Result:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, exchange: Generator[Any, Any, _Result]) -> Generator[Any, Any, _Result]:
        """psycopg resumes an exchange several times a second, with nothing if the socket is not ready."""
        since, unanswered, ready = time.monotonic(), 0, None
        while True:
            try:
                wanted = exchange.send(ready)
            except StopIteration as end:
                result: _Result = end.value
                return result
            if ready := (yield wanted):
                since, unanswered = time.monotonic(), 0
            elif time.monotonic() - since > _SILENCE_SECONDS:
                unanswered = 0 if self._is_greeted() else unanswered + 1
                since = time.monotonic()
            if unanswered == _MOST_UNANSWERED:
                self.pgconn.finish()
                raise ConnectionTimeout("the server has stopped answering")

    def _is_greeted(self) -> bool:
        try:
            psycopg.connect(self.info.dsn, password=self.info.password, connect_timeout=_GREETING_SECONDS).close()
        except psycopg.OperationalError as error:
            return not isinstance(error, ConnectionTimeout)  # a refusal is an answer
        return True
