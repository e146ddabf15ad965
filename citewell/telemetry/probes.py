"""Asks a back end that may hang."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from citewell.core.errors import CitewellError, explained

Result = TypeVar("Result")

_SECONDS = 3


class Probe(Generic[Result]):
    """Callers share the call that is under way, so a back end that hangs holds one thread however often it is asked."""

    def __init__(self, ask: Callable[[], Result]) -> None:
        self._ask = ask
        self._starting = threading.Lock()
        self._latest: Future[Result] | None = None

    def __call__(self) -> Result:
        """Raises only CitewellError."""
        with self._starting:
            if self._latest is None or self._latest.done():
                self._latest = Future()
                # Not an executor's thread, which the program's exit would wait for.
                threading.Thread(target=self._run, args=(self._latest,), name="citewell-probe", daemon=True).start()
            latest = self._latest
        if not wait([latest], _SECONDS).done:
            raise CitewellError(f"The back end has not answered in {_SECONDS} s.")
        return latest.result()

    def _run(self, outcome: Future[Result]) -> None:
        try:
            outcome.set_result(self._ask())
        except Exception as error:
            outcome.set_exception(error if isinstance(error, CitewellError) else CitewellError(explained(error)))
