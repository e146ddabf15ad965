"""Raw requests over one of the SDK's transports, to a server of either protocol era."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from mcp import MCPError
from mcp.shared.dispatcher import CallOptions
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from mcp.types import METHOD_NOT_FOUND, SERVER_INFO_META_KEY
from mcp.types.version import LATEST_HANDSHAKE_VERSION, LATEST_MODERN_VERSION

from citewell.core.json_values import Json, object_at
from citewell.gateway.links import LISTEN, OWN_INFO, PROGRESS, OnNotice, Request, UnavailableError

DISCOVER = Request("server/discover")


def is_modern(discovered: Json) -> bool:
    return LATEST_MODERN_VERSION in (discovered.get("supportedVersions") or ())


def version_in(result: Json) -> str:
    return str((object_at(result, "serverInfo") or object_at(result, "_meta", SERVER_INFO_META_KEY)).get("version", ""))


class Channel:
    def __init__(self, dispatcher: JSONRPCDispatcher[Any]) -> None:
        self._dispatcher = dispatcher
        self._legacy_headers: dict[str, str] | None = None
        self.closed = asyncio.Event()
        self.version = ""

    async def discover(self) -> bool:
        """Whether the server speaks the stateless protocol."""
        with suppress(MCPError):
            self.version = version_in(discovered := await self.send(DISCOVER))
            return is_modern(discovered)
        return False

    async def initialize(self) -> None:
        """It claims no capability: a request from the server would have no user to go to."""
        params = {"protocolVersion": LATEST_HANDSHAKE_VERSION, "capabilities": {}, "clientInfo": OWN_INFO}
        result = await self._dispatcher.send_raw_request("initialize", params, {"cancel_on_abandon": False})
        self.version = version_in(result)
        self._legacy_headers = {MCP_PROTOCOL_VERSION_HEADER: str(result.get("protocolVersion"))}
        await self._dispatcher.notify("notifications/initialized", None, {"headers": self._legacy_headers})

    async def send(self, request: Request) -> Json:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            await request.on_notice(PROGRESS, {"progress": progress, "total": total, "message": message})

        options: CallOptions = {"headers": self._legacy_headers or {}}
        if "progressToken" in request.params.get("_meta", {}):
            options["on_progress"] = on_progress
        if self._legacy_headers and request.method == LISTEN:
            raise MCPError(METHOD_NOT_FOUND, "Method not found")
        params = request.params if self._legacy_headers else request.modern_params
        try:
            return await self._dispatcher.send_raw_request(request.method, params, options)
        except ConnectionClosedError as error:
            raise UnavailableError("closed the connection") from error


@asynccontextmanager
async def opened_channel(transport: Any, on_notice: OnNotice) -> AsyncIterator[Channel]:
    async def on_request(_: Any, method: str, __: Any) -> Json:
        if method != "ping":
            raise MCPError(METHOD_NOT_FOUND, "Method not found")
        return {}

    async def on_notify(_: Any, method: str, params: Mapping[str, Any] | None) -> None:
        if method != PROGRESS:  # which goes to its own request
            await on_notice(method, dict(params or {}))

    async def run(*, task_status: Any) -> None:
        await dispatcher.run(on_request, on_notify, task_status=task_status)
        channel.closed.set()

    async with transport as (incoming, outgoing), anyio.create_task_group() as tasks:
        dispatcher: JSONRPCDispatcher[Any] = JSONRPCDispatcher(incoming, outgoing)
        channel = Channel(dispatcher)
        await tasks.start(run)
        yield channel
        tasks.cancel_scope.cancel()
