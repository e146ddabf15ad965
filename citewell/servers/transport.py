"""Runs a server for outside clients."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import uvicorn
from starlette.types import ASGIApp

from citewell.core.errors import CitewellError

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer

# These servers do not authenticate, so they never listen beyond this machine.
LOOPBACK = "127.0.0.1"


async def serve_http(server: "MCPServer", port: int, on_listening: Callable[[str], None]) -> None:
    with listening(LOOPBACK, port) as (listener, url):
        app = server.streamable_http_app(stateless_http=True, host=LOOPBACK)
        on_listening(f"{url}/mcp")
        await run_app(app, listener)


@contextmanager
def listening(host: str, port: int) -> Iterator[tuple[socket.socket, str]]:
    """An open socket, and its URL."""
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        raise CitewellError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error
    with listener:
        yield listener, f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}"


async def run_app(app: ASGIApp, listener: socket.socket) -> None:
    await uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)).serve([listener])
