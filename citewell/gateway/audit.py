"""A JSON line for every call. It holds no token, argument or result."""

import json
import logging
import os
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from citewell.core.errors import UsageError
from citewell.gateway.calls import Call
from citewell.telemetry.traceparent import trace_id_in

_LONGEST_NAME = 200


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
