"""A JSON line for every call. It holds no token, argument or result."""

import json
import logging
import os
import secrets
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import anyio

from citewell.auth.door import RefusalError
from citewell.auth.identity import Identity
from citewell.core.errors import UsageError
from citewell.telemetry.traceparent import trace_id_in

_LONGEST_NAME = 200


@dataclass
class Call:
    """One request, as it is learnt."""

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


class Audit:
    def __init__(self, path: Path | None) -> None:
        """With no path, it goes to stdout."""
        self._path = path
        self.problem = ""
        self._lacking = b""  # the latest line that could not be written
        try:
            self._write(b"")
        except OSError as error:
            raise UsageError(f"Cannot write the audit log {path}: {error.strerror}. Correct gateway.audit.") from error

    def record(self, call: Call) -> None:
        # A URI's query may hold what a call's arguments would.
        name = call.tool or (call.name.partition("?")[0] if call.method == "resources/read" else call.name)
        line = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "user": call.identity and call.identity.subject,
            "tenant": call.identity and call.identity.tenant,
            "method": call.method[:_LONGEST_NAME] or None,
            "server": call.server or None,
            "tool": name[:_LONGEST_NAME] or None,
            "outcome": call.outcome,
            "latency_ms": round(1000 * (time.perf_counter() - call.began), 1),
            "trace_id": trace_id_in(call.traceparent),
        }
        encoded = f"{json.dumps(line)}\n".encode()
        try:
            self._write(encoded)
            self.problem = ""
        except OSError as error:
            self.problem, self._lacking = f"The audit log cannot be written: {error.strerror}.", encoded
            logging.getLogger(__name__).error("%s It lacks: %s", self.problem, json.dumps(line))

    def is_writable(self) -> bool:
        """It tries again, since a gateway that is out of service gets no call that would."""
        if self.problem:
            with suppress(OSError):
                self._write(self._lacking)
                self.problem = ""
        return not self.problem

    def _write(self, line: bytes) -> None:
        if self._path is None:
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
            return
        # Opened each time, so that the file can be rotated; one write, so that replicas' lines do not mix.
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, line)
        finally:
            os.close(descriptor)
