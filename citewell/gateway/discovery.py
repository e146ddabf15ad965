"""The merged lists of tools, resources and prompts that one caller may use."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from mcp import MCPError, types
from mcp.types.methods import validate_server_result
from mcp.types.version import LATEST_HANDSHAKE_VERSION, LATEST_MODERN_VERSION
from pydantic import ValidationError

from citewell.auth.exchange import StepUpError
from citewell.auth.identity import Identity
from citewell.core.errors import AccessDeniedError, CitewellError, one_line
from citewell.core.evidence import Outcome, SourceOutcome
from citewell.core.json_values import Json, object_at
from citewell.core.sources import ORIGIN, UNAVAILABLE
from citewell.gateway.fleet import Fleet
from citewell.gateway.links import Request, TimedOutError, UnavailableError
from citewell.gateway.list_cache import Listing
from citewell.gateway.names import public_name, public_uri, split_name, split_uri
from citewell.gateway.upstream import Upstream

_SECONDS_FOR_A_LIST = 15  # so that one slow server does not hold up everyone's first request
_SECONDS_AFTER_A_TIMEOUT = 30  # nor each of their next ones
_MOST_PAGES = 50
_LONGEST_KEPT = 3600
_LONGEST_PROMISED = 60  # an edit of the registry reaches a client that does not listen within this


@dataclass(frozen=True)
class Kind:
    method: str
    key: str  # of the list in a result
    named_by: str


TOOLS = Kind("tools/list", "tools", "name")
PROMPTS = Kind("prompts/list", "prompts", "name")
KINDS = (
    TOOLS,
    PROMPTS,
    Kind("resources/list", "resources", "uri"),
    Kind("resources/templates/list", "resourceTemplates", "uriTemplate"),
)


async def merged(fleet: Fleet, identity: Identity, kind: Kind, is_modern: bool) -> Json:
    """A server that fails is named in `_meta`, and the list is then not to be cached."""
    servers = fleet.open_to(identity)
    listings = await asyncio.gather(*(listing_or_failure(server, identity, kind) for server in servers))
    items: dict[str, Json] = {}
    split = split_name if kind.named_by == "name" else split_uri
    prefixes = {server.prefix for server in servers} - {""}
    for server, listing in zip(servers, listings, strict=True):
        for item in published(server, kind, listing) if isinstance(listing, Listing) else ():
            # What opens with another server's prefix would be routed to that one.
            if server.prefix or split(item[kind.named_by])[0] not in prefixes:
                items[item[kind.named_by]] = item if is_modern else _for_the_earlier_protocol(item)
    failures = [each.model_dump() for each in listings if isinstance(each, SourceOutcome)]
    left = [each.expires - time.monotonic() if isinstance(each, Listing) else 0 for each in listings]
    return {
        kind.key: list(items.values()),
        "resultType": "complete",
        "ttlMs": int(1000 * max(0, min([_LONGEST_PROMISED, *left]))),
        "cacheScope": "private",
        **({"_meta": {UNAVAILABLE: failures}} if failures else {}),
    }


def published(server: Upstream, kind: Kind, listing: Listing) -> list[Json]:
    rename = public_name if kind.named_by == "name" else public_uri
    return [
        {
            **item,
            kind.named_by: rename(server.prefix, item[kind.named_by]),
            **(_origin(server, item) if kind is TOOLS else {}),
        }
        for item in listing.items
        if kind is not TOOLS or server.entry.offers(item["name"])
    ]


async def listing_or_failure(server: Upstream, identity: Identity, kind: Kind) -> Listing | SourceOutcome:
    try:
        return await listing_of(server, identity, kind)
    except StepUpError:
        raise
    except (CitewellError, MCPError) as error:
        return SourceOutcome(name=server.name, outcome=outcome_of(error), detail=one_line(error))


async def listing_of(server: Upstream, identity: Identity, kind: Kind) -> Listing:
    if kept := server.lists.get(kind.method, identity):
        if kept.timed_out:
            raise TimedOutError(kept.timed_out)
        return kept
    generation = server.lists.generation
    try:
        pages = await _pages(server, identity, kind)
    except TimedOutError as error:
        nothing = Listing([], time.monotonic() + _SECONDS_AFTER_A_TIMEOUT, is_public=False, timed_out=str(error))
        server.lists.put(kind.method, identity, nothing, generation)
        raise
    hints = [page.get("ttlMs") for page in pages]
    seconds = min(hint / 1000 if isinstance(hint, int) else 0 for hint in hints) if pages else _LONGEST_PROMISED
    listing = Listing(
        [item for page in pages for item in page[kind.key] if _is_sound(server, kind, item)],
        time.monotonic() + min(seconds, _LONGEST_KEPT),
        is_public=bool(pages) and all(page.get("cacheScope") == "public" for page in pages),
    )
    server.lists.put(kind.method, identity, listing, generation)
    if kind is TOOLS:
        server.note_tools(item["name"] for item in listing.items)
    return listing


async def only_reads(server: Upstream, identity: Identity, tool: str) -> bool:
    """By the server's own word. Without it, a tool is taken to write."""
    with suppress(CitewellError, MCPError):
        listed = (await listing_of(server, identity, TOOLS)).items
        return any(
            each["name"] == tool and object_at(each, "annotations").get("readOnlyHint") is True for each in listed
        )
    return False


def outcome_of(error: Exception) -> Outcome:
    return (
        "denied"
        if isinstance(error, AccessDeniedError)
        else "timeout"
        if isinstance(error, TimedOutError)
        else "failed"
    )


async def _pages(server: Upstream, identity: Identity, kind: Kind) -> list[Json]:
    """No pages, if it has nothing of this kind."""
    pages: list[Json] = []
    while len(pages) < _MOST_PAGES:
        params = {"cursor": pages[-1]["nextCursor"]} if pages else {}
        try:
            pages.append(await server.call(identity, Request(kind.method, params), _SECONDS_FOR_A_LIST))
        except MCPError as error:
            if error.code == types.METHOD_NOT_FOUND:
                return []
            raise
        if not isinstance(pages[-1].get(kind.key), list):
            break
        if not pages[-1].get("nextCursor"):
            return pages
    raise UnavailableError(f"The server {server.name} sent no whole list of {kind.key}.")


def _is_sound(server: Upstream, kind: Kind, item: object) -> bool:
    """One malformed item would spoil the list for every server."""
    with suppress(ValidationError):
        result = {kind.key: [item], "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        validate_server_result(kind.method, LATEST_MODERN_VERSION, result)
        earlier = {kind.key: [_for_the_earlier_protocol(object_at(item))]}
        validate_server_result(kind.method, LATEST_HANDSHAKE_VERSION, earlier)
        return True
    _warn_once(f"One of the {kind.key} of {server.name} is malformed, and is left out.")
    return False


@cache
def _warn_once(text: str) -> None:
    logging.getLogger(__name__).warning("%s", text)


def _for_the_earlier_protocol(item: Json) -> Json:
    """In which a tool's structured result can only be an object."""
    is_fit = object_at(item, "outputSchema").get("type") == "object"
    return {key: value for key, value in item.items() if key != "outputSchema" or is_fit}


def _origin(server: Upstream, tool: Json) -> Json:
    origin: Json = {"server": server.name, "tool": tool["name"]}
    if (source := server.entry.source) and source.tool == tool["name"]:
        origin["source"] = source.model_dump(exclude_defaults=True)
    return {"_meta": {**(tool.get("_meta") or {}), ORIGIN: origin}}
