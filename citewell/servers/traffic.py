"""Stands before every HTTP service: counts its requests, and sends its callers elsewhere while it drains."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPMethod

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from citewell.telemetry.health import Health
from citewell.telemetry.metrics import count_request, in_flight

_HUNG_UP = 499  # as nginx has it
_SECONDS_TO_END_A_STREAM = 1  # in which its own server may end it in better order


class Traffic:
    def __init__(self, app: ASGIApp, health: Health) -> None:
        self._app = app
        self._health = health
        self._streams: set[anyio.CancelScope] = set()

    def end_streams(self) -> None:
        """They never end by themselves, so each would use up the time that calls are given."""
        for stream in self._streams:
            stream.deadline = anyio.current_time() + _SECONDS_TO_END_A_STREAM

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        status, is_open, began = _HUNG_UP, False, time.perf_counter()
        is_stream = Headers(scope=scope).get("mcp-method") == "subscriptions/listen"
        is_unready = self._health.is_draining and scope["path"] == "/healthz"
        app = JSONResponse({"status": "draining"}, 503) if is_unready else self._app

        async def watched(message: Message) -> None:
            nonlocal status, is_open
            is_open = message["type"] == "http.response.start" or message.get("more_body", False)
            if message["type"] == "http.response.start":
                status = message["status"]
                if self._health.is_draining:  # a load balancer moves only new connections
                    message.setdefault("headers", [])
                    MutableHeaders(scope=message)["connection"] = "close"
            await send(message)

        try:
            with self._stream() if is_stream else in_flight():
                await app(scope, receive, watched)
            if is_stream and is_open:
                await send({"type": "http.response.body"})
        except Exception:
            status = 500
            raise
        finally:
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = "/healthz" if is_unready else getattr(scope.get("route"), "path", None) or "other"
            count_request(method, route, status, None if is_stream else time.perf_counter() - began)

    @contextmanager
    def _stream(self) -> Iterator[None]:
        with anyio.CancelScope() as stream:
            self._streams.add(stream)
            try:
                yield
            finally:
                self._streams.remove(stream)
