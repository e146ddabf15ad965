"""How a call to another system ends badly. The kind decides what a sync may conclude from it."""

from collections.abc import Awaitable
from typing import TypeVar

from citewell.core.errors import AccessDeniedError, CitewellError

Result = TypeVar("Result")


class SourceError(CitewellError):
    """It did not give what was asked for. `status` is 0 where there was no reply."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class RefusedError(SourceError):
    """It understood and said no, with a 4xx. Asking again would change nothing."""

    @property
    def is_hidden(self) -> bool:
        """Forbidden, missing or gone, as opposed to a request that it found wrong."""
        return self.status in (403, 404, 410)


class UnavailableError(SourceError):
    """It is down, slow or garbled. Nothing is known from this."""


class RateLimitedError(UnavailableError):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message, 429)
        self.seconds = seconds


class SignedOutError(AccessDeniedError):
    """The token is missing, expired or wrong. Not a SourceError, so that no fallback for one call can hide it."""


async def unless_refused(call: Awaitable[Result]) -> Result | None:
    try:
        return await call
    except RefusedError:
        return None


async def unless_hidden(call: Awaitable[Result]) -> Result | None:
    try:
        return await call
    except RefusedError as error:
        if error.is_hidden:
            return None
        raise
