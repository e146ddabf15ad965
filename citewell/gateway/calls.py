"""What the gateway knows of one request."""

import secrets
import time
from dataclasses import dataclass, field

import anyio

from citewell.auth.door import RefusalError
from citewell.auth.identity import Identity

CALL = "citewell.call"  # in the ASGI scope


@dataclass
class Call:
    """Filled in as the request passes through."""

    identity: Identity | None = None
    method: str = ""
    name: str = ""  # as it was asked for
    server: str = ""
    tool: str = ""  # as the server knows it
    is_listed: bool = False  # whether the server has named that tool, which a caller may have made up
    outcome: str = ""
    is_unanswered: bool = False
    refusal: RefusalError | None = None  # to be sent in place of the result
    traceparent: str = field(default_factory=lambda: f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-01")
    work: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    began: float = field(default_factory=time.perf_counter)

    @property
    def caller(self) -> Identity:
        if self.identity is None:
            raise RuntimeError("a call with no identity reached a handler")
        return self.identity
