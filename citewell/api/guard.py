"""Turns a request away before its body is read: a wrong token, another site's page, or too many bytes."""

import hmac
import ipaddress

from starlette.datastructures import URL, Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MEGABYTE = 1024 * 1024
_OPEN_TO_ALL = ("/healthz", "/openapi.json")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_from_this_machine(headers: Headers) -> bool:
    """Any web page may send a request to this machine, or point its own name at it."""
    host = headers.get("host", "")
    return is_loopback(_host_name(host)) and headers.get("origin", f"http://{host}") == f"http://{host}"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, largest_upload: int) -> None:
        self._app = app
        self._token = token
        self._largest_upload = largest_upload

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # The megabyte is for a JSON body, or the fields beside a file.
        limit = _MEGABYTE + self._largest_upload * (scope["path"] == "/process_document")
        too_large = HTTPException(413, f"The request is larger than the limit of {limit // _MEGABYTE} MB.")
        headers, received = Headers(scope=scope), 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise too_large
            return message

        declared = headers.get("content-length", "")
        refusal = self._refusal(scope, headers) or (too_large if declared.isdigit() and int(declared) > limit else None)
        if refusal:
            await JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)(scope, receive, send)
        else:
            await self._app(scope, counted, send)

    def _refusal(self, scope: Scope, headers: Headers) -> HTTPException | None:
        if self._token is None:
            if not is_from_this_machine(headers):
                return HTTPException(403, "Without a token, only programs on this machine are served; see --token-env.")
            return None
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_right = scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._token.encode())
        if is_right or scope["path"] in _OPEN_TO_ALL:
            return None
        return HTTPException(401, "Send the token as: Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"})


def _host_name(header: str) -> str:
    try:
        return URL(f"http://{header}").hostname or ""
    except ValueError:
        return ""
