"""What the gateway needs of its connection to a server, however that is reached."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Protocol

from mcp.types import CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY, PROTOCOL_VERSION_META_KEY
from mcp.types.version import LATEST_MODERN_VERSION

from citewell.core.errors import AccessDeniedError, CitewellError
from citewell.core.json_values import Json

OnNotice = Callable[[str, Json], Awaitable[None]]

LISTEN = "subscriptions/listen"
PROGRESS = "notifications/progress"
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
OWN_INFO = {"name": "citewell-gateway", "version": version("citewell")}


class UnavailableError(CitewellError):
    """The server is down, busy or garbled."""


class UnreachedError(UnavailableError):
    """The request never left, so it may be sent to another replica whatever it does."""


class BrokenOffError(UnavailableError):
    """The connection ended with no reply. The server may have done what it was asked."""


class TimedOutError(CitewellError):
    pass


class TokenRefusedError(AccessDeniedError):
    """With a 401, so the server did nothing and the call may be made again."""


async def _ignore(*_: object) -> None:
    pass


async def always() -> bool:
    return True


@dataclass(frozen=True)
class Request:
    method: str
    params: Json = field(default_factory=dict)
    capabilities: Json = field(default_factory=dict)  # the caller's, so that a server asks only what it can answer
    headers: Mapping[str, str] = field(default_factory=dict)
    on_notice: OnNotice = _ignore
    may_repeat: Callable[[], Awaitable[bool]] = always  # only a tool can change anything
    is_retry: bool = False

    @property
    def modern_params(self) -> Json:
        envelope = {
            PROTOCOL_VERSION_META_KEY: LATEST_MODERN_VERSION,
            CLIENT_CAPABILITIES_META_KEY: self.capabilities,
            CLIENT_INFO_META_KEY: OWN_INFO,
        }
        return {**self.params, "_meta": {**self.params.get("_meta", {}), **envelope}}


class Link(Protocol):
    version: str  # the server's own, once it has told it
    is_up: bool  # if not, calls fail at once
    problem: str  # what is wrong, even if it is up; for the operator alone

    async def send(self, request: Request, token: str | None) -> Json:
        """The result. The server's own error is raised as an MCPError."""

    async def run(self) -> None:
        """Watches over the server until cancelled."""


def too_large(limit: int) -> CitewellError:
    return CitewellError(f"sent a result over the limit of {limit / 2**20:g} MB. Ask for less")
