"""Runs a server for outside clients."""

import socket
from collections.abc import Callable

import uvicorn
from mcp.server.mcpserver import MCPServer

from citewell.core.errors import CitewellError

# These servers do not authenticate, so they never listen beyond this machine.
_LOOPBACK = "127.0.0.1"


async def serve_http(server: MCPServer, port: int, on_listening: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise CitewellError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error
    with listener:
        app = server.streamable_http_app(stateless_http=True, host=_LOOPBACK)
        on_listening(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/mcp")
        await uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)).serve([listener])
