"""Connects the user's own account at a service, from a terminal."""

import asyncio
import re
import secrets
from collections.abc import Callable
from urllib.parse import quote

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from citewell.core.errors import CitewellError
from citewell.mcp_clients.gateway import Gateway
from citewell.servers.transport import LOOPBACK, listening

_SECONDS = 300


def connection_path(name: str) -> str:
    """A slash or a dot could lead to another route. No name has one, so the gateway will say which there are."""
    return f"/connections/{quote(re.sub(r'[/.]', ' ', name), safe='', errors='replace')}"


async def connect(gateway: Gateway, name: str, open_url: Callable[[str], None]) -> None:
    returned: asyncio.Queue[dict[str, str]] = asyncio.Queue()

    async def callback(request: Request) -> PlainTextResponse:
        returned.put_nowait(dict(request.query_params))
        return PlainTextResponse("You can close this tab and return to the terminal.")

    path = f"/{secrets.token_hex(16)}"
    config = uvicorn.Config(Starlette(routes=[Route(path, callback)]), log_level="critical", lifespan="off")
    with listening(LOOPBACK, 0) as (listener, origin):
        started = await gateway.route("POST", connection_path(name), {"return_to": origin + path})
        serving = asyncio.create_task((server := uvicorn.Server(config)).serve([listener]))
        open_url(started["url"])
        try:
            fields = await asyncio.wait_for(returned.get(), _SECONDS)
        except TimeoutError as error:
            raise CitewellError(f"The browser did not come back in {_SECONDS // 60} minutes. Try again.") from error
        finally:
            server.should_exit = True
            await serving
    await gateway.route("PUT", connection_path(name), fields)
