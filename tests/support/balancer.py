"""A round-robin TCP load balancer on loopback. Like a Kubernetes Service, it picks a back end for each connection."""

import socket
import struct
import threading
from contextlib import suppress
from itertools import count
from select import select
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

_HOST = "127.0.0.1"


class Balancer:
    """`back_ends` are URLs, of which only the ports count. The list may be changed at any time.

    One that refuses is skipped. With `skips` false the client's connection is reset instead, as happens until a dead
    pod has been taken out of its Service.
    """

    def __init__(self, back_ends=(), skips=True):
        self.back_ends = list(back_ends)
        self.skips = skips
        self.refusals = 0
        self._turns = count()
        self._closing = threading.Event()
        balancer = self

        class Handler(BaseRequestHandler):
            def handle(self):
                balancer._serve(self.request)

        class Server(ThreadingTCPServer):
            request_queue_size = 128

        self._server = Server((_HOST, 0), Handler)
        self.url = f"http://{_HOST}:{self._server.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, client):
        with suppress(OSError), self._connect() as back_end:
            self._pass_on(client, back_end)
            return
        with suppress(OSError):
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # so that closing resets
        client.close()

    def _connect(self):
        urls, turn = list(self.back_ends), next(self._turns)
        in_order = [urls[(turn + step) % len(urls)] for step in range(len(urls))]
        for url in in_order if self.skips else in_order[:1]:
            try:
                return socket.create_connection((_HOST, urlsplit(url).port))
            except ConnectionError:
                self.refusals += 1
        raise ConnectionRefusedError

    def _pass_on(self, client, back_end):
        """Until either side closes."""
        other = {client: back_end, back_end: client}
        for side in other:
            side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not self._closing.is_set():
            for side in select(list(other), [], [], 0.2)[0]:
                if not (data := side.recv(2**16)):
                    return
                other[side].sendall(data)
