"""The members of Google's groups."""

from collections.abc import Sequence
from typing import Any

from citewell.connectors.drive.sign_in import ScopeRefusedError
from citewell.connectors.drive.site import GoogleSite
from citewell.connectors.errors import RefusedError
from citewell.connectors.paging import rows_of
from citewell.connectors.paths import path
from citewell.core.grants import Account, Group

_INACTIVE = ("SUSPENDED", "ARCHIVED")


class Directory:
    """Its two lists need a scope each."""

    def __init__(self, of_members: GoogleSite, of_users: GoogleSite) -> None:
        self._of_members = of_members
        self._of_users = of_users

    async def members(self, group: Group) -> Sequence[Account]:
        """Raises RefusedError or ScopeRefusedError if the account may not list them."""
        target, fields = path("/admin/directory/v1/groups/{}/members", group.name), "members(id,email,type,status)"
        rows = await _all(self._of_members, target, "members", fields, maxResults=200, includeDerivedMembership=True)
        people = [row for row in rows if row.get("type") == "USER" and row.get("status") not in _INACTIVE]
        accounts = [Account(row.get("id") or row["email"], row["email"]) for row in people if row.get("email")]
        for row in rows:
            if row.get("type") == "CUSTOMER" and row.get("id"):
                accounts += await self._everyone(row["id"])
        return accounts

    async def _everyone(self, customer: str) -> list[Account]:
        """For a group that holds the whole organisation. If that is refused, its named members still count."""
        target, fields = "/admin/directory/v1/users", "users(id,primaryEmail,suspended,archived)"
        try:
            rows = await _all(self._of_users, target, "users", fields, maxResults=500, customer=customer)
        except (RefusedError, ScopeRefusedError):
            return []
        active = (row for row in rows if row.get("primaryEmail") and not (row.get("suspended") or row.get("archived")))
        return [Account(row.get("id") or row["primaryEmail"], row["primaryEmail"]) for row in active]


async def _all(site: GoogleSite, target: str, key: str, fields: str, **params: Any) -> list[dict[str, Any]]:
    pages = site.pages(target, fields=f"nextPageToken,{fields}", **params)
    rows = [row async for page in pages for row in rows_of(site, page, key, may_be_absent=True)]
    return [row for row in rows if isinstance(row, dict)]
