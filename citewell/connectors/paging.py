"""Lists that come a page at a time. A list ends when the service says so, never at a short or empty page."""

from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

from citewell.connectors.errors import SourceError
from citewell.connectors.site import Site

Position = TypeVar("Position", bound=Hashable)


async def paged(
    site: Site, first: Position, page: Callable[[Position], Awaitable[tuple[Sequence[Any], Position | None]]]
) -> AsyncIterator[Any]:
    """`page` gives the rows at a position, and the next position or None."""
    position, visited = first, set[Position]()
    while True:
        visited.add(position)
        rows, following = await page(position)
        for row in rows:
            yield row
        if following is None:
            return
        if following in visited:
            raise SourceError(f"{site.label} sent the same page twice, so the list is incomplete.")
        position = following


def by_token(
    site: Site,
    target: str,
    params: Mapping[str, Any],
    key: str,
    *,
    sent_as: str = "pageToken",
    found_at: str = "nextPageToken",
    may_be_absent: bool = False,
) -> AsyncIterator[Any]:
    """`may_be_absent` is for a service that leaves an empty list out of its reply."""

    async def page(token: str) -> tuple[Sequence[Any], str | None]:
        reply = await site.get(target, **{**params, sent_as: token or None})
        return rows_of(site, reply, key, may_be_absent), reply.get(found_at) or None

    return paged(site, "", page)


def by_link_header(site: Site, target: str, params: Mapping[str, Any], key: str = "") -> AsyncIterator[Any]:
    async def page(address: str) -> tuple[Sequence[Any], str | None]:
        reply = await site.send("GET", address, params=params if address == target else None)
        following = reply.links.get("next", {}).get("url")
        return rows_of(site, reply.json, key), str(reply.url.join(following)) if following else None

    return paged(site, target, page)


def rows_of(site: Site, reply: Any, key: str = "", may_be_absent: bool = False) -> Sequence[Any]:
    """The list at `key`, or the reply itself. A reply of another shape is an error, not an empty list."""
    rows = reply.get(key, [] if may_be_absent else None) if key and isinstance(reply, dict) else None if key else reply
    if not isinstance(rows, list):
        raise site.unexpected(f"a list{f' of {key}' if key else ''}")
    return rows
