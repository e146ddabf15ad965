"""Runs a server for outside clients."""

import re
import signal
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import TYPE_CHECKING

import uvicorn
from starlette.types import ASGIApp

from citewell.core.errors import CitewellError, UsageError
from citewell.core.names import is_web_address
from citewell.servers.traffic import Traffic
from citewell.telemetry.health import GRACE_SECONDS, Health, beat

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer

LOOPBACK = "127.0.0.1"

_SECONDS_AFTER_CTRL_C = 5
_SECONDS_OF_A_STUCK_LOOP = 60


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    url: str | None = None  # by which it is called, if that is not where it listens
    audience: str | None = None

    def __post_init__(self) -> None:
        if self.url is not None and not (is_web_address(self.url) and re.fullmatch(r"[!#-\[\]-~]+", self.url)):
            raise UsageError("--url must be an address that starts with http:// or https://.")


async def serve_http(
    server: "MCPServer", address: Address, health: Health, on_listening: Callable[[str], None]
) -> None:
    """With no authentication, so for this machine alone."""
    with listening(address.host, address.port) as (listener, url):
        app = server.streamable_http_app(stateless_http=True, host=LOOPBACK)
        on_listening(f"{url}/mcp")
        await run_app(app, listener, health)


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


async def run_app(
    app: ASGIApp,
    listener: socket.socket,
    health: Health | None = None,
    tls: ssl.SSLContext | None = None,
    on_stop: Callable[[], None] = lambda: None,
) -> None:
    """Until Ctrl-C, or until it has drained. `on_stop` is called before the wait for what is in flight."""
    traffic = Traffic(app, health := health or Health())
    config = uvicorn.Config(traffic, log_level="warning", timeout_graceful_shutdown=_SECONDS_AFTER_CTRL_C)
    config.load()
    config.ssl = tls
    await _Server(config, health, on_stop, traffic.end_streams).serve([listener])


class _Server(uvicorn.Server):
    """Keeps SIGTERM from uvicorn, which would raise it again at the end.

    And sse-starlette watches `should_exit`, on which it would cut off the replies to clients of the earlier protocol.
    """

    def __init__(self, config: uvicorn.Config, health: Health, *on_stop: Callable[[], None]) -> None:
        super().__init__(config)
        self._health = health
        self._on_stop = on_stop

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGTERM:
            self._health.terminate()
            return
        self.force_exit |= self._health.stop.is_set()
        super().handle_exit(sig, frame)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._health.is_started = True  # the socket holds requests already, and the lifespan may start children
        await super().startup(sockets)

    async def on_tick(self, counter: int) -> bool:
        beat(_SECONDS_OF_A_STUCK_LOOP)
        if self._health.stop.is_set():
            self.config.timeout_graceful_shutdown = GRACE_SECONDS
            return True
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for action in self._on_stop:
            action()
        await super().shutdown(sockets)
