"""HTTP clients that are quick to make."""

import ssl
from functools import cache
from typing import Any

import httpx2

from citewell.core.errors import CitewellError, one_line
from citewell.core.json_values import object_at


@cache
def trusted() -> ssl.SSLContext:
    """Loading the certificates takes longer than most calls."""
    return httpx2.create_ssl_context()


def new_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(verify=trusted(), timeout=10)


async def json_reply(what: str, method: str, url: str, **options: Any) -> tuple[int, dict[str, Any]]:
    """The status, and the JSON object if there is one. A new client, so that no cookie passes between users."""
    try:
        async with new_client() as client:
            response = await client.request(method, url, **options)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise CitewellError(f"Cannot reach {what} at {url} ({one_line(error, 120)}).") from error
    try:
        body = response.json()
    except (ValueError, RecursionError):
        body = None
    return response.status_code, object_at(body)
