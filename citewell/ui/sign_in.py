"""Stands before the chat where there is [auth]: its own few pages, and no way past without a session."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote, urlencode

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from citewell.app.connecting import connection_path
from citewell.app.sessions import CALLBACK, SESSION_SECONDS, Sessions
from citewell.core.document import sha256
from citewell.core.errors import AccessDeniedError, CitewellError, StoreError, UsageError
from citewell.mcp_clients.gateway import SignInNeededError
from citewell.ui.panels import rendered

COOKIE = "citewell_session"
ACCOUNT = "/auth/account"

_LOGIN = "/auth/login"
_LARGEST_FIELD = 4096
_SECONDS_TO_SIGN_IN = 1800

_Page = Callable[[Request], Awaitable[Response]]


class SignedInOnly:
    def __init__(self, app: ASGIApp, sessions: Sessions) -> None:
        self._app = app
        self._sessions = sessions
        pages: dict[tuple[str, str], _Page] = {
            ("GET", _LOGIN): self._login,
            ("POST", _LOGIN): self._take_token,
            ("GET", CALLBACK): self._callback,
            ("GET", ACCOUNT): self._account,
            ("POST", "/auth/logout"): self._logout,
            ("GET", "/auth/connect/{name}"): self._connect,
            ("GET", "/auth/connected/{name}"): self._connected,
            ("POST", "/auth/disconnect/{name}"): self._disconnect,
        }
        routes = [Route(path, self._explained(page), methods=[method]) for (method, path), page in pages.items()]
        self._own = Starlette(routes=routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif app := await self._app_for(scope):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(f"Sign in at {self._sessions.origin} first.", 403)(scope, receive, send)

    async def _app_for(self, scope: Scope) -> ASGIApp | None:
        headers, is_read = Headers(scope=scope), scope.get("method") in ("GET", "HEAD")
        if is_read and scope["path"] == "/healthz":
            return JSONResponse({"status": "ok"})
        # A browser sends the cookie for other sites' pages too, but then names that site.
        if headers.get("origin", self._sessions.origin if is_read else None) != self._sessions.origin:
            return None
        if scope["type"] == "http" and scope["path"].startswith("/auth/"):
            return self._own
        cookie = HTTPConnection(scope).cookies.get(COOKIE, "")
        is_page = is_read and "text/html" in headers.get("accept", "")
        try:
            # The rest is Streamlit's code and its websocket, over which each run asks the gateway for itself.
            if is_page or scope["path"].startswith("/media/"):
                await self._sessions.session(cookie)
                return self._app
            return self._app if await self._sessions.exists(cookie) else None
        except CitewellError as error:
            if isinstance(error, StoreError) and scope["type"] == "http":
                return PlainTextResponse("The chat cannot use its store. Try again shortly.", 503)
            return self._told(error, Request(scope)) if is_page else None

    async def _login(self, request: Request) -> Response:
        if not self._sessions.has_provider:
            return _page(asks_for_token=True)
        cookie, started = await self._sessions.start(_wanted(request), _cookie(request))
        response = RedirectResponse(started.url, 303)
        self._set_cookie(response, _pending(started.state), cookie, _SECONDS_TO_SIGN_IN, CALLBACK)
        return response

    async def _take_token(self, request: Request) -> Response:
        if self._sessions.has_provider:
            return RedirectResponse(_LOGIN, 303)
        form = await request.form(max_files=0, max_fields=1, max_part_size=_LARGEST_FIELD)
        try:
            cookie = await self._sessions.with_token(str(form.get("token", "")))
        except CitewellError as error:
            return _page(_status_of(error), asks_for_token=True, problem=str(error))
        return self._entered(cookie, _wanted(request))

    async def _callback(self, request: Request) -> Response:
        if not (cookie := request.cookies.get(pending := _pending(request.query_params.get("state", "")))):
            return _page(403, problem="This sign-in has expired, or was begun in another browser.")
        try:
            page = await self._sessions.finish(cookie, request.url.query)
            await self._sessions.session(cookie)
        except CitewellError as error:  # to send them round again would never end
            return _page(_status_of(error), problem=str(error))
        (response := self._entered(cookie, page)).delete_cookie(pending, CALLBACK)
        return response

    async def _account(self, request: Request, error: CitewellError | None = None) -> Response:
        session = await self._sessions.session(_cookie(request))
        connections = (await session.gateway.route("GET", "/connections"))["connections"]
        status, problem = (_status_of(error), str(error)) if error else (200, "")
        return _page(status, identity=session.identity, connections=connections, problem=problem)

    async def _logout(self, request: Request) -> Response:
        await self._sessions.end(_cookie(request))
        (response := _page(notice="You are signed out of Citewell.")).delete_cookie(COOKIE)
        return response

    async def _connect(self, request: Request) -> Response:
        return_to = f"{self._sessions.origin}/auth/connected/{quote(request.path_params['name'])}"
        return await self._change(request, "POST", {"return_to": return_to})

    async def _connected(self, request: Request) -> Response:
        return await self._change(request, "PUT", dict(request.query_params))

    async def _disconnect(self, request: Request) -> Response:
        return await self._change(request, "DELETE", None)

    async def _change(self, request: Request, method: str, body: object) -> Response:
        """Then on to the service, if the gateway names one."""
        session = await self._sessions.session(_cookie(request))
        try:
            reply = await session.gateway.route(method, connection_path(request.path_params["name"]), body)
        except CitewellError as error:
            return await self._account(request, error)
        return RedirectResponse(reply.get("url", ACCOUNT), 303)

    def _explained(self, page: _Page) -> _Page:
        async def endpoint(request: Request) -> Response:
            try:
                return await page(request)
            except CitewellError as error:
                return self._told(error, request)

        return endpoint

    def _told(self, error: CitewellError, request: Request) -> Response:
        if not isinstance(error, SignInNeededError):
            return _page(_status_of(error), problem=str(error), may_go_back=True)
        if request.method == "POST":  # the browser lets no form lead on to the provider
            return _page(403, problem="Your sign-in has ended, so nothing was changed.")
        path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
        page = ACCOUNT if path.startswith("/auth/") else f"{quote(path)}?{query}".removesuffix("?")
        # At the chat's own address, as a cookie that was set under another name would not come back.
        return RedirectResponse(f"{self._sessions.origin}{_LOGIN}?{urlencode({'next': page})}", 303)

    def _entered(self, cookie: str, page: str) -> Response:
        response = RedirectResponse(self._sessions.origin + page, 303)
        self._set_cookie(response, COOKIE, cookie, SESSION_SECONDS, "/")
        return response

    def _set_cookie(self, response: Response, name: str, value: str, seconds: int, path: str) -> None:
        is_secure = self._sessions.origin.startswith("https://")
        response.set_cookie(name, value, seconds, path=path, httponly=True, secure=is_secure, samesite="lax")


def _status_of(error: CitewellError) -> int:
    return 403 if isinstance(error, AccessDeniedError) else 422 if isinstance(error, UsageError) else 503


def _page(status: int = 200, **values: Any) -> Response:
    nothing = dict.fromkeys(("asks_for_token", "problem", "notice", "identity", "connections", "may_go_back"))
    return HTMLResponse(rendered("account", **{**nothing, **values}), status, {"Cache-Control": "no-store"})


def _cookie(request: Request) -> str:
    return request.cookies.get(COOKIE, "")


def _pending(state: str) -> str:
    """Each sign-in has a cookie of its own, so that it spoils neither another tab's nor a session."""
    return f"citewell_sign_in_{sha256(state)[:16]}"


def _wanted(request: Request) -> str:
    """It will follow the chat's origin, so its slash keeps the browser there."""
    page = request.query_params.get("next", "")
    return page if page.startswith("/") and len(page) <= _LARGEST_FIELD else "/"
