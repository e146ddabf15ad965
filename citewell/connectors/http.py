"""One identity's HTTP requests, each bounded in time and size."""

import asyncio
import json
import random
from collections.abc import Awaitable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import httpx2

from citewell.auth.http import trusted
from citewell.connectors.credentials import CredentialSource
from citewell.core.errors import TooLargeError

Result = TypeVar("Result")

_LARGEST_REPLY = 128 * 2**20
_SHORTEST_WAIT = 1.0  # `Retry-After: 0` must not make a busy loop
_TIMEOUTS_TO_A_REPLY = 10  # the timeout is for silence; this bounds a reply that drips
_sleep = asyncio.sleep


@dataclass(frozen=True)
class Patience:
    attempts: int
    longest_wait: float

    async def wait(self, attempt: int, asked: float) -> None:
        """After this attempt has failed. With no seconds `asked` for, it backs off."""
        backoff = min(2.0 ** (attempt - 1), self.longest_wait)
        await _sleep(max(asked or backoff, _SHORTEST_WAIT) * random.uniform(1, 1.1))


FOR_SYNC = Patience(attempts=6, longest_wait=300)
FOR_A_PERSON = Patience(attempts=2, longest_wait=3)


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx2.Headers
    content: bytes = field(repr=False)
    url: httpx2.URL
    links: Mapping[str | None, Mapping[str, str]]  # of the Link header, by relation

    @cached_property
    def json(self) -> Any:
        """None if the body is not JSON."""
        try:
            return json.loads(self.content)
        except (ValueError, RecursionError):
            return None

    @property
    def messages(self) -> list[str]:
        """What an error's body says, under any of the keys that services use for that."""
        return list(dict.fromkeys(_messages(self.json)))


class Caller:
    """One identity's connections, for one run or live call."""

    def __init__(
        self, credential: CredentialSource, patience: Patience, timeout_seconds: float, is_delegated: bool = False
    ) -> None:
        self.credential = credential
        self.is_delegated = is_delegated  # the credential is a user's, and no app's key may stand in for it
        self.patience = patience
        self.timeout_seconds = timeout_seconds
        self._client = httpx2.AsyncClient(verify=trusted())
        self._started: set[asyncio.Future[Any]] = set()

    def start(self, work: Awaitable[Result]) -> asyncio.Future[Result]:
        """Work that ends with the caller at the latest."""
        self._started.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._forget)
        return task

    async def send(self, request: httpx2.Request, file_limit: int | None) -> Reply:
        """Once and as it is: it adds no credential and follows no redirect."""
        limit = file_limit or _LARGEST_REPLY
        request.extensions["timeout"] = httpx2.Timeout(self.timeout_seconds).as_dict()
        content = bytearray()
        async with (
            asyncio.timeout(self.timeout_seconds * _TIMEOUTS_TO_A_REPLY),
            aclosing(await self._client.send(request, stream=True)) as response,
        ):
            async for piece in response.aiter_bytes():
                content += piece
                if len(content) > (limit if response.is_success else _LARGEST_REPLY):
                    raise TooLargeError(limit)
        return Reply(response.status_code, response.headers, bytes(content), request.url, response.links)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._started:
            task.cancel()
        await asyncio.gather(*self._started, return_exceptions=True)
        await self._client.aclose()

    def _forget(self, task: asyncio.Future[Any]) -> None:
        """Or a sync would hold every document that it has fetched."""
        self._started.discard(task)
        if not task.cancelled():
            task.exception()  # its caller may have left at another task's error, and asyncio would log this one


def _messages(value: Any, depth: int = 0) -> list[str]:
    if isinstance(value, list):
        return [message for each in value[:5] for message in _messages(each, depth + 1)]
    if not isinstance(value, dict) or depth > 3:
        return [value] if isinstance(value, str) and value else []
    keys = ("message", "errorMessages", "error_description", "title", "detail", "error", "errors")
    known = [value[key] for key in keys if key in value]
    return _messages(known or [each for each in value.values() if depth and isinstance(each, str)], depth)
