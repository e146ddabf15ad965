"""W3C's `traceparent`, by which a question's trace goes on in other processes."""

import re

from citewell.telemetry.spans import TRACER

_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")


def trace_id_in(traceparent: object) -> str:
    """Empty if it is not one."""
    return match[1] if isinstance(traceparent, str) and (match := _TRACEPARENT.fullmatch(traceparent)) else ""


def current_traceparent() -> dict[str, str]:
    """For a request's `_meta`. Empty outside a question."""
    if TRACER.get() is None:
        return {}
    from opentelemetry.trace import get_current_span

    own = get_current_span().get_span_context()
    return {"traceparent": f"00-{own.trace_id:032x}-{own.span_id:016x}-01"} if own.is_valid else {}
