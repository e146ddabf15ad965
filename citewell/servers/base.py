"""What every server shares: read-only tools, errors a caller can read, and /healthz."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from starlette.requests import Request
from starlette.responses import JSONResponse

from citewell.core.errors import CitewellError

READ_ONLY = ToolAnnotations(read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False)


def new_server(name: str, instructions: str, check_back_end: Callable[[], None]) -> MCPServer:
    server = MCPServer(name, instructions=instructions, version=version("citewell"), log_level=None)

    @server.custom_route("/healthz", methods=["GET"])  # type: ignore[untyped-decorator]
    async def healthz(_: Request) -> JSONResponse:
        try:
            await asyncio.to_thread(check_back_end)
        except CitewellError as error:
            return JSONResponse({"status": "failed", "detail": str(error)}, 503)
        return JSONResponse({"status": "ok"})

    return server


@contextmanager
def explained_to_caller() -> Iterator[None]:
    """Only a ToolError's text reaches an MCP client."""
    try:
        yield
    except CitewellError as error:
        raise ToolError(str(error)) from error
