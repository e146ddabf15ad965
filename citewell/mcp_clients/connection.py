"""A connection to an outside MCP server, kept open between questions and reopened after a failure."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import Context
from functools import partial
from pathlib import Path
from typing import TypeVar

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.session import ElicitationFnT
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from citewell.core.errors import AccessDeniedError, CitewellError, one_line
from citewell.core.words import fits_a_header
from citewell.settings import SourceSettings

Result = TypeVar("Result")


class Connection:
    def __init__(self, settings: SourceSettings, home: Path, on_elicitation: ElicitationFnT | None) -> None:
        self._client = partial(Client, elicitation_callback=on_elicitation)
        self._settings = settings
        self._home = home
        self._holder: asyncio.Task[None] | None = None
        self._ready: asyncio.Future[Client]
        self._denied = False

    async def use(self, work: Callable[[Client], Awaitable[Result]]) -> Result:
        if self._holder is None or self._holder.done() or self._holder.cancelling():
            self._ready = asyncio.get_running_loop().create_future()
            # In a context of its own, as it outlives the question that happens to open it.
            self._holder = asyncio.create_task(self._hold(self._ready), context=Context())
        holder = self._holder
        try:
            return await work(await asyncio.shield(self._ready))
        except Exception as error:
            holder.cancel()
            if self._denied:
                variable = self._settings.token_env
                advice = f"Check the token in {variable}." if variable else "Name a token's variable in token_env."
                raise AccessDeniedError(f"the server refused access. {advice}") from error
            raise

    async def close(self) -> None:
        if self._holder:
            self._holder.cancel()
            await asyncio.wait([self._holder], timeout=5)

    async def _hold(self, ready: asyncio.Future[Client]) -> None:
        # A task of its own, since a client must be closed by the task that opened it.
        self._denied = False
        try:
            async with self._stdio() if self._settings.command else self._http() as client:
                ready.set_result(client)
                await asyncio.Event().wait()
        except Exception as error:
            if not ready.done():
                ready.set_exception(CitewellError(f"cannot connect: {one_line(error)}"))
                ready.exception()  # the caller may have timed out and gone

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Client]:
        program, *arguments = self._settings.command or []
        environment = {name: _variable(name) for name in self._settings.env}
        parameters = StdioServerParameters(command=program, args=arguments, env=environment, cwd=self._home)
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with self._client(stdio_client(parameters, errlog=log)) as client:
                    yield client
            except Exception as error:
                log.seek(0)
                said = log.read().strip().rpartition("\n")[2] or one_line(error)
                for secret in filter(None, environment.values()):
                    said = said.replace(secret, "***")
                raise CitewellError(f"{program}: {said}") from error

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Client]:
        async def note_denial(response: httpx2.Response) -> None:
            self._denied = response.status_code in (401, 403)

        variable = self._settings.token_env
        headers = {"Authorization": f"Bearer {_token(variable)}"} if variable else {}
        async with AsyncExitStack() as stack:
            http = await stack.enter_async_context(
                # The source's own timeout bounds each call.
                httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [note_denial]})
            )
            yield await stack.enter_async_context(
                self._client(streamable_http_client(str(self._settings.url), http_client=http))
            )


def _variable(name: str) -> str:
    if name not in os.environ:
        raise CitewellError(f"the environment variable {name} is not set")
    return os.environ[name]


def _token(name: str) -> str:
    token = _variable(name).strip()
    if not (token and fits_a_header(token)):
        raise CitewellError(f"{name} does not hold a token")
    return token
