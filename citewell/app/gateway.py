"""Runs the gateway."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from citewell.app.authentication import Authentication
from citewell.auth.exchange import Exchanges, secret_in
from citewell.auth.mtls import mtls_context
from citewell.auth.sign_in import HINTS, client_document
from citewell.core.errors import CitewellError
from citewell.core.hosts import origin_of
from citewell.gateway.application import gateway_application
from citewell.gateway.audit import Audit
from citewell.gateway.connections import connection_routes
from citewell.gateway.fleet import Fleet
from citewell.gateway.front import Front
from citewell.gateway.listening import Listeners
from citewell.gateway.rates import RateLimit
from citewell.gateway.routes import registry_routes
from citewell.servers.transport import listening, run_app
from citewell.telemetry.health import Health
from citewell.telemetry.probes import Probe

_CLIENT_PATH = "/client.json"
_MEGABYTE = 2**20


def serve_gateway(home: Path | None, host: str, port: int, health: Health, on_listening: Callable[[str], None]) -> None:
    with closing(Authentication(home)) as auth:
        auth.require_fit_to_listen(host, auth.settings.gateway.url, "Set gateway.url.")
        with listening(host, port) as (listener, origin):
            application, listeners = _application(auth, auth.settings.gateway.url or f"{origin}/mcp", health)
            on_listening(f"{origin}/mcp")
            asyncio.run(run_app(application, listener, health, on_stop=listeners.close))


def _application(auth: Authentication, url: str, health: Health) -> tuple[Starlette, Listeners]:
    settings, home = auth.settings.gateway, auth.home
    door = auth.door("gateway", url, settings.audience, {HINTS: _hints(auth, url)})
    exchanges = Exchanges(auth.exchanger(settings, "gateway"), auth.own.tenant_claim) if auth.is_on else None
    mtls = mtls_context(auth.settings.mtls, home, is_server=False) if auth.settings.mtls else None
    fleet = Fleet(
        home / settings.registry, settings.audience or url, exchanges, mtls, int(settings.max_result_mb * _MEGABYTE)
    )
    audit, size_limit = (
        Audit(home / settings.audit if settings.audit else None),
        int(settings.max_request_mb * _MEGABYTE),
    )
    front = Front(door, audit, RateLimit(settings.requests_per_minute), size_limit)
    routes = registry_routes(front, fleet, auth.own.curators)
    if auth.is_on:
        for grant in auth.own.grants.values():
            secret_in(grant)  # so that a missing one stops the start, not a user
        chat = [origin_of(auth.own.chat.url)] if auth.own.chat.url else []
        routes += connection_routes(front, auth.grants(url), auth.sealed(), chat)

        async def client(_: Request) -> JSONResponse:
            return JSONResponse(client_document(origin_of(url) + _CLIENT_PATH))

        routes.append(Route(_CLIENT_PATH, client))
    health.check = Probe(partial(_check, auth, fleet, audit))
    health.readings += fleet.readings
    listeners = Listeners(fleet)
    return gateway_application(front, fleet, listeners, health, size_limit, routes), listeners


def _check(auth: Authentication, fleet: Fleet, audit: Audit) -> None:
    """A server that is down does not count, or it would take the gateway out of service with it."""
    if not audit.is_writable():
        raise CitewellError(audit.problem)
    fleet.check()
    if auth.is_on and (auth.own.grants or not auth.provider):  # it keeps grants there, or a team's tokens
        auth.tokens.with_hash("")


def _hints(auth: Authentication, url: str) -> dict[str, Any]:
    """With no registered client, `citewell login` goes by the document that is served here."""
    document = origin_of(url) + _CLIENT_PATH if url.startswith("https://") else None
    return {"client_id": auth.own.client_id or document, "is_entra": auth.own.exchange == "entra"}
