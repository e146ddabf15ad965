"""Serves the chat: to this machine, or to those who sign in."""

import asyncio
import os
import socket
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.web.bootstrap import load_config_options

from citewell.app.authentication import Authentication
from citewell.app.desks import Desks
from citewell.app.monitoring import watch
from citewell.app.sessions import Session, Sessions
from citewell.app.tenants import tenant_homes
from citewell.auth.door import is_from_this_machine
from citewell.core.access import Principal, principal_named
from citewell.core.errors import AccessDeniedError, UsageError
from citewell.core.hosts import browser_origin
from citewell.ingest.file_kinds import LARGEST_BYTES
from citewell.mcp_clients.gateway import Gateway
from citewell.servers.transport import LOOPBACK, Address, listening, run_app
from citewell.settings import DEFAULT_TENANT
from citewell.telemetry.health import GRACE_SECONDS, Health
from citewell.ui.frame import draw_page, on_error
from citewell.ui.session import Site
from citewell.ui.sign_in import ACCOUNT, COOKIE, SignedInOnly

# These win over any Streamlit settings that the user has for their own apps.
_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "logger.enableRich": False,  # it would print tracebacks whatever the level
    "runner.postScriptGC": False,  # with the models loaded it takes so long that polling would starve a question
    "server.address": LOOPBACK,
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.enableStaticServing": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": LARGEST_BYTES // 2**20,
    "theme.baseFontSize": 15,
    "theme.headingFontSizes": ["1.9rem", "1.4rem", "1.2rem"],
    "theme.light.primaryColor": "#1f64b8",
    "theme.dark.primaryColor": "#3f83d6",
}
# Whatever a document manages to put on the page, the browser fetches nothing from elsewhere.
_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline' blob:; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; font-src 'self' data:; frame-ancestors 'self'; form-action 'self'; base-uri 'self'"
)

SiteOf = Callable[[Desks, Principal, Gateway | None], Site]


def serve(
    auth: Authentication,
    open_desks: Callable[[Path], Desks],
    site_of: SiteOf,
    reader: str | None,
    address: Address,
    health: Health,
    on_listening: Callable[[str], None],
) -> None:
    auth.require_no_reader(reader)
    auth.require_fit_to_listen(address.host, auth.own.chat.url, "Set auth.chat.url.")
    if any(part.strip("/") for part in urlsplit(auth.own.chat.url or "")[2:]):
        raise UsageError("The chat needs a host of its own. Leave the path out of auth.chat.url.")
    principal = principal_named(reader)
    with ExitStack() as stack:
        homes = tenant_homes(auth.home, auth.settings)
        desks = {tenant: stack.enter_context(closing(open_desks(home))) for tenant, home in homes.items()}
        listener, url = stack.enter_context(listening(address.host, address.port))
        if auth.is_on:
            sessions = Sessions(auth, url := browser_origin(auth.own.chat.url or url))
            guard, site = Middleware(SignedInOnly, sessions), partial(_signed_in_site, sessions, desks, site_of)
        else:
            own = desks[DEFAULT_TENANT]
            own.own.workspace.gateway_for(principal)  # which refuses --as before any page is drawn
            guard, site = Middleware(_LocalOnly), partial(_local_site, own, principal, site_of)
        log_level = "info" if os.environ.get("CITEWELL_DEBUG") else "critical"  # or it prints tracebacks
        place = {"server.port": listener.getsockname()[1], "server.corsAllowedOrigins": [url]}
        load_config_options({**_OPTIONS, **place, "logger.level": log_level})
        app = st.App(partial(draw_page, site), middleware=[Middleware(_WithPolicy), guard], on_script_error=on_error)
        watch(health, [each.own.workspace for each in desks.values()])
        on_listening(url)
        _run(app, listener, health, desks.values())


def _run(app: ASGIApp, listener: socket.socket, health: Health, desks: Collection[Desks]) -> None:
    """A question outlives the request that asked it, so the server's own wait does not cover it."""
    deadline = 0.0

    def on_stop() -> None:
        nonlocal deadline
        deadline = time.monotonic() + GRACE_SECONDS
        for each in desks:
            each.take_no_more_jobs()

    asyncio.run(run_app(app, listener, health, on_stop=on_stop))
    for each in desks if health.stop.is_set() else ():  # not after Ctrl-C
        each.wait_for_questions(deadline)


def _local_site(desks: Desks, principal: Principal, site_of: SiteOf) -> Site:
    return site_of(desks, principal, desks.own.workspace.gateway_for(principal))


def _signed_in_site(sessions: Sessions, desks: Mapping[str, Desks], site_of: SiteOf) -> Site:
    """Asked for at every run of a page, as a window stays open past the end of its session."""
    cookie = st.context.cookies.get(COOKIE, "")

    def current() -> Session:
        return asyncio.run(sessions.session(cookie))

    identity = (session := current()).identity
    if not (own := desks.get(identity.tenant)):
        raise AccessDeniedError("This chat does not serve your organisation. Ask whoever runs it to add your tenant.")
    if st.session_state.setdefault("user", identity.key) != identity.key:  # it reconnected after another signed in
        st.session_state.clear()
        st.session_state.user = identity.key
    return replace(site_of(own, identity.principal, session.gateway), account_page=ACCOUNT, require_session=current)


class _WithPolicy:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                added = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "same-origin"}
                MutableHeaders(scope=message).update(added)
            await send(message)

        await self._app(scope, receive, with_policy)


class _LocalOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or is_from_this_machine(Headers(scope=scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("The chat serves only its own pages, on this machine.", 403)(scope, receive, send)
