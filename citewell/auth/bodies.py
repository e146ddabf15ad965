"""Reads a request's JSON before the MCP SDK does."""

from typing import Any

import pydantic_core
from starlette.types import Message, Receive

from citewell.auth.door import RefusalError
from citewell.core.json_values import object_at


async def read_json(receive: Receive, limit: int) -> tuple[dict[str, Any], Receive]:
    """The object, or an empty one if there is none; and what gives the same body again."""
    body, has_more = bytearray(), True
    while has_more:
        received = await receive()
        if received["type"] != "http.request":
            raise RefusalError(400, "The request broke off.")
        body += received.get("body", b"")
        has_more = received.get("more_body", False)
        if len(body) > limit:
            raise RefusalError(413, f"The request is larger than the limit of {limit / 2**20:g} MB.")
    again: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def replay() -> Message:
        return again.pop() if again else await receive()

    try:
        value = pydantic_core.from_json(body)
    except ValueError:
        value = None
    return object_at(value), replay
