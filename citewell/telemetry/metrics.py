"""Prometheus metrics. Nothing is counted, or even imported, until a monitor asks for them.

A label is a word of our own or of the configuration, never one that a caller chooses: each value is a series for ever.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prometheus_client.core import GaugeMetricFamily

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


@dataclass(frozen=True)
class Reading:
    """A gauge that is read at each scrape. `read` gives a value for each tuple of labels."""

    name: str
    meaning: str
    labels: Sequence[str]
    read: Callable[[], Mapping[tuple[str, ...], float]]


class _Meters:
    def __init__(self, readings: Sequence[Reading]) -> None:
        import prometheus_client as prometheus

        def counter(name: str, meaning: str, *labels: str) -> prometheus.Counter:
            return prometheus.Counter(f"citewell_{name}", meaning, labels, registry=self.registry)

        def timer(name: str, meaning: str, *labels: str) -> prometheus.Histogram:
            return prometheus.Histogram(f"citewell_{name}", meaning, labels, registry=self.registry, buckets=_SECONDS)

        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        self._readings = readings
        self.registry = prometheus.CollectorRegistry()
        self.registry.register(self)
        prometheus.ProcessCollector(registry=self.registry)
        self.requests = counter("http_requests", "Requests that have ended.", "method", "route", "status")
        self.request_seconds = timer("http_request_seconds", "How long requests took.", "method", "route")
        self.in_flight = prometheus.Gauge(
            "citewell_http_requests_in_flight", "Requests under way.", registry=self.registry
        )
        self.tool_calls = counter("tool_calls", "Tool calls that have ended.", "server", "tool", "outcome")
        self.tool_seconds = timer("tool_call_seconds", "How long tool calls took.", "server", "tool")
        self.retries = counter("upstream_retries", "Requests tried again on a new connection.", "server")
        self.jobs = counter("jobs", "Attempts at jobs.", "kind", "outcome")
        self.job_seconds = timer("job_seconds", "How long attempts at jobs took.", "kind")
        self.questions = counter("questions", "Questions of the chat that have ended.", "status")
        self.syncs = counter("sync_runs", "Runs of a connector.", "connector", "outcome")

    def collect(self) -> Iterator["GaugeMetricFamily"]:
        from prometheus_client.core import GaugeMetricFamily

        for reading in list(self._readings):
            family = GaugeMetricFamily(f"citewell_{reading.name}", reading.meaning, labels=reading.labels)
            for labels, value in reading.read().items():
                family.add_metric(labels, value)
            yield family


_meters: _Meters | None = None


@contextmanager
def counting(readings: Sequence[Reading]) -> Iterator[Callable[[], bytes]]:
    """Gives what renders the metrics as text. `readings` may grow meanwhile."""
    from prometheus_client import generate_latest

    global _meters
    _meters = meters = _Meters(readings)
    try:
        yield lambda: generate_latest(meters.registry)
    finally:
        _meters = None


@contextmanager
def in_flight() -> Iterator[None]:
    with meters.in_flight.track_inprogress() if (meters := _meters) else nullcontext():
        yield


def count_request(method: str, route: str, status: int, seconds: float | None) -> None:
    """A stream has no `seconds`, as it lasts for as long as its client likes."""
    if meters := _meters:
        meters.requests.labels(method, route, status).inc()
        if seconds is not None:
            meters.request_seconds.labels(method, route).observe(seconds)


def count_tool_call(server: str, tool: str, outcome: str, seconds: float) -> None:
    if meters := _meters:
        meters.tool_calls.labels(server, tool, outcome).inc()
        meters.tool_seconds.labels(server, tool).observe(seconds)


def count_retry(server: str) -> None:
    if meters := _meters:
        meters.retries.labels(server).inc()


def count_job(kind: str, outcome: str, seconds: float) -> None:
    if meters := _meters:
        meters.jobs.labels(kind, outcome).inc()
        meters.job_seconds.labels(kind).observe(seconds)


def count_question(status: str) -> None:
    if meters := _meters:
        meters.questions.labels(status).inc()


def count_sync(connector: str, outcome: str) -> None:
    if meters := _meters:
        meters.syncs.labels(connector, outcome).inc()
