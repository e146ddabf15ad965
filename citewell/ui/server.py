"""Serves the chat on this machine."""

import asyncio
import os
from collections.abc import Callable
from functools import partial

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.web.bootstrap import load_config_options

from citewell.api.guard import is_from_this_machine
from citewell.ingest.file_kinds import LARGEST_BYTES
from citewell.servers.transport import LOOPBACK, listening, run_app
from citewell.ui.frame import draw_page, on_error
from citewell.ui.session import Site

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


def serve(site: Site, port: int, on_listening: Callable[[str], None]) -> None:
    with listening(LOOPBACK, port) as (listener, url):
        log_level = "info" if os.environ.get("CITEWELL_DEBUG") else "critical"  # or it prints tracebacks
        load_config_options({**_OPTIONS, "server.port": listener.getsockname()[1], "logger.level": log_level})
        app = st.App(partial(draw_page, site), middleware=[Middleware(_LocalOnly)], on_script_error=on_error)
        on_listening(url)
        asyncio.run(run_app(app, listener))


class _LocalOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                added = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "same-origin"}
                MutableHeaders(scope=message).update(added)
            await send(message)

        if scope["type"] == "lifespan" or is_from_this_machine(Headers(scope=scope)):
            await self._app(scope, receive, with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("The chat serves only its own pages, on this machine.", 403)(scope, receive, send)
