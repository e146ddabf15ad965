"""A server over Streamable HTTP.

A stateless call is one POST, so it is relayed as it is. An SDK client for each would cost as much again as the rest.
"""

import asyncio
import ssl
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

import anyio
import httpx2
import pydantic_core
from mcp import MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import inbound
from mcp.types import METHOD_NOT_FOUND, ErrorData
from mcp.types.version import LATEST_MODERN_VERSION

from citewell.core.errors import AccessDeniedError, CitewellError, innermost, one_line
from citewell.core.hosts import origin_of
from citewell.core.json_values import Json, object_at
from citewell.gateway.channel import DISCOVER, is_modern, opened_channel, version_in
from citewell.gateway.links import (
    LISTEN,
    OWN_INFO,
    BrokenOffError,
    Request,
    TokenRefusedError,
    UnavailableError,
    UnreachedError,
    too_large,
)

_REQUEST_ID = 1
_CONNECT_SECONDS = 3
_PROBE_SECONDS = 5
# Behind a load balancer a failed probe may have met one dead replica of several, so it takes many in a row.
_DOUBT_OF_THE_DEAD = 12
_DOUBT_OF_A_TIMEOUT = 4  # a connection that is refused or reset adds 1
_BETWEEN_PROBES = {"up": 5, "doubted": 0.02, "down": 1}
# Idle connections are dropped before uvicorn's 5 s, or a call could go out on one that it is closing.
_POOL = httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=3)
_NO_POOL = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
_USER_AGENT = f"{OWN_INFO['name']}/{OWN_INFO['version']}"
_EVENT_TOO_LARGE = "SSE stream failed: Server-sent event exceeded"  # the SDK has no type for it
_BROKE_OFF = "broke off the call"
_NOT_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout)
_NO_DEADLINE = httpx2.Timeout(None, connect=_CONNECT_SECONDS)  # the caller bounds each call


class _NotUnderstoodError(UnavailableError):
    """A 4xx that is no reply to the request."""


class HttpLink:
    def __init__(self, url: str, tls: ssl.SSLContext, limit: int, on_change: Callable[[], None]) -> None:
        self._url = httpx2.URL(url)
        self._tls = tls
        self._limit = limit
        self._on_change = on_change
        self._pool = httpx2.AsyncClient(verify=tls, limits=_POOL)
        self._anew = httpx2.AsyncClient(verify=tls, limits=_NO_POOL)  # a pooled connection may lead to the dead
        self._is_modern: bool | None = None
        self._doubted = asyncio.Event()
        self._replies = 0
        self.version = self.problem = ""
        self.is_up = True

    async def send(self, request: Request, token: str | None) -> Json:
        may_have_left = False
        try:
            if self._is_modern is None:
                self._is_modern = await self._discover(token, request.is_retry)
            may_have_left = True
            return await (self._post if self._is_modern else self._in_a_session)(request, token)
        except _NotUnderstoodError:
            self._is_modern = None  # another version may have taken its place
            raise
        except anyio.get_cancelled_exc_class():
            if request.method != LISTEN:
                self._doubted.set()
            raise
        except (httpx2.HTTPError, OSError) as error:
            self._doubted.set()
            if may_have_left and not isinstance(error, _NOT_CONNECTED):
                raise BrokenOffError(_BROKE_OFF) from error
            raise UnreachedError("cannot be reached") from error

    async def run(self) -> None:
        doubt = 0
        async with self._pool, self._anew:
            while True:
                self._doubted.clear()
                replies, health = self._replies, f"{origin_of(str(self._url))}/healthz"
                try:
                    status = (await self._pool.get(health, timeout=_PROBE_SECONDS)).status_code
                    doubt, self.problem = 0, f"its health check answers {status}" * (status >= 500)
                except (httpx2.HTTPError, OSError) as error:
                    is_slow = isinstance(error, httpx2.TimeoutException)
                    # A server that is only busy, or has another replica, goes on answering calls.
                    doubt = doubt + (_DOUBT_OF_A_TIMEOUT if is_slow else 1) if self._replies == replies else 0
                    self.problem = (
                        f"its health check takes over {_PROBE_SECONDS} s" if is_slow else one_line(error, 200)
                    )
                if self.is_up != (doubt < _DOUBT_OF_THE_DEAD):
                    self.is_up, self._is_modern = not self.is_up, None
                    self._on_change()
                with anyio.move_on_after(_BETWEEN_PROBES["down" if not self.is_up else "doubted" if doubt else "up"]):
                    await self._doubted.wait()

    async def _discover(self, token: str | None, is_retry: bool) -> bool:
        with suppress(MCPError, _NotUnderstoodError):
            self.version = version_in(discovered := await self._post(replace(DISCOVER, is_retry=is_retry), token))
            return is_modern(discovered)
        return False

    async def _post(self, request: Request, token: str | None) -> Json:
        headers = {
            **request.headers,
            **_bearer(token),
            "accept": "application/json, text/event-stream",
            "content-type": "application/json",
            "user-agent": _USER_AGENT,
            inbound.MCP_PROTOCOL_VERSION_HEADER: LATEST_MODERN_VERSION,
            inbound.MCP_METHOD_HEADER: request.method,
        }
        if key := inbound.NAME_BEARING_METHODS.get(request.method):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(request.params[key])
        body = {"jsonrpc": "2.0", "id": _REQUEST_ID, "method": request.method, "params": request.modern_params}
        # Not built by the pool, which would send one user's cookies with another's call.
        sent = httpx2.Request(
            "POST",
            self._url,
            headers=httpx2.Headers(headers, "latin-1"),  # as the caller's were read
            content=pydantic_core.to_json(body),
            extensions={"timeout": _NO_DEADLINE.as_dict()},
        )
        async with aclosing(await (self._anew if request.is_retry else self._pool).send(sent, stream=True)) as response:
            self._replies += 1
            await _require_admitted(response)
            if slashed := _with_missing_slash(response):
                self._url = slashed
                return await self._post(request, token)
            if response.headers.get("content-type", "").startswith("text/event-stream"):
                return _result(await self._last_event(response, request), response.status_code)
            content = bytearray()
            async for piece in response.aiter_bytes():
                content += piece
                if len(content) > self._limit:
                    raise too_large(self._limit)
            return _result(_decoded(content), response.status_code)

    async def _last_event(self, response: httpx2.Response, request: Request) -> Json:
        try:
            async for event in httpx2.EventSource(response, self._limit):
                if "result" in (message := _decoded(event.data)) or "error" in message:
                    return message
                if isinstance(method := message.get("method"), str):
                    await request.on_notice(method, object_at(message, "params"))
        except httpx2.SSEError as error:
            raise too_large(self._limit) from error
        raise BrokenOffError(_BROKE_OFF)

    async def _in_a_session(self, request: Request, token: str | None) -> Json:
        """For a server of the earlier protocol: a session for each call, so that none is shared between users."""
        if request.method == LISTEN:
            raise MCPError(METHOD_NOT_FOUND, "Method not found")
        hooks = {"response": [_require_admitted]}
        http = httpx2.AsyncClient(verify=self._tls, headers=_bearer(token), timeout=_NO_DEADLINE, event_hooks=hooks)
        transport = streamable_http_client(str(self._url), http_client=http, max_sse_event_size=self._limit)
        is_greeted = False
        try:
            async with http, opened_channel(transport, request.on_notice) as channel:
                await channel.initialize()
                self.version, is_greeted = channel.version, True
                result = await channel.send(request)
        except Exception as raised:
            error = innermost(raised)
            if not is_greeted:
                self._is_modern = None
            if isinstance(error, MCPError) and error.message.startswith(_EVENT_TOO_LARGE):
                raise too_large(self._limit) from error
            if isinstance(error, MCPError) and not is_greeted:
                raise UnavailableError("does not answer as an MCP server") from error
            if is_greeted and isinstance(error, _NOT_CONNECTED):  # by a later request of the session, maybe
                raise BrokenOffError(_BROKE_OFF) from error
            raise error from None
        if len(pydantic_core.to_json(result)) > self._limit:
            raise too_large(self._limit)
        return result


def _bearer(token: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"} if token else {}


def _with_missing_slash(response: httpx2.Response) -> httpx2.URL | None:
    """The one redirect that is followed, as any other could lead the token elsewhere."""
    url = response.request.url
    slashed = url.copy_with(raw_path=url.raw_path + b"/")
    is_meant = response.headers.get("location", "").endswith(slashed.raw_path.decode())
    return slashed if response.status_code in (307, 308) and is_meant and not url.path.endswith("/") else None


async def _require_admitted(response: httpx2.Response) -> None:
    if response.request.method == "POST" and response.status_code in (401, 403):
        kind = TokenRefusedError if response.status_code == 401 else AccessDeniedError
        raise kind(f"refused the token that was made for it ({response.status_code})")


def _decoded(content: bytearray | str) -> Json:
    with suppress(ValueError):
        return object_at(pydantic_core.from_json(content))
    return {}


def _result(message: Json, status: int) -> Json:
    result: Any = message.get("result")
    if isinstance(result, dict) and status == 200:
        return result
    with suppress(ValueError):
        if status == 200 or message.get("id") == _REQUEST_ID:
            raise MCPError.from_error_data(ErrorData.model_validate(message.get("error")))
    if status == 503:
        raise UnavailableError("cannot take calls for now (503). Try again later")
    kind: type[CitewellError] = _NotUnderstoodError if 400 <= status < 500 and status != 429 else UnavailableError
    raise kind(f"answered {status}, and not as an MCP server")
