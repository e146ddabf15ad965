"""Runs a server for outside clients."""

import re
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import uvicorn
from starlette.types import ASGIApp

from citewell.core.errors import CitewellError, UsageError
from citewell.core.names import is_web_address

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    url: str | None = None  # by which it is called, if that is not where it listens
    audience: str | None = None

    def __post_init__(self) -> None:
        if self.url is not None and not (is_web_address(self.url) and re.fullmatch(r"[!#-\[\]-~]+", self.url)):
            raise UsageError("--url must be an address that starts with http:// or https://.")


async def serve_http(server: "MCPServer", address: Address, on_listening: Callable[[str], None]) -> None:
    """With no authentication, so for this machine alone."""
    with listening(address.host, address.port) as (listener, url):
        app = server.streamable_http_app(stateless_http=True, host=LOOPBACK)
        on_listening(f"{url}/mcp")
        await run_app(app, listener)


@contextmanager
def listening(host: str, port: int, is_tls: bool = False) -> Iterator[tuple[socket.socket, str]]:
    """An open socket, and its URL."""
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        raise CitewellError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error
    with listener:
        # Connections inherit it. asyncio does not set it on a socket that it is given, and replies would wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener, f"http{'s' * is_tls}://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}"


async def run_app(app: ASGIApp, listener: socket.socket, tls: ssl.SSLContext | None = None) -> None:
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
    config.load()
    config.ssl = tls
    await uvicorn.Server(config).serve([listener])
