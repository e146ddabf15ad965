"""A client of the earlier protocol cancels a call with a second request, where a later one hangs up.

Its calls are known by a session id that stands for nothing else, so any replica takes any request. Only the
replica that has the call can stop it.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers

from citewell.core.json_values import Json, object_at
from citewell.gateway.calls import Call

_SESSION = "mcp-session-id"


def new_session_header() -> tuple[bytes, bytes]:
    return _SESSION.encode(), secrets.token_hex(16).encode()


class Cancellations:
    def __init__(self) -> None:
        self._under_way: dict[tuple[str, str, str], Call] = {}

    @contextmanager
    def heeded(self, call: Call, body: Json, headers: Headers) -> Iterator[None]:
        """Stops the call that this request cancels, or lets a later request stop this one."""
        client = (call.caller.key, headers.get(_SESSION, ""))
        if call.method == "notifications/cancelled":
            target = self._under_way.get((*client, repr(object_at(body, "params").get("requestId"))))
            if target:
                target.work.cancel()
        key = (*client, repr(body.get("id")))
        if _SESSION in headers and "id" in body:
            self._under_way[key] = call
        try:
            yield
        finally:
            if self._under_way.get(key) is call:
                del self._under_way[key]
