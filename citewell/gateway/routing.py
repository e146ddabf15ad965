"""From a published name or URI to the server that has it. What is hidden looks like what is missing."""

from collections.abc import Callable

from mcp import MCPError
from mcp.types import INVALID_PARAMS

from citewell.auth.identity import Identity
from citewell.core.errors import one_line
from citewell.gateway.discovery import TOOLS, Kind, listing_of
from citewell.gateway.fleet import Fleet
from citewell.gateway.names import may_be_altered, public_name, split_name, split_uri
from citewell.gateway.upstream import Upstream


class UnknownError(MCPError):
    def __init__(self, what: str, name: str, data: object = None) -> None:
        super().__init__(INVALID_PARAMS, f"Unknown {what}: {one_line(name, 200)}", data)


async def route_name(fleet: Fleet, identity: Identity, kind: Kind, name: str) -> tuple[Upstream, str]:
    server, own = _route(fleet, identity, name, split_name)
    if server and may_be_altered(name):
        names = (item["name"] for item in (await listing_of(server, identity, kind)).items)
        own = next((each for each in names if public_name(server.prefix, each) == name), own)
    if server is None or (kind is TOOLS and not server.entry.offers(own)):
        raise UnknownError(kind.key.removesuffix("s"), name)
    return server, own


def route_uri(fleet: Fleet, identity: Identity, uri: str) -> tuple[Upstream, str]:
    server, own = _route(fleet, identity, uri, split_uri)
    if server is None:
        raise UnknownError("resource", uri, {"uri": uri})
    return server, own


def _route(
    fleet: Fleet, identity: Identity, whole: str, split: Callable[[str], tuple[str, str]]
) -> tuple[Upstream | None, str]:
    by_prefix = {server.prefix: server for server in fleet.open_to(identity)}
    prefix, rest = split(whole)
    return (by_prefix[prefix], rest) if prefix and prefix in by_prefix else (by_prefix.get(""), whole)
