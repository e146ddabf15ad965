"""The base of every connector."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from citewell.connectors.http import Caller
from citewell.connectors.values import Check, Content, Entry, Item
from citewell.core.grants import Access, Account, Audience, Group
from citewell.settings import ConnectorSettings

if TYPE_CHECKING:
    from citewell.lineage.remote import RemoteHistory

Own = TypeVar("Own", bound=ConnectorSettings)
Kept = TypeVar("Kept")


class Connector(ABC, Generic[Own]):
    """Made anew for each run or live call, so nothing that it remembers goes stale or passes between users."""

    settings_type: ClassVar[type[ConnectorSettings]] = ConnectorSettings
    title: ClassVar[str] = "the source"  # the service's name
    example: ClassVar[str] = ""  # its lines of citewell.toml, with comments, for `citewell init`

    def __init__(self, name: str, settings: Own, caller: Caller) -> None:
        self.name = name
        self.settings = settings
        self.caller = caller
        self._kept: dict[Hashable, asyncio.Future[Any]] = {}

    @abstractmethod
    async def identity(self) -> Account:
        """Asks the service who is calling, each time. Raises AccessDeniedError if it is nobody."""

    @abstractmethod
    def entries(self, cursor: str | None) -> AsyncIterator[Entry]:
        """All that exists: what is not named, nor within an `Unlisted` part, is deleted.

        With no cursor, everything is an `Item`.
        """

    async def readers(self, item: Item) -> Access:
        """What the service refuses to tell is `Audience.UNKNOWN`. An outage is raised."""
        return ((Audience.UNKNOWN,),)

    async def members(self, group: Group) -> Sequence[Account] | None:
        """With those of nested groups. None if the service refuses to tell."""
        return None

    async def fetch(self, item: Item) -> Content:
        """Raises LeftOutError for what is not to be indexed."""
        if item.content is None:
            raise NotImplementedError("a connector whose items have no content must define fetch")
        return item.content

    async def read_history(self, item: Item, history: "RemoteHistory") -> None:
        """For an item whose content `has_history`."""
        raise NotImplementedError("this connector reads no history")

    async def checks(self) -> Sequence[Check]:
        """For `citewell doctor`, once the identity is proven."""
        return ()

    async def once(self, key: Hashable, work: Callable[[], Awaitable[Kept]]) -> Kept:
        """The result of the first call with this key, which others that come meanwhile wait for."""
        if key not in self._kept:
            self._kept[key] = self.caller.start(work())
        result: Kept = await asyncio.shield(self._kept[key])
        return result
