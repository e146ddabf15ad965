"""A relay on loopback that, like a reverse proxy, names the server behind it in each request's Host."""

import re
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


def _copy(source, sink, change=bytes):
    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(change(data))
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def reverse_proxy(port):
    """Gives its own origin."""

    def renamed(data):
        return re.sub(rb"(?i)\r\nhost: [^\r]+", b"\r\nHost: localhost:%d" % port, data)

    class Relay(BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as behind:
                threading.Thread(target=_copy, args=(self.request, behind, renamed), daemon=True).start()
                _copy(behind, self.request)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay, bind_and_activate=False) as server:
        server.daemon_threads, server.request_queue_size = True, 128
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
