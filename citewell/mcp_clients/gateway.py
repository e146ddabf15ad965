"""The gateway, as one signed-in user calls it."""

import asyncio
import base64
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import httpx2
from mcp import Client, MCPError
from mcp.client.session import ElicitationFnT
from mcp.client.streamable_http import streamable_http_client
from mcp.types.version import LATEST_MODERN_VERSION

from citewell.auth.http import trusted
from citewell.core.errors import AccessDeniedError, CitewellError, UsageError, innermost, one_line
from citewell.core.hosts import origin_of
from citewell.core.json_values import object_at

Result = TypeVar("Result")

_LARGEST_EVENT = 128 * 2**20  # the gateway has its own limit
_CONNECT_SECONDS = 10
_ROUTE_SECONDS = 60


class SignInNeededError(AccessDeniedError):
    pass


@dataclass(frozen=True)
class Gateway:
    """It keeps no connection, so any event loop may use it. `token` is told of one that was refused."""

    url: str
    token: Callable[[str | None], Awaitable[str]] = field(repr=False)
    advice: str  # how to sign in again
    on_claims: Callable[[str], Awaitable[None]] | None = None  # told what the next sign-in must ask the provider for

    async def route(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        async def call(http: httpx2.AsyncClient) -> dict[str, Any]:
            response = await http.request(method, origin_of(self.url) + path, json=body)
            if not (reply := _json(response)) or not response.is_success:
                raise CitewellError(f"The gateway answered {response.status_code} for {path}. Check its address.")
            return reply

        async with self.deadline(_ROUTE_SECONDS):
            return await self._signed_in(call)

    @asynccontextmanager
    async def deadline(self, seconds: float) -> AsyncIterator[None]:
        """For the whole of a call, where the HTTP client's own timeout would start again with each byte."""
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError as error:
            raise CitewellError(f"The gateway at {self.url} did not reply in {seconds:g} s.") from error

    async def use(
        self, work: Callable[[Client], Awaitable[Result]], on_elicitation: ElicitationFnT | None = None
    ) -> Result:
        async def call(http: httpx2.AsyncClient) -> Result:
            transport = streamable_http_client(self.url, http_client=http, max_sse_event_size=_LARGEST_EVENT)
            connected = partial(Client, mode=LATEST_MODERN_VERSION, validate_tool_results=False, cache=None)
            async with connected(transport, elicitation_callback=on_elicitation) as client:
                return await work(client)

        return await self._signed_in(call)

    async def _signed_in(self, call: Callable[[httpx2.AsyncClient], Awaitable[Result]]) -> Result:
        token = await self.token(None)
        try:
            return await self._with(token, call)
        except SignInNeededError:
            if (renewed := await self.token(token)) == token:
                raise
        return await self._with(renewed, call)

    async def _with(self, token: str, call: Callable[[httpx2.AsyncClient], Awaitable[Result]]) -> Result:
        try:
            async with httpx2.AsyncClient(
                verify=trusted(),
                headers={"Authorization": f"Bearer {token}"},
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                event_hooks={"response": [self._require_admitted]},
            ) as http:
                return await call(http)
        except Exception as raised:
            error = innermost(raised)
            cause = error.__cause__ if isinstance(error, MCPError) and error.__cause__ else error
            if isinstance(cause, httpx2.HTTPError):
                raise CitewellError(f"Cannot reach the gateway at {self.url} ({one_line(cause, 120)}).") from error
            if isinstance(cause, MCPError):
                raise CitewellError(f"The gateway answered: {one_line(cause)}") from error
            raise cause from None

    async def _require_admitted(self, response: httpx2.Response) -> None:
        if (status := response.status_code) not in (401, 403, 413, 422, 429, 503):
            return
        await response.aread()
        reply = _json(response)
        said = one_line(
            str(reply.get("detail") or object_at(reply, "error").get("message") or f"It answered {status}.")
        )
        if status == 401:
            if self.on_claims and (claims := _claims_in(response.headers.get("www-authenticate", ""))):
                await self.on_claims(claims)
            raise SignInNeededError(f"The gateway refused the sign-in. {said} {self.advice}")
        raise {403: AccessDeniedError, 422: UsageError}.get(status, CitewellError)(said)


def _claims_in(challenge: str) -> str:
    if found := re.search(r'\bclaims="([^"]+)"', challenge):
        with suppress(ValueError):
            return base64.b64decode(found[1]).decode()
    return ""


def _json(response: httpx2.Response) -> dict[str, Any]:
    try:
        return object_at(response.json())
    except ValueError:
        return {}
