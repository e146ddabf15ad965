"""What differs between Cloud and Data Center."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from typing import Any, ClassVar, Protocol, TypeVar

from citewell.connectors.atlassian.confluence.site import ConfluenceSite
from citewell.connectors.atlassian.confluence.values import Attachment, Comment, Page, Ref, Space
from citewell.core.grants import Account, Grantee, Group

Kept = TypeVar("Kept")

# Each page with the ids of its ancestors, or None where they could not be read.
Tree = Sequence[tuple[Page, tuple[str, ...] | None]]


class Once(Protocol):
    def __call__(self, key: Hashable, work: Callable[[], Awaitable[Kept]]) -> Awaitable[Kept]: ...


class Wiki(ABC):
    """Content. None of these calls goes through Confluence's search, which lags."""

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


class Directory(ABC):
    """People, groups, and whom a space admits."""

    user_parameter: ClassVar[str]

    def __init__(self, site: ConfluenceSite, once: Once) -> None:
        self.site = site
        self.once = once

    async def user(self, user_id: str) -> Any:
        """None for one who is gone or hidden."""
        params = {self.user_parameter: user_id}
        return await self.once(("user", user_id), lambda: self.site.get_if_allowed("/rest/api/user", **params))

    @abstractmethod
    def account(self, user: Any) -> Account:
        """As the row states it. Its id is empty for the anonymous user."""

    async def addressed(self, user: Any) -> Account:
        """With an email address, if there is another place to ask for one."""
        return self.account(user)

    @abstractmethod
    def group(self, row: Any) -> Group: ...

    @abstractmethod
    def members_path(self, group: Group) -> str: ...

    @abstractmethod
    async def space_readers(self, space: Space) -> Sequence[Grantee] | None:
        """None if it is refused."""


_UNLISTABLE = "class/"


def access_class(name: str) -> Group:
    """A kind of user, whose members Confluence does not list. [identities] can name them."""
    return Group(f"{_UNLISTABLE}{name}", name)


def is_access_class(group: Group) -> bool:
    return group == access_class(group.name)


# A grant to anonymous users holds for all who sign in, also where the site itself admits no anonymous user.
LICENSED_USERS = access_class("all-licensed-users")
