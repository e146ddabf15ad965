"""What every request passes before the MCP SDK sees it: identity, size, rate, and headers that match the body."""

import math
import time
from collections.abc import Awaitable, Callable
from typing import Any

from mcp.shared import inbound
from mcp.types import HEADER_MISMATCH
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from citewell.auth.bodies import read_json
from citewell.auth.door import Door, RefusalError
from citewell.core.json_values import Json, object_at
from citewell.gateway.audit import Audit
from citewell.gateway.calls import CALL, Call
from citewell.gateway.cancelling import Cancellations, new_session_header
from citewell.gateway.rates import RateLimit
from citewell.telemetry.metrics import count_tool_call
from citewell.telemetry.traceparent import trace_id_in

_RATE_LIMITED = -32029
_OUTCOMES = {401: "unauthenticated", 403: "denied", 413: "too_large", 429: "rate_limited", 503: "failed"}


class Front:
    def __init__(self, door: Door, audit: Audit, rates: RateLimit, size_limit: int) -> None:
        self.door = door
        self._audit = audit
        self._rates = rates
        self._size_limit = size_limit
        self._cancellations = Cancellations()

    def before(self, app: ASGIApp, is_mcp: bool) -> ASGIApp:
        return _Guarded(lambda scope, receive, send: self._serve(app, is_mcp, scope, receive, send))

    async def _serve(self, app: ASGIApp, is_mcp: bool, scope: Scope, receive: Receive, send: Send) -> None:
        scope[CALL] = call = Call(method="" if is_mcp else f"{scope['method']} {scope['path']}")
        headers, status = Headers(scope=scope), 0

        async def watched(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = call.refusal.status if call.refusal else message["status"]
                if call.refusal:
                    await call.refusal.response(scope, receive, send)
                elif call.method == "initialize" and status == 200:
                    message["headers"] = [*message["headers"], new_session_header()]
            if not (call.refusal and status == call.refusal.status):
                await send(message)

        try:
            call.identity = await self.door.identify(headers)
            body, receive = await read_json(receive, self._size_limit)
            if is_mcp:
                _describe(call, body)
            with self._cancellations.heeded(call, body, headers):
                await (self._objection(call, body, headers) or app)(scope, receive, watched)
        except RefusalError as refusal:
            await refusal.response(scope, receive, watched)
        except Exception:
            call.outcome = "failed"
            raise
        finally:
            unhandled = _OUTCOMES.get(status, "ok" if 200 <= status < 300 else "rejected" if status else "cancelled")
            call.outcome = call.outcome or ("cancelled" if call.is_unanswered else unhandled)
            self._audit.record(call)
            if call.method == "tools/call":
                tool, seconds = call.tool if call.is_listed else "unknown", time.perf_counter() - call.began
                count_tool_call(call.server or "unknown", tool, call.outcome, seconds)

    def _objection(self, call: Call, body: Json, headers: Headers) -> Response | None:
        if seconds := math.ceil(self._rates.wait_for(call.caller.key)):
            told = f"You have made too many requests. Try again in {seconds} s."
            return _error(body, 429, _RATE_LIMITED, told, {"Retry-After": str(seconds)})
        # The SDK checks these only for the stateless protocol, yet a proxy may have routed by them in either.
        expected = {inbound.MCP_METHOD_HEADER: call.method, inbound.MCP_NAME_HEADER: call.name}
        for header, value in expected.items():
            if value and any(inbound.decode_header_value(given) != value for given in headers.getlist(header)):
                return _error(body, 400, HEADER_MISMATCH, f"The {header} header does not match the request's body.")
        return None


class _Guarded:
    """Starlette takes an object for an ASGI application, where it would take a function for an endpoint."""

    def __init__(self, serve: Callable[[Scope, Receive, Send], Awaitable[None]]) -> None:
        self._serve = serve

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._serve(scope, receive, send)


def _describe(call: Call, body: Json) -> None:
    call.method = _text(body.get("method"))
    call.name = _text(object_at(body, "params").get(inbound.NAME_BEARING_METHODS.get(call.method, "")))
    if trace_id_in(given := _text(object_at(body, "params", "_meta").get("traceparent"))):
        call.traceparent = given


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _error(body: Json, status: int, code: int, message: str, headers: dict[str, str] | None = None) -> Response:
    key = body.get("id") if isinstance(body.get("id"), str | int) else None
    return JSONResponse({"jsonrpc": "2.0", "id": key, "error": {"code": code, "message": message}}, status, headers)
