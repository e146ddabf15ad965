"""Content, which is read differently in Cloud and Data Center."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from typing import ClassVar, Protocol, TypeVar

from citewell.connectors.atlassian.confluence.site import ConfluenceSite
from citewell.connectors.atlassian.confluence.values import Attachment, Comment, Page, Ref, Space

Kept = TypeVar("Kept")

# Each page with the ids of its ancestors, or None where they could not be read.
Tree = Sequence[tuple[Page, tuple[str, ...] | None]]


class Once(Protocol):
    def __call__(self, key: Hashable, work: Callable[[], Awaitable[Kept]]) -> Awaitable[Kept]: ...


class Wiki(ABC):
    """None of these calls goes through Confluence's search, which lags."""

    search_params: ClassVar[Mapping[str, str]] = {}

    def __init__(self, site: ConfluenceSite, once: Once) -> None:
        self.site = site
        self.once = once

    @abstractmethod
    async def spaces(self) -> Sequence[Space]: ...

    @abstractmethod
    async def space(self, key: str) -> Space | None:
        """None if it is missing or hidden."""

    @abstractmethod
    def space_path(self, space: Space) -> str: ...

    @abstractmethod
    async def tree(self, space: Space) -> Tree:
        """Pages and blog posts, without their bodies."""

    @abstractmethod
    async def page(self, ref: Ref, with_body: bool) -> tuple[Page, Space]: ...

    @abstractmethod
    async def labels(self, ref: Ref) -> list[str]: ...

    @abstractmethod
    async def comments(self, ref: Ref, with_bodies: bool) -> list[Comment]:
        """Each reply after the comment that it answers."""

    @abstractmethod
    async def attachments(self, ref: Ref) -> list[Attachment]: ...

    @abstractmethod
    def download_path(self, ref: Ref, attachment: Attachment) -> str: ...
