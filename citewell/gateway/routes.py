"""The gateway's routes besides MCP: who the caller is, their servers, and their connections."""

import asyncio
import json
import logging
import re
from collections.abc import Awaitable, Callable, Collection
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route, request_response

from citewell.auth.door import RefusalError
from citewell.auth.exchange import StepUpError
from citewell.auth.grants import Grants
from citewell.auth.identity import Identity
from citewell.auth.sealing import SealedStore
from citewell.core.document import sha256
from citewell.core.errors import AccessDeniedError, CitewellError, UsageError
from citewell.core.hosts import browser_origin, host_of, is_loopback
from citewell.core.json_values import Json, object_at
from citewell.core.words import well_formed
from citewell.gateway.discovery import TOOLS, listing_or_failure, published
from citewell.gateway.fleet import Fleet
from citewell.gateway.front import CALL, Front
from citewell.gateway.list_cache import Listing
from citewell.gateway.upstream import Upstream

_BROKEN_EDIT = "The latest edit of the registry has not taken effect. The gateway's log says why."
_SECONDS_TO_CONNECT = 1800
# With no user, query or backslash, about which a browser and Python could disagree.
_PLAIN_ADDRESS = re.compile(r"https?://([\w.-]{1,253}|\[[\da-f:]+\])(:\d{1,5})?(/[\w./%~-]{0,500})?", re.ASCII)


def guarded(front: Front, method: str, path: str, handler: Callable[[Identity, Request], Awaitable[Any]]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            return JSONResponse(
                await handler(request.scope[CALL].caller, request), headers={"Cache-Control": "no-store"}
            )
        except StepUpError as error:
            return front.door.step_up(str(error), error.claims).response
        except CitewellError as error:
            status = 422 if isinstance(error, UsageError) else 403 if isinstance(error, AccessDeniedError) else 503
            return RefusalError(status, str(error)).response

    return Route(path, front.before(request_response(endpoint), is_mcp=False), methods=[method])


def registry_routes(front: Front, fleet: Fleet, curators: Collection[str]) -> list[Route]:
    async def me(identity: Identity, _: Request) -> Json:
        return {"user": identity.subject, "tenant": identity.tenant, "groups": sorted(identity.groups)}

    async def servers(identity: Identity, _: Request) -> Json:
        """Addresses, and errors that may hold them, are for curators."""
        is_curator = identity.is_among(curators)
        described = await asyncio.gather(*(_described(each, identity, is_curator) for each in fleet.open_to(identity)))
        problem = fleet.problem if len(front.door.tenants) <= 1 else _BROKEN_EDIT  # it may name another's server
        return {"servers": described, "problems": [problem] * bool(fleet.problem and is_curator)}

    return [guarded(front, "GET", "/me", me), guarded(front, "GET", "/servers", servers)]


async def _described(server: Upstream, identity: Identity, is_curator: bool) -> Json:
    listing, entry = await listing_or_failure(server, identity, TOOLS), server.entry
    tools = published(server, TOOLS, listing) if isinstance(listing, Listing) else []
    problems = ["" if isinstance(listing, Listing) else listing.detail, server.link.problem * is_curator]
    return {
        "name": server.name,
        "version": entry.version or server.link.version,
        "owner": entry.owner,
        "endpoint": (entry.url or "stdio") if is_curator else None,
        "health": server.health,
        "tools": [tool["name"] for tool in tools],
        "problem": " ".join(filter(None, problems)),
    }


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
