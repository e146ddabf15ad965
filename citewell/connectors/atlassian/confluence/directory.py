"""People and permissions, which differ between Cloud and Data Center."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from citewell.connectors.atlassian.confluence.site import ConfluenceSite
from citewell.connectors.atlassian.confluence.values import Space
from citewell.connectors.atlassian.confluence.wiki import Once
from citewell.core.grants import Account, Grantee, Group

_UNLISTABLE = "class/"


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


def access_class(name: str) -> Group:
    """A kind of user, whose members Confluence does not list. [identities] can name them."""
    return Group(f"{_UNLISTABLE}{name}", name)


def is_access_class(group: Group) -> bool:
    return group == access_class(group.name)


# A grant to anonymous users holds for all who sign in, also where the site itself admits no anonymous user.
LICENSED_USERS = access_class("all-licensed-users")
