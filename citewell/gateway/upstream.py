"""One registered server: its token, its deadline, and its share of the gateway."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import anyio

from citewell.auth.exchange import Exchanges
from citewell.auth.identity import Identity
from citewell.core.errors import AccessDeniedError, CitewellError
from citewell.core.words import fits_a_header
from citewell.gateway.links import Json, Link, Request, TimedOutError, TokenRefusedError, UnavailableError
from citewell.gateway.list_cache import ListCache
from citewell.gateway.registry import Entry

_MOST_CALLS_AT_ONCE = 256


@dataclass(eq=False)
class Upstream:
    name: str
    entry: Entry
    link: Link
    exchanges: Exchanges | None  # None if the gateway does not authenticate
    lists: ListCache = field(default_factory=ListCache)
    calls: int = 0

    @property
    def prefix(self) -> str:
        return self.entry.prefix or ""

    @property
    def health(self) -> Literal["up", "unhealthy", "down"]:
        return "down" if not self.link.is_up else "unhealthy" if self.link.problem else "up"

    async def call(self, identity: Identity, request: Request, most_seconds: float | None = None) -> Json:
        seconds = min(self.entry.timeout_seconds, most_seconds or self.entry.timeout_seconds)
        if self.calls >= _MOST_CALLS_AT_ONCE:
            raise UnavailableError(f"The server {self.name} has too many calls under way. Try again later.")
        self.calls += 1
        try:
            with anyio.move_on_after(seconds):
                return await self.send(identity, request)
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
