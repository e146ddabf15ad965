"""Marks the stages of a question. Outside one, these do nothing.

A name or detail is a count or a word of our own, never a query, passage or error message, so a trace holds no secret.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Literal

from citewell.core.traces import Detail

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

# One for each question, as the global one belongs to whatever program Citewell is a part of.
TRACER: ContextVar["Tracer | None"] = ContextVar("tracer", default=None)

# OpenTelemetry's own names, by which collectors know these.
CONVENTIONAL = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "model": "gen_ai.request.model",
    "error": "error.type",
}


@contextmanager
def span(name: str, kind: Literal["INTERNAL", "CLIENT", "SERVER"] = "INTERNAL") -> Iterator[None]:
    """Also a decorator, of functions that are not async."""
    if (tracer := TRACER.get()) is None:
        yield
        return
    from opentelemetry.trace import SpanKind

    with tracer.start_as_current_span(name, kind=SpanKind[kind], record_exception=False, set_status_on_exception=False):
        try:
            yield
        except Exception as error:
            fail(type(error).__name__)
            raise
        except BaseException:
            note(stopped=True)
            raise


def note(**details: Detail) -> None:
    if TRACER.get():
        from opentelemetry.trace import get_current_span

        named = {CONVENTIONAL.get(name, f"citewell.{name}"): value for name, value in details.items()}
        get_current_span().set_attributes(named)


def fail(kind: str) -> None:
    if TRACER.get():
        from opentelemetry.trace import StatusCode, get_current_span

        note(error=kind)
        get_current_span().set_status(StatusCode.ERROR)
