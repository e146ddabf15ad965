"""Traces on their way to one place. While that is slow or down, they must not fill the memory."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Semaphore

_MOST_WAITING = 200
_log = logging.getLogger(__name__)


class Backlog:
    def __init__(self, place: str) -> None:
        self.thread = ThreadPoolExecutor(1, "citewell-trace")
        self._place = place
        self._room = Semaphore(_MOST_WAITING)
        self._latest: list[Future[None]] = []
        self._has_warned = False

    def add(self, deliver: Callable[[], None]) -> None:
        if self._room.acquire(blocking=False):
            self._latest = [delivery := self.thread.submit(deliver)]
            delivery.add_done_callback(self._on_done)
        elif not self._has_warned:
            self._has_warned = True
            _log.warning("%s is %d traces behind, so it misses some until it catches up.", self._place, _MOST_WAITING)

    def flush(self, seconds: float) -> None:
        wait(self._latest, seconds)

    def _on_done(self, delivery: Future[None]) -> None:
        self._room.release()
        self._has_warned &= delivery not in self._latest
