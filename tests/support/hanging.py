"""A server on loopback that takes each request and never finishes its reply."""

import socketserver
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

_HEADERS = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 99999999\r\n\r\n"
# What it sends at first, and then again and again.
WAYS = {
    "says nothing": (b"", b""),
    "stalls after its headers": (_HEADERS, b""),
    "drips its headers": (b"HTTP/1.1 200 OK\r\nX-Wait: ", b"."),
    "drips its body": (_HEADERS, b" "),
}


@dataclass
class Hanging:
    url: str = ""
    taken: list = field(default_factory=list)  # a connection for each request


@contextmanager
def hanging(way):
    (first, drop), closing, seen = WAYS[way], threading.Event(), Hanging()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(ConnectionError):
                self.request.recv(65536)
                seen.taken.append(self.request)
                self.request.sendall(first)
                while not closing.wait(0.02):
                    self.request.sendall(drop)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        seen.url = f"http://127.0.0.1:{server.server_address[1]}/v1"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield seen
        finally:
            closing.set()
            server.shutdown()
