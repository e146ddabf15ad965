"""Offers one of our MCP servers to outside clients."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from citewell.app.workspace import Workspace
from citewell.core.access import principal_named
from citewell.servers.transport import serve_http


def serve(
    name: str,
    home: Path | None,
    model: str | None,
    base_url: str | None,
    reader: str | None,
    port: int | None,
    on_listening: Callable[[str], None],
) -> None:
    """Serves until stopped: over stdio, or over HTTP if `port` is given."""
    server = Workspace(home, model, base_url).server(name, principal_named(reader))
    asyncio.run(server.run_stdio_async() if port is None else serve_http(server, port, on_listening))
