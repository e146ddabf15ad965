"""Takes jobs from the queue, and decides what becomes of those that fail."""

import logging
import random
import time
from collections import Counter
from collections.abc import Callable, Mapping
from threading import Event
from typing import Any, Literal

from citewell.core.errors import (
    CitewellError,
    RejectedInputError,
    RetryLaterError,
    StoreError,
    UnusableReplyError,
    one_line,
)
from citewell.core.jobs import Job, JobQueue, Kind
from citewell.ingest.formats.values import UnreadableError
from citewell.ingest.report import Progress
from citewell.telemetry.health import beat
from citewell.telemetry.metrics import count_job

Handler = Callable[[Job], Mapping[str, Any] | None]

MOST_ATTEMPTS = 12
ATTEMPTS_IN_AN_OUTAGE = 5
_LONGEST_BACKOFF = 60.0
_LONGEST_RETRY_AFTER = 900.0
_REST_AFTER_FAILURE = 120.0
_POLL_SECONDS = 0.25
_STAGES: Mapping[Kind, str] = {
    "upload": "Uploads",
    "embed": "Embedding",
    "picture": "Pictures",
    "summary": "Summaries",
    "entities": "Entities",
}
_log = logging.getLogger(__name__)


class Worker:
    """`plan` queues the jobs that are needed and missing, and says whether anything has changed."""

    def __init__(
        self, queue: JobQueue, handlers: Mapping[Kind, Handler], plan: Callable[[], bool], stop: Event
    ) -> None:
        self.failures: list[tuple[Kind, str]] = []
        self._queue = queue
        self._handlers = handlers
        self._plan = plan
        self._stop = stop
        self._halted: dict[Kind, float] = {}  # kinds whose every job would fail, and since when

    def drain(self, progress: Progress) -> None:
        """Until no job is left, other workers' included, but for kinds that cannot be done now."""
        self._queue.revive()
        done: Counter[Kind] = Counter()
        total: dict[Kind, int] = {}
        while not self._stop.is_set():
            if total and (job := self._queue.claim(self._kinds)):
                progress(_STAGES[job.kind], done[job.kind], max(total.get(job.kind, 0), done[job.kind] + 1))
                done[job.kind] += self._attempt(job) * max(1, len(job.items))
                continue
            is_news = self._plan()
            if not (left := self._queue.unfinished(self._kinds)):
                break
            if total and not is_news:
                self._stop.wait(_POLL_SECONDS)
            total = {kind: done[kind] + count for kind, count in left.items()}
        for kind in done.keys() - self._halted.keys():
            progress(_STAGES[kind], done[kind], done[kind])

    def serve(self) -> None:
        """Until stopped, or the store fails. What could not be done is tried again after a rest."""
        self._queue.revive()
        while not self._stop.is_set():
            beat()
            try:
                if any(time.monotonic() - since > _REST_AFTER_FAILURE for since in self._halted.values()):
                    self._halted.clear()
                    self._queue.revive()
                if job := self._queue.claim(self._kinds):
                    self._attempt(job)
                elif not self._plan():
                    self._stop.wait(_POLL_SECONDS)
            except StoreError:
                raise
            except CitewellError as error:  # such as a changed setting, which someone may put right
                _log.warning("%s", error)
                self._stop.wait(_LONGEST_BACKOFF / 4)
            while self.failures:
                kind, reason = self.failures.pop(0)
                _log.warning("%s: a job failed: %s", _STAGES[kind], reason)

    @property
    def _kinds(self) -> list[Kind]:
        return [kind for kind in self._handlers if kind not in self._halted]

    def _attempt(self, job: Job) -> bool:
        started, outcome = time.monotonic(), "failed"
        try:
            return (outcome := self._outcome_of(job)) == "done"
        finally:
            count_job(job.kind, outcome, time.monotonic() - started)

    def _outcome_of(self, job: Job) -> Literal["done", "retried", "failed"]:
        try:
            if job.attempts > MOST_ATTEMPTS:
                raise RejectedInputError(f"The worker was stopped while on this job, after {MOST_ATTEMPTS} attempts.")
            self._queue.finish(job, self._handlers[job.kind](job))
            return "done"
        except StoreError:
            raise
        except RetryLaterError as error:
            if job.attempts < (MOST_ATTEMPTS if error.is_rate_limit else ATTEMPTS_IN_AN_OUTAGE):
                self._postpone(job, error)
                return "retried"
            self._fail(job, str(error), is_final=False)
        except (RejectedInputError, UnusableReplyError, UnreadableError) as error:
            if len(job.items) > 1:  # one bad text must not cost the others their vectors
                self._queue.split(job)
                return "retried"
            self._fail(job, str(error), is_final=True)
        except CitewellError as error:
            self._fail(job, str(error), is_final=False)
        except Exception as error:
            self._fail(job, f"Unexpected {type(error).__name__}: {one_line(error)}", is_final=False)
        return "failed"

    def _postpone(self, job: Job, error: RetryLaterError) -> None:
        backoff = min(_LONGEST_BACKOFF, 2 ** (job.attempts - 2)) * random.uniform(1, 1.25)
        # Even when told to retry at once, it backs off a little: `Retry-After: 0` would spend every attempt in a blink.
        seconds = backoff if error.seconds is None else max(min(error.seconds, _LONGEST_RETRY_AFTER), backoff / 8)
        if seconds >= 2 or isinstance(error.__cause__, TimeoutError):  # either way, the user has a long wait
            _log.info("%s Trying again in %.0f s.", error, seconds)
        self._queue.postpone(job, str(error), seconds)

    def _fail(self, job: Job, reason: str, is_final: bool) -> None:
        self._queue.fail(job, reason, is_final)
        self.failures.append((job.kind, reason))
        if not is_final:
            self._halted[job.kind] = time.monotonic()
