"""Who may read a file, from its permissions and the members of its groups."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from citewell.connectors.drive.files import Reference
from citewell.connectors.drive.sign_in import ScopeRefusedError
from citewell.connectors.drive.site import GoogleSite
from citewell.connectors.errors import RefusedError
from citewell.connectors.http import path
from citewell.connectors.paging import rows_of
from citewell.core.grants import Account, Audience, Domain, Grantee, Group

_FIELDS = "nextPageToken,permissions(id,type,role,emailAddress,domain,allowFileDiscovery,expirationTime,deleted,view)"
_READING_ROLES = ("owner", "organizer", "fileOrganizer", "writer", "commenter", "reader")
_INACTIVE = ("SUSPENDED", "ARCHIVED")


async def grantees_of(site: GoogleSite, file: Reference) -> tuple[Grantee, ...] | None:
    """With what it inherits. None if Drive does not tell, as for a file that the account may only view."""
    target = path("/drive/v3/files/{}/permissions", file.id)
    pages = site.pages(target, file.headers, supportsAllDrives=True, pageSize=100, fields=_FIELDS)
    try:
        rows = [row async for page in pages for row in rows_of(site, page, "permissions")]
    except RefusedError as error:
        if error.status == 403:
            return None
        raise
    return tuple(filter(None, (_grantee(row) for row in rows if isinstance(row, dict) and _lets_read(row))))


def _lets_read(permission: dict[str, Any]) -> bool:
    """A view shows only a folder's name, or a published copy."""
    if permission.get("deleted") or permission.get("view") or permission.get("role") not in _READING_ROLES:
        return False
    try:
        return not (end := permission.get("expirationTime")) or datetime.fromisoformat(end) > datetime.now(UTC)
    except (TypeError, ValueError):
        return False


def _grantee(permission: dict[str, Any]) -> Grantee | None:
    email = permission.get("emailAddress") or ""
    key = permission.get("id") or email
    # Otherwise it is for those who were handed the link, and a search would hand it to all.
    is_findable = permission.get("allowFileDiscovery") is True
    match permission.get("type"):
        case "user" if key:
            return Account(key, email)
        case "group" if key:
            return Group(key, email.lower())
        case "domain" if is_findable and permission.get("domain"):
            return Domain(permission["domain"])
        case "anyone" if is_findable:
            return Audience.PUBLIC
    return None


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
