"""The gateway's routes besides MCP: who the caller is, and their servers."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, request_response

from citewell.auth.door import RefusalError
from citewell.auth.exchange import StepUpError
from citewell.auth.identity import Identity
from citewell.core.errors import AccessDeniedError, CitewellError, UsageError
from citewell.core.json_values import Json
from citewell.gateway.calls import CALL
from citewell.gateway.discovery import TOOLS, listing_or_failure, published
from citewell.gateway.fleet import Fleet
from citewell.gateway.front import Front
from citewell.gateway.list_cache import Listing
from citewell.gateway.upstream import Upstream

_BROKEN_EDIT = "The latest edit of the registry has not taken effect. The gateway's log says why."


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
