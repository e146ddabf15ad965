"""Turns a request away before its body is read: a wrong token, another site's page, or too many bytes."""

import hmac
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from citewell.auth.door import METADATA_PATH, Door, RefusalError, is_from_this_machine
from citewell.auth.identity import CALLER, LOCAL_OWNER, Identity

_MEGABYTE = 1024 * 1024
_OPEN_TO_ALL = ("/healthz", "/openapi.json")


@dataclass(frozen=True)
class Users:
    """Each with a token of their own. Only curators change anything."""

    door: Door
    curators: Collection[str]


class Guard:
    def __init__(self, app: ASGIApp, admits: Users | str | None, largest_upload: int) -> None:
        """A string is the owner's token. With None, the owner is any program on this machine."""
        self._app = app
        self._admits = admits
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

        try:
            identity = await self._identify(scope, headers)
            if (declared := headers.get("content-length", "")).isdigit() and int(declared) > limit:
                raise RefusalError(too_large.status_code, too_large.detail)
        except RefusalError as refusal:
            await refusal.response(scope, receive, send)
            return
        caller = CALLER.set(identity) if identity else None
        try:
            await self._app(scope, counted, send)
        finally:
            if caller:
                CALLER.reset(caller)

    async def _identify(self, scope: Scope, headers: Headers) -> Identity | None:
        if self._admits is None:
            if not is_from_this_machine(headers):
                raise RefusalError(403, "Without a token, only programs on this machine are served; see --token-env.")
            return LOCAL_OWNER
        if scope["path"] in _OPEN_TO_ALL or scope["path"].startswith(METADATA_PATH):
            return None
        if isinstance(self._admits, Users):
            identity = await self._admits.door.identify(headers)
            if not (_only_reads(scope["method"], scope["path"]) or identity.is_among(self._admits.curators)):
                raise RefusalError(403, "Only those in auth.curators may upload, delete or see jobs.")
            return identity
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._admits.encode()):
            return LOCAL_OWNER
        raise RefusalError(401, "Send the token as: Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"})


def _only_reads(method: str, path: str) -> bool:
    """Jobs name files whoever may read them, so they are not among these."""
    return (method, path) in (("POST", "/search"), ("GET", "/collections")) or (
        method == "GET" and path.startswith("/documents/")
    )
