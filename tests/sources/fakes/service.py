"""The base of the fake services: a real HTTP server on loopback that keeps state, records requests and can misbehave."""

import json
import re
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str  # as sent, still percent-encoded
    lists: dict  # each query parameter with all its values
    headers: Message
    content: bytes
    status: int = 0  # of the reply

    @property
    def query(self):
        return {name: values[-1] for name, values in self.lists.items()}

    @property
    def json(self):
        return json.loads(self.content) if self.content else None


@dataclass
class Reply(Exception):
    """A handler returns or raises one. Bytes go as they are, and anything else as JSON."""

    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)


def route(method, template):
    """`{name}` matches one step of the path and `{name*}` the rest. They reach the handler decoded, in order."""
    parts = re.split(r"(\{\w+\*?\})", template)
    pattern = "".join(("(.+)" if "*" in p else "([^/]+?)") if p.startswith("{") else re.escape(p) for p in parts)

    def mark(handler):
        handler.routes = [*getattr(handler, "routes", []), (method, re.compile(pattern), template.count("{"))]
        return handler

    return mark


@dataclass
class Fault:
    act: object
    when: object
    after: int
    times: float
    fired: int = 0


class FakeService:
    """Subclasses mark handlers with `route`. Leaving the `with` block fails if a handler crashed or broke a spec."""

    specs = ()  # of `openapi.Spec`
    prefix = ""  # a context path before every route

    def __init__(self):
        self.requests = []
        self.mistakes = []
        self.closing = threading.Event()
        self._faults = []
        self._lock = threading.RLock()
        handlers = (getattr(self, name) for name in dir(type(self)) if hasattr(getattr(type(self), name), "routes"))
        self._routes = sorted(((*r, handler) for handler in handlers for r in handler.routes), key=lambda r: r[2])
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self._server.daemon_threads = True
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def url(self):
        return self.origin + self.prefix

    def fault(self, act, when=lambda request: True, after=0, times=1):
        """Of the requests that `when` picks, lets `after` pass, and then gives `times` of them to `act`.

        That is a Reply, "drop" to close the connection, or a function of the request that returns either, or None to
        go on as usual.
        """
        self._faults.append(fault := Fault(act, when, after, times))
        return fault

    def go_down(self):
        return self.fault(Reply(503, b"<html>Service Unavailable</html>"), times=float("inf"))

    def hang(self, when=lambda request: True, after=0):
        """Returns an event that is set once a request hangs."""
        hanging = threading.Event()

        def wait(_):
            hanging.set()
            self.closing.wait(60)
            return "drop"

        self.fault(wait, when, after, times=float("inf"))
        return hanging

    def recover(self):
        self._faults.clear()

    def before(self, request):
        """For signing in: may raise a Reply."""

    def after(self, request, reply):
        """May add headers."""

    def not_found(self, request):
        self.mistakes.append(f"no route for {request.method} {request.path}")
        return Reply(404, {"message": "no such route"})

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            due = [fault for fault in self._faults if self._is_due(fault, request)]
        for fault in due:
            if (reply := fault.act(request) if callable(fault.act) else fault.act) is not None:
                return reply
        with self._lock:
            try:
                reply = self._dispatch(request)
                self.after(request, reply)
                for spec in self.specs:
                    self.mistakes += spec.breaches(request, request.path.removeprefix(self.prefix), reply)
                return reply
            except Exception:
                self.mistakes.append(traceback.format_exc())
                return Reply(400, {"message": "the fake crashed"})

    def _is_due(self, fault, request):
        if fault.fired >= fault.times or not fault.when(request):
            return False
        fault.after -= 1
        fault.fired += fault.after < 0
        return fault.after < 0

    def _dispatch(self, request):
        try:
            self.before(request)
            for method, pattern, _, handler in self._routes if request.path.startswith(self.prefix) else ():
                if method == request.method and (match := pattern.fullmatch(request.path.removeprefix(self.prefix))):
                    reply = handler(request, *map(unquote, match.groups()))
                    return reply if isinstance(reply, Reply) else Reply(200, reply)
            return self.not_found(request)
        except Reply as reply:
            return reply

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        assert kind or not self.mistakes, "\n".join(dict.fromkeys(self.mistakes))


def _handler_for(service):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self):
            with suppress(ConnectionError):  # the client may have timed out or been killed
                super().handle()

        def serve(self):
            address = urlsplit(self.path)
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            lists = parse_qs(address.query, keep_blank_values=True)
            reply = service.answer(request := Request(self.command, address.path, lists, self.headers, content))
            if reply == "drop":
                self.close_connection = True
                return
            request.status, is_raw = reply.status, isinstance(reply.body, bytes)
            payload = reply.body if is_raw else b"" if reply.body is None else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            kind = "application/octet-stream" if is_raw else "application/json"
            for name, value in {"Content-Type": kind, "Content-Length": len(payload), **reply.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(payload)

        do_GET = do_POST = do_PUT = do_DELETE = serve

        def log_message(self, *_):
            pass

    return Handler
