"""Puts the gateway's routes together."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from citewell.gateway.fleet import Fleet
from citewell.gateway.front import Front
from citewell.gateway.listening import Listeners
from citewell.gateway.protocol import gateway_server
from citewell.telemetry.health import Health


def gateway_application(
    front: Front, fleet: Fleet, listeners: Listeners, health: Health, size_limit: int, routes: Sequence[Route]
) -> Starlette:
    sessions = StreamableHTTPSessionManager(
        gateway_server(fleet, front.door, listeners), stateless=True, max_request_body_size=size_limit
    )

    async def healthz(_: Request) -> JSONResponse:
        if (status := await run_in_threadpool(health.readiness)) != "ok":
            return JSONResponse({"status": status, "detail": "The gateway's log says why."}, 503)
        return JSONResponse({"status": "ok"})

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with fleet.running(), sessions.run():
            yield

    mcp = Route("/mcp", front.before(sessions.handle_request, is_mcp=True))
    return Starlette(routes=[mcp, Route("/healthz", healthz), *front.door.metadata_routes, *routes], lifespan=lifespan)
