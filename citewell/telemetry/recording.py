"""Gathers one question's spans, and hands them to the store and to a collector without holding up the answer."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version

from opentelemetry import context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from citewell.core.errors import CitewellError
from citewell.core.traces import Span, Trace
from citewell.telemetry.backlog import Backlog
from citewell.telemetry.spans import CONVENTIONAL, TRACER, span
from citewell.telemetry.traceparent import trace_id_in

_EXPORT_SECONDS = 5
_SHORT_NAMES = {long: short for short, long in CONVENTIONAL.items()}
_RECORDING: ContextVar[tuple[str, list[ReadableSpan]]] = ContextVar("recording")  # a trace's id, and its spans so far
_log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, otlp_endpoint: str | None) -> None:
        self._endpoint = otlp_endpoint
        resource = Resource({"service.name": "citewell", "service.version": version("citewell")})
        # One for all questions, as each provider leaves a hook in the process for good.
        provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False, id_generator=_InTrace())
        provider.add_span_processor(_Gatherer())
        self._tracer = provider.get_tracer("citewell")
        self._saving, self._exporting = Backlog("The index"), Backlog("The collector at tracing.otlp_endpoint")

    @contextmanager
    def question(self, trace_id: str, save: Callable[[Trace], None]) -> Iterator[None]:
        def keep(spans: Sequence[ReadableSpan]) -> None:
            self._saving.add(partial(_save, save, _as_kept(trace_id, spans)))

        with self._recording(trace_id, context.Context(), keep), span("ask"):
            yield

    @contextmanager
    def continued(self, name: str, traceparent: object) -> Iterator[None]:
        """A server's share of a question that another process asks. Only a collector can join the two."""
        if not (self._endpoint and (trace_id := trace_id_in(traceparent))):
            yield
            return
        parent = TraceContextTextMapPropagator().extract({"traceparent": str(traceparent)})
        with self._recording(trace_id, parent, lambda _: None), span(name, "SERVER"):
            yield

    @contextmanager
    def _recording(
        self, trace_id: str, parent: context.Context, keep: Callable[[Sequence[ReadableSpan]], None]
    ) -> Iterator[None]:
        gathered: list[ReadableSpan] = []
        outer, tracer = context.attach(parent), TRACER.set(self._tracer)
        recording = _RECORDING.set((trace_id, gathered))
        try:
            yield
        finally:
            _RECORDING.reset(recording)
            TRACER.reset(tracer)
            context.detach(outer)
            if spans := tuple(gathered):  # none if OTEL_SDK_DISABLED is set
                with suppress(RuntimeError):  # closed, as the program is ending
                    keep(spans)
                    if self._endpoint:
                        self._exporting.add(partial(_export, self._endpoint, spans))

    def flush(self) -> None:
        self._saving.flush(_EXPORT_SECONDS)

    def close(self) -> None:
        self._saving.thread.shutdown()
        # A collector that is down must not make a long batch wait for each of its traces.
        self._exporting.flush(_EXPORT_SECONDS)
        self._exporting.thread.shutdown(wait=False, cancel_futures=True)


class _InTrace(RandomIdGenerator):
    """So that a question which is resumed goes on in the same trace."""

    def generate_trace_id(self) -> int:
        return int(_RECORDING.get()[0], 16)


class _Gatherer(SpanProcessor):
    def on_end(self, span: ReadableSpan) -> None:
        trace_id, spans = _RECORDING.get(("", []))
        if trace_id == f"{span.context.trace_id:032x}":  # an abandoned task may be ended from anywhere
            spans.append(span)


def _save(save: Callable[[Trace], None], trace: Trace) -> None:
    try:
        save(trace)
    except CitewellError as error:
        _log.warning("The question's trace was not kept. %s", error)


def _export(endpoint: str, spans: Sequence[ReadableSpan]) -> None:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    exporter = OTLPSpanExporter(endpoint, timeout=_EXPORT_SECONDS)
    if exporter.export(spans) != SpanExportResult.SUCCESS:
        _log.warning("The collector at tracing.otlp_endpoint did not take a trace. Check its address and headers.")
    exporter.shutdown()  # type: ignore[no-untyped-call]


def _as_kept(trace_id: str, spans: Sequence[ReadableSpan]) -> Trace:
    root, known = next(each for each in spans if not each.parent), {each.context.span_id for each in spans}
    began = root.start_time or 0

    def kept(each: ReadableSpan) -> Span:
        # A parent may be unknown, as one that was stopped has not ended yet.
        parent = each.parent.span_id if each.parent and each.parent.span_id in known else root.context.span_id
        start, end = each.start_time or began, each.end_time or began
        details = (each.attributes or {}).items()
        return Span.model_validate(
            {
                "id": f"{each.context.span_id:016x}",
                "parent": f"{parent:016x}" if each.parent else None,
                "name": each.name,
                "start_ms": round((start - began) / 1e6, 1),
                "duration_ms": round((end - start) / 1e6, 1),
                "failed": not each.status.is_ok,
                "details": {_SHORT_NAMES.get(name, name.removeprefix("citewell.")): value for name, value in details},
            }
        )

    ordered = sorted(spans, key=lambda each: each.start_time or began)
    return Trace(id=trace_id, started=datetime.fromtimestamp(began / 1e9, UTC), spans=tuple(map(kept, ordered)))
