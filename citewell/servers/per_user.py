"""Serves many users over HTTP. Each has a server built for them alone, so no tool has to remember to ask who calls."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from contextvars import ContextVar

from mcp.server.mcpserver import MCPServer, RequestStateSecurity
from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE, TransportSecuritySettings
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from citewell.auth.bodies import read_json
from citewell.auth.door import Door, RefusalError
from citewell.auth.identity import CALLER, Identity
from citewell.core.errors import CitewellError
from citewell.core.filters import Filters
from citewell.core.json_values import object_at
from citewell.core.sources import ASKED, Asked
from citewell.servers.base import STATE_SECURITY

ASKING: ContextVar[Asked] = ContextVar("asking")

_KEPT_SECONDS = 30
_MOST_KEPT = 256
_CHECKED_BY_THE_DOOR = TransportSecuritySettings(enable_dns_rebinding_protection=False)


class PerUser:
    def __init__(
        self,
        door: Door,
        build: Callable[[Identity, Filters], MCPServer],
        offered: Callable[[Identity], Hashable],
        traced: Callable[[object], AbstractContextManager[None]],
        state_key: bytes,
    ) -> None:
        """`offered` is what `build` takes from the store. It is read for each request, so that replicas agree.

        `traced` takes a request's traceparent. Replicas need the same `state_key` to resume each other's calls.
        """
        self._door = door
        self._build = build
        self._offered = offered
        self._traced = traced
        self._state_key = state_key
        self._kept: OrderedDict[tuple[Identity, Filters, Hashable], tuple[MCPServer, float]] = OrderedDict()
        self._logged: set[str] = set()

    def application(self, check: Callable[[], None]) -> Starlette:
        async def healthz(_: Request) -> JSONResponse:
            try:
                await run_in_threadpool(check)  # not among the threads that searches queue for
            except CitewellError as error:  # which may name a tenant or a database, and anyone may ask
                logging.getLogger(__name__).warning("Unhealthy: %s", error)
                return JSONResponse({"status": "failed", "detail": "The server's log says why."}, 503)
            return JSONResponse({"status": "ok"})

        return Starlette(routes=[Route("/mcp", self), Route("/healthz", healthz), *self._door.metadata_routes])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            identity = await self._door.identify(Headers(scope=scope))
            body, receive = await read_json(receive, DEFAULT_MAX_REQUEST_BODY_SIZE)
            asked = _asked_in(meta := object_at(body, "params", "_meta"))
            try:
                server = await self._server_for(identity, Filters(collections=asked.collections, tags=asked.tags))
            except CitewellError as error:
                logging.getLogger(__name__).error("%s", error)
                raise RefusalError(503, "The server cannot use its tenant's home. Its log says why.") from error
        except RefusalError as refusal:
            # The gateway tells its caller only the status. There are few reasons, so nobody can flood the log.
            if refusal.status in (401, 403) and str(refusal) not in self._logged:
                self._logged.add(str(refusal))
                logging.getLogger(__name__).warning("Refused a call: %s", refusal)
            await refusal.response(scope, receive, send)
            return
        server.streamable_http_app(stateless_http=True, transport_security=_CHECKED_BY_THE_DOOR)
        sessions = server.session_manager  # a new one, which keeps nothing beyond this request
        caller, asking = CALLER.set(identity), ASKING.set(asked)
        try:
            with self._traced(meta.get("traceparent") if body.get("method") == "tools/call" else None):
                async with sessions.run():
                    await sessions.handle_request(scope, receive, send)
        finally:
            CALLER.reset(caller)
            ASKING.reset(asking)

    async def _server_for(self, identity: Identity, filters: Filters) -> MCPServer:
        def build() -> MCPServer:
            STATE_SECURITY.set(RequestStateSecurity(keys=[self._state_key], bind_principal=lambda _: user))
            return self._build(identity, filters)

        key = (identity, filters, await run_in_threadpool(self._offered, identity))
        user, (server, built) = identity.key, self._kept.get(key, (None, 0.0))
        if server is None or time.monotonic() - built > _KEPT_SECONDS:
            server = await asyncio.to_thread(build)
            self._kept.pop(key, None)
            self._kept[key] = (server, time.monotonic())
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        return server


def _asked_in(meta: dict[str, object]) -> Asked:
    try:
        return Asked.model_validate(meta.get(ASKED) or {})
    except ValidationError as error:
        raise RefusalError(400, f"_meta's {ASKED} must be {{now, time_zone, collections, tags}}.") from error
