"""A stdio server, run as a child that is started again whenever it ends or hangs."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import anyio
import pydantic_core
from mcp import MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.shared.subscriptions import event_from_wire
from mcp.types import METHOD_NOT_FOUND

from citewell.core.errors import CitewellError, one_line
from citewell.core.json_values import Json
from citewell.gateway.channel import Channel, opened_channel
from citewell.gateway.links import LISTEN, Request, UnavailableError, too_large

_START_SECONDS = 30
_SECONDS_FOR_A_PING = 10
_BETWEEN_CHECKS = 10
_LONGEST_PAUSE = 30
_ALL_LISTS = {"toolsListChanged": True, "promptsListChanged": True, "resourcesListChanged": True}


class ChildLink:
    def __init__(
        self,
        command: Sequence[str],
        variables: Sequence[str],
        home: Path,
        limit: int,
        patience: Callable[[], float],
        on_change: Callable[[], None],
    ) -> None:
        """`patience` gives the seconds that one call may take, for all of which a busy child may be silent."""
        self._patience = patience
        self._doubted = asyncio.Event()
        self._command = command
        self._variables = variables
        self._home = home
        self._limit = limit
        self._on_change = on_change
        self._channel: Channel | None = None
        self._tried = asyncio.Event()
        self._is_legacy = self._has_started = False
        self.version = self.problem = ""
        self.is_up = True

    async def send(self, request: Request, token: str | None) -> Json:
        await self._tried.wait()
        if request.method == LISTEN:  # it is listened to once, for everyone
            raise MCPError(METHOD_NOT_FOUND, "Method not found")
        if self._channel is None:
            raise UnavailableError("is down")
        try:
            result = await self._channel.send(request)
        except anyio.get_cancelled_exc_class():
            self._doubted.set()
            raise
        if len(pydantic_core.to_json(result)) > self._limit:
            raise too_large(self._limit)
        return result

    async def run(self) -> None:
        pause = 0.25
        while True:
            began = time.monotonic()
            try:
                await self._supervise()
                self.problem = self.problem or "it ended"
            except Exception as error:
                self.problem = one_line(error, 200)
            self._set(None)
            pause = 0.25 if time.monotonic() - began > _LONGEST_PAUSE * 2 else min(2 * pause, _LONGEST_PAUSE)
            await asyncio.sleep(pause)

    async def _supervise(self) -> None:
        if unset := [name for name in self._variables if name not in os.environ]:
            raise CitewellError(f"the environment variable {unset[0]} is not set")
        program, *arguments = self._command
        environment = {name: os.environ[name] for name in self._variables}
        child = stdio_client(StdioServerParameters(command=program, args=arguments, env=environment, cwd=self._home))
        async with opened_channel(child, self._on_notice) as channel, anyio.create_task_group() as tasks:
            await self._greet(channel)
            self.version, self.problem = channel.version, ""
            self._set(channel)
            tasks.start_soon(_listen, channel)
            tasks.start_soon(self._require_replies, channel)
            await channel.closed.wait()
            tasks.cancel_scope.cancel()

    async def _greet(self, channel: Channel) -> None:
        """An old server may end or fall silent at a method that it does not know, so a failure tries the other way."""
        try:
            with anyio.fail_after(_START_SECONDS):
                if self._is_legacy or not await channel.discover():
                    await channel.initialize()
        except (TimeoutError, CitewellError, MCPError) as error:
            if not self._has_started:  # or one bad start would leave a modern server on the earlier protocol
                self._is_legacy = not self._is_legacy
            raise CitewellError(f"it did not start as an MCP server ({one_line(error, 120)})") from error
        self._has_started = True

    def _set(self, channel: Channel | None) -> None:
        was_up, self._channel, self.is_up = self.is_up, channel, channel is not None
        self._tried.set()
        if was_up or self.is_up:
            self._on_change()

    async def _require_replies(self, channel: Channel) -> None:
        """While it is silent, new calls fail at once. It is replaced when no call can still be waiting for it."""

        async def give_up() -> None:
            await asyncio.sleep(_SECONDS_FOR_A_PING)
            self.problem = "it has fallen silent"
            self._set(None)
            await asyncio.sleep(self._patience())
            channel.closed.set()

        while True:
            with anyio.move_on_after(_BETWEEN_CHECKS):
                await self._doubted.wait()
            self._doubted.clear()
            async with anyio.create_task_group() as waiting:
                waiting.start_soon(give_up)
                with suppress(MCPError, UnavailableError):  # an error is a reply too
                    await channel.send(Request("ping"))
                waiting.cancel_scope.cancel()
            if not (self.is_up or channel.closed.is_set()):
                self.problem = ""
                self._set(channel)

    async def _on_notice(self, method: str, params: Json) -> None:
        if event_from_wire(method, params):
            self._on_change()


async def _listen(channel: Channel) -> None:
    with suppress(MCPError, UnavailableError):
        await channel.send(Request(LISTEN, {"notifications": _ALL_LISTS}))
