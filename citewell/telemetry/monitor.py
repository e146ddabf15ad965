"""The second listener: /healthz, /livez and /metrics, for anyone who can reach it.

It has threads of its own, so it answers while the service starts, and while the service's loop is stuck.
"""

import json
import logging
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread

from citewell.core.errors import CitewellError
from citewell.telemetry.health import Health
from citewell.telemetry.metrics import counting

_LOOKS_FOR_A_STOP = 0.1  # seconds
_METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_log = logging.getLogger(__name__)


@contextmanager
def monitored(host: str, port: int | None, drain_seconds: float) -> Iterator[Health]:
    """Around a service's whole life. With no port it still drains."""
    health = Health(drain_seconds)
    with health.watching():
        if port is None:
            yield health
            return
        with counting(health.readings) as render, _Monitor(host, port, health, render) as monitor:
            Thread(target=monitor.serve_forever, args=(_LOOKS_FOR_A_STOP,), daemon=True).start()
            _log.info("Health and metrics are on port %d.", monitor.server_address[1])
            try:
                yield health
            finally:
                monitor.shutdown()


class _Monitor(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # where it would share the port
    request_queue_size = 64

    def __init__(self, host: str, port: int, health: Health, render: Callable[[], bytes]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.checks: dict[str, Callable[[], str]] = {"/healthz": health.readiness, "/livez": health.liveness}
        self.render = render
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            advice = "Check --host, or choose another with --monitor-port."
            raise CitewellError(f"Cannot listen on port {port}: {error.strerror}. {advice}") from error

    def handle_error(self, *_: object) -> None:
        _log.debug("A request to the monitor failed.", exc_info=True)  # as when a probe hangs up


class _Handler(BaseHTTPRequestHandler):
    server: _Monitor
    timeout = 5  # a client that says nothing keeps no thread

    def do_GET(self) -> None:
        path, kind = self.path.partition("?")[0], "application/json"
        if path == "/metrics":
            status, kind, body = 200, _METRICS_TYPE, self.server.render()
        elif check := self.server.checks.get(path):
            word = check()
            status, body = 200 if word == "ok" else 503, json.dumps({"status": word}).encode()
        else:
            status, body = 404, b'{"detail": "Not Found"}'
        self.send_response_only(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, *_: object) -> None:
        pass
