"""One registered server: its token, its deadline, and its share of the gateway."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

import anyio

from citewell.auth.exchange import Exchanges
from citewell.auth.identity import Identity
from citewell.core.errors import AccessDeniedError, CitewellError
from citewell.core.json_values import Json
from citewell.core.words import fits_a_header
from citewell.gateway.links import (
    BrokenOffError,
    Link,
    Request,
    TimedOutError,
    TokenRefusedError,
    UnavailableError,
    UnreachedError,
)
from citewell.gateway.list_cache import ListCache
from citewell.gateway.registry import Entry
from citewell.telemetry.metrics import count_retry

_MOST_CALLS_AT_ONCE = 256
_MOST_TOOLS_NOTED = 500
_MOST_SENDS = 3
_MOST_CONNECTIONS = 8  # a load balancer may pick a dead replica several times running


@dataclass(eq=False)
class Upstream:
    name: str
    entry: Entry
    link: Link
    exchanges: Exchanges | None  # None if the gateway does not authenticate
    lists: ListCache = field(default_factory=ListCache)
    calls: int = 0
    tools: set[str] = field(default_factory=set)  # that it has listed, and that may so be named in metrics

    @property
    def prefix(self) -> str:
        return self.entry.prefix or ""

    @property
    def health(self) -> Literal["up", "unhealthy", "down"]:
        return "down" if not self.link.is_up else "unhealthy" if self.link.problem else "up"

    def note_tools(self, names: Iterable[str]) -> None:
        self.tools.update(islice(set(names) - self.tools, _MOST_TOOLS_NOTED - len(self.tools)))

    async def call(self, identity: Identity, request: Request, most_seconds: float | None = None) -> Json:
        seconds = min(self.entry.timeout_seconds, most_seconds or self.entry.timeout_seconds)
        if self.calls >= _MOST_CALLS_AT_ONCE:
            raise UnavailableError(f"The server {self.name} has too many calls under way. Try again later.")
        self.calls += 1
        try:
            with anyio.move_on_after(seconds):
                return await self._send_to_any_replica(identity, request)
        finally:
            self.calls -= 1
        raise TimedOutError(f"The server {self.name} did not reply in {seconds:g} s.")

    async def send(self, identity: Identity, request: Request) -> Json:
        """With no deadline."""
        if not self.link.is_up:
            raise UnavailableError(f"The server {self.name} is down.{self._whom_to_tell}")
        token = await self._token(identity)
        try:
            with self._named():
                return await self.link.send(request, token)
        except TokenRefusedError:
            if (renewed := await self._token(identity, refused=token or "")) == token:
                raise
        with self._named():
            return await self.link.send(request, renewed)

    async def _send_to_any_replica(self, identity: Identity, request: Request) -> Json:
        connections = sends = 0
        while True:
            try:
                return await self.send(identity, request)
            except (UnreachedError, BrokenOffError) as error:
                connections, sends = connections + 1, sends + isinstance(error, BrokenOffError)
                if connections == _MOST_CONNECTIONS or sends == _MOST_SENDS or not self.link.is_up:
                    raise
                if isinstance(error, BrokenOffError) and not await request.may_repeat():
                    raise
            count_retry(self.name)
            request = replace(request, is_retry=True)

    async def _token(self, identity: Identity, refused: str = "") -> str | None:
        if variable := self.entry.token_env:
            if not ((token := os.environ.get(variable, "").strip()) and fits_a_header(token)):
                raise CitewellError(f"The gateway has no token for {self.name} in {variable}.")
            return token
        if not (self.exchanges and (audience := self.entry.own_audience)):
            return None
        if audience.removesuffix("/") in identity.audiences:
            raise AccessDeniedError(f"Your token is valid at {self.name} too. Get one for the gateway alone.")
        return await self.exchanges.token_for(identity, audience, self.entry.scope, refused)

    @property
    def _whom_to_tell(self) -> str:
        return f" Its owner is {self.entry.owner}." * bool(self.entry.owner)

    @contextmanager
    def _named(self) -> Iterator[None]:
        """A link's errors say what the server did, without naming it."""
        try:
            yield
        except CitewellError as error:
            error.args = (f"The server {self.name} {error}.{self._whom_to_tell}",)
            raise
