"""Whether a service is alive and ready, and its way from SIGTERM to its exit."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from citewell.core.errors import CitewellError
from citewell.telemetry.metrics import Reading

GRACE_SECONDS = 25  # for requests and jobs in flight

_SECONDS_TO_CLOSE = 3
_SECONDS_OF_A_STUCK_JOB = 1800
_WORKER = "citewell-worker"  # the name of each thread that takes jobs
_log = logging.getLogger(__name__)
_due: dict[threading.Thread, float] = {}  # when each must next be heard from


def beat(within: float = _SECONDS_OF_A_STUCK_JOB) -> None:
    """Says that this thread goes on, and will say so again `within` these seconds unless it is stuck."""
    _due[threading.current_thread()] = time.monotonic() + within


class Health:
    def __init__(self, drain_seconds: float = 0) -> None:
        self.readings = [Reading("ready", "1 if /healthz answers 200.", (), lambda: {(): self.readiness() == "ok"})]
        self.check: Callable[[], None] = lambda: None  # of the back end; a Probe, so that it cannot hang
        self.is_started = False
        self.is_draining = False
        self.stop = threading.Event()  # take no more work
        self._drain_seconds = drain_seconds
        self._has_lost_a_worker = False
        self._problem = ""

    def readiness(self) -> Literal["ok", "starting", "draining", "failed"]:
        if self.is_draining or not self.is_started:
            return "draining" if self.is_draining else "starting"
        try:
            self.check()
            problem = ""
        except CitewellError as error:
            problem = str(error)
        if problem != self._problem:  # probes come every few seconds
            self._problem = problem
            _log.warning("%s", f"Not ready: {problem}" if problem else "Ready again.")
        return "failed" if problem else "ok"

    def liveness(self) -> Literal["ok", "failed", "stuck"]:
        if self.stop.is_set():  # its threads are meant to end, and its exit has a deadline
            return "ok"
        if self._has_lost_a_worker:
            return "failed"
        is_stuck = any(thread.is_alive() and due < time.monotonic() for thread, due in _due.copy().items())
        return "stuck" if is_stuck else "ok"

    @contextmanager
    def watching(self) -> Iterator[None]:
        """For SIGTERM, and for a worker's thread that dies."""

        def on_death(death: threading.ExceptHookArgs) -> None:
            self._has_lost_a_worker |= bool(death.thread and death.thread.name.startswith(_WORKER))
            hook(death)

        hook, threading.excepthook = threading.excepthook, on_death
        handler = signal.signal(signal.SIGTERM, lambda *_: self.terminate())
        try:
            yield
        finally:
            threading.excepthook = hook
            if not self.is_draining:  # or a second SIGTERM would spoil the exit code
                signal.signal(signal.SIGTERM, handler)

    def terminate(self) -> None:
        if not self.is_started:
            os._exit(0)  # nothing is in flight, and a model may take minutes to load
        if not self.is_draining:
            self.is_draining = True
            threading.Thread(target=self._drain, name="citewell-drain", daemon=True).start()

    def _drain(self) -> None:
        time.sleep(self._drain_seconds)
        self.stop.set()
        time.sleep(GRACE_SECONDS + _SECONDS_TO_CLOSE)
        try:
            _log.warning("Work was still under way after %d s, and is given up.", GRACE_SECONDS)
        finally:
            os._exit(0)  # a thread cannot be cancelled, and exit would wait for it
