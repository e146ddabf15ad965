"""`subscriptions/listen`. Each listener follows its servers with its own token, so replicas need no shared bus."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

import anyio
from mcp import MCPError, types
from mcp.server.subscriptions import ListenHandler
from mcp.shared.subscriptions import (
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
    ToolsListChanged,
    event_from_wire,
)

from citewell.auth.identity import Identity
from citewell.core.errors import CitewellError
from citewell.core.json_values import Json
from citewell.gateway.fleet import Fleet
from citewell.gateway.links import ACKNOWLEDGED, LISTEN, Request
from citewell.gateway.names import public_uri
from citewell.gateway.registry import Entry
from citewell.gateway.relay import Context
from citewell.gateway.routing import UnknownError, route_uri
from citewell.gateway.upstream import Upstream

_MOST_FOR_A_USER = 16
_LONGEST_SECONDS = 3600
_SECONDS_TO_SUBSCRIBE = 2
_LONGEST_PAUSE = 30
_EVERY_LIST = (ToolsListChanged(), PromptsListChanged(), ResourcesListChanged())


class Listeners:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._open = Counter[str]()
        self._handlers: set[ListenHandler] = set()

    def close(self) -> None:
        """Ends every stream in good order, so that its client listens at another replica."""
        for handler in self._handlers:
            handler.close()

    async def listen(
        self, identity: Identity, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        """It ends with the token, and the client then listens again with a new one."""
        if self._open[identity.key] >= _MOST_FOR_A_USER:
            raise MCPError(types.INTERNAL_ERROR, f"You have {_MOST_FOR_A_USER} streams open already. Close one.")
        listener = _Listener(self._fleet, identity, params.notifications)
        handler = ListenHandler(listener)
        ending = asyncio.get_running_loop().call_later(
            max(_SECONDS_TO_SUBSCRIBE + 1, min(identity.expires - time.time(), _LONGEST_SECONDS)), handler.close
        )
        self._open[identity.key] += 1
        self._handlers.add(handler)
        try:
            with self._fleet.watched_by(listener.on_fleet_change):
                await listener.start()
                return await handler(context, params)
        finally:
            self._open -= Counter([identity.key])
            self._handlers.remove(handler)
            ending.cancel()
            listener.stop()


class _Listener:
    """The SDK's SubscriptionBus, for one stream."""

    def __init__(self, fleet: Fleet, identity: Identity, wanted: types.SubscriptionFilter) -> None:
        self._fleet = fleet
        self._identity = identity
        self._wanted = wanted
        self._deliver: Callable[[ServerEvent], None] = lambda _: None
        self._following: dict[Upstream, asyncio.Task[None]] = {}
        self._settled: dict[Upstream, asyncio.Event] = defaultdict(asyncio.Event)

    def subscribe(self, listener: Callable[[ServerEvent], None]) -> Callable[[], None]:
        self._deliver = listener
        return lambda: None

    async def publish(self, event: ServerEvent) -> None:
        self._deliver(event)

    async def start(self) -> None:
        """Waits for the servers, so that no change after the acknowledgement is missed."""
        self._follow_those_open()
        with anyio.move_on_after(_SECONDS_TO_SUBSCRIBE):
            for server in list(self._following):
                await self._settled[server].wait()

    def stop(self) -> None:
        for task in self._following.values():
            task.cancel()

    def on_fleet_change(self, entries: Sequence[Entry]) -> None:
        if any(entry.admits(self._identity) for entry in entries):
            self._follow_those_open()
            self._tell_of_every_list()

    def _tell_of_every_list(self) -> None:
        for event in _EVERY_LIST:
            self._deliver(event)

    def _follow_those_open(self) -> None:
        servers = self._fleet.open_to(self._identity)
        for gone in self._following.keys() - servers:
            self._following.pop(gone).cancel()
            self._settled.pop(gone, None)
        for server in servers:
            if server not in self._following:
                self._following[server] = asyncio.create_task(self._follow(server))

    async def _follow(self, server: Upstream) -> None:
        settled, pause = self._settled[server], 0.5

        async def on_notice(method: str, params: Json) -> None:
            nonlocal pause
            event = event_from_wire(method, params)
            if isinstance(event, ResourceUpdated):
                self._deliver(ResourceUpdated(public_uri(server.prefix, event.uri)))
            elif event:
                server.lists.clear()
                self._deliver(event)
            elif method == ACKNOWLEDGED:
                if settled.is_set():  # a change may have come while the stream was broken
                    server.lists.clear()
                    self._tell_of_every_list()
                settled.set()
                pause = 0.5

        while True:
            try:
                await server.send(self._identity, Request(LISTEN, self._filter_for(server), on_notice=on_notice))
            except (MCPError, CitewellError) as error:
                if isinstance(error, MCPError) and error.code == types.METHOD_NOT_FOUND:
                    settled.set()
                    return
            settled.set()
            await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))

    def _filter_for(self, server: Upstream) -> Json:
        uris = []
        for uri in self._wanted.resource_subscriptions or ():
            with suppress(UnknownError):
                holder, own = route_uri(self._fleet, self._identity, uri)
                uris += [own] * (holder is server)
        wanted = self._wanted.model_copy(update={"resource_subscriptions": uris or None})
        return {"notifications": wanted.model_dump(by_alias=True, exclude_none=True)}
