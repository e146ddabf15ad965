"""The routes by which users connect their accounts at other services."""

import json
import logging
import re
from collections.abc import Collection
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from citewell.auth.grants import Grants
from citewell.auth.identity import Identity
from citewell.auth.sealing import SealedStore
from citewell.core.document import sha256
from citewell.core.errors import CitewellError, UsageError
from citewell.core.hosts import browser_origin, host_of, is_loopback
from citewell.core.json_values import Json, object_at
from citewell.core.words import well_formed
from citewell.gateway.front import Front
from citewell.gateway.routes import guarded

_SECONDS_TO_CONNECT = 1800
# With no user, query or backslash, about which a browser and Python could disagree.
_PLAIN_ADDRESS = re.compile(r"https?://([\w.-]{1,253}|\[[\da-f:]+\])(:\d{1,5})?(/[\w./%~-]{0,500})?", re.ASCII)


def connection_routes(front: Front, grants: Grants, store: SealedStore, chat_origins: Collection[str]) -> list[Route]:
    """The service sends the browser here. It goes on to the user's own client, which finishes with their token.

    So someone who is tricked into opening another's link gives that other nothing.
    """

    async def listed(identity: Identity, _: Request) -> Json:
        return {
            "connections": [{"name": n, "connected": await grants.is_connected(identity, n)} for n in grants.settings]
        }

    async def start(identity: Identity, request: Request) -> Json:
        return_to = str((await _fields(request)).get("return_to"))
        if not _is_own_client(return_to, chat_origins):
            raise UsageError("return_to must be an address on the user's own machine, or at auth.chat.url.")
        url, state = await grants.start(identity, request.path_params["name"])
        await store.put(_key(request, state), return_to, _SECONDS_TO_CONNECT)
        return {"url": url}

    async def callback(request: Request) -> Response:
        try:
            return_to = await store.get(_key(request, request.query_params.get("state", "")))
        except CitewellError as error:  # which may name a database, and anyone may ask
            logging.getLogger(__name__).error("%s", error)
            return PlainTextResponse("The gateway cannot use its store. Reload this page in a moment.", 503)
        if not return_to:
            return PlainTextResponse("This link is unknown or has expired. Start connecting again.", 400)
        returned = {key: value for key, value in request.query_params.items() if key in ("code", "state", "error")}
        return RedirectResponse(f"{return_to}?{urlencode(returned)}", 303, {"Referrer-Policy": "no-referrer"})

    async def finish(identity: Identity, request: Request) -> Json:
        returned = {key: well_formed(str(value)) for key, value in (await _fields(request)).items()}
        await grants.finish(identity, request.path_params["name"], returned)
        return {"name": request.path_params["name"], "connected": True}

    async def forget(identity: Identity, request: Request) -> Json:
        await grants.forget(identity, request.path_params["name"])
        return {"name": request.path_params["name"], "connected": False}

    return [
        guarded(front, "GET", "/connections", listed),
        guarded(front, "POST", "/connections/{name}", start),
        guarded(front, "PUT", "/connections/{name}", finish),
        guarded(front, "DELETE", "/connections/{name}", forget),
        Route("/connections/{name}/callback", callback),
    ]


def _is_own_client(url: str, chat_origins: Collection[str]) -> bool:
    if not _PLAIN_ADDRESS.fullmatch(url):
        return False
    is_local = url.startswith("http://") and is_loopback(host_of(url))
    return is_local or browser_origin(url) in map(browser_origin, chat_origins)


async def _fields(request: Request) -> Json:
    try:
        return object_at(json.loads(await request.body()))
    except (ValueError, RecursionError) as error:
        raise UsageError("The body must be a JSON object.") from error


def _key(request: Request, state: str) -> str:
    return f"return/{sha256(repr((request.path_params['name'], state)))}"
