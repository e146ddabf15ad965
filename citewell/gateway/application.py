"""Puts the gateway's routes together."""

import asyncio
import signal
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from citewell.auth.door import Door
from citewell.gateway.audit import Audit
from citewell.gateway.fleet import Fleet
from citewell.gateway.front import Front
from citewell.gateway.listening import Listeners
from citewell.gateway.protocol import gateway_server


def gateway_application(
    door: Door, front: Front, fleet: Fleet, audit: Audit, size_limit: int, routes: Sequence[Route]
) -> Starlette:
    listeners = Listeners(fleet)
    sessions = StreamableHTTPSessionManager(
        gateway_server(fleet, door, listeners), stateless=True, max_request_body_size=size_limit
    )

    async def healthz(_: Request) -> JSONResponse:
        """A server that is down does not count, or it would take the gateway out of service with it."""
        if not audit.is_writable():
            return JSONResponse({"status": "failed", "detail": audit.problem}, 503)
        return JSONResponse({"status": "ok"})

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        _when_told_to_stop(listeners.close)
        async with fleet.running(), sessions.run():
            yield

    mcp = Route("/mcp", front.before(sessions.handle_request, is_mcp=True))
    return Starlette(routes=[mcp, Route("/healthz", healthz), *door.metadata_routes, *routes], lifespan=lifespan)


def _when_told_to_stop(action: Callable[[], None]) -> None:
    """Uvicorn waits for every stream before it ends the lifespan. It puts the first handlers back when it ends."""
    loop = asyncio.get_running_loop()

    def handle(uvicorns: Callable[..., object], *arguments: object) -> None:
        loop.call_soon_threadsafe(action)
        uvicorns(*arguments)

    for number in (signal.SIGINT, signal.SIGTERM):
        if callable(handler := signal.getsignal(number)):
            signal.signal(number, partial(handle, handler))
