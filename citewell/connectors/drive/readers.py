"""Who may read a file, by its permissions."""

from datetime import UTC, datetime
from typing import Any

from citewell.connectors.drive.files import Reference
from citewell.connectors.drive.site import GoogleSite
from citewell.connectors.errors import RefusedError
from citewell.connectors.paging import rows_of
from citewell.connectors.paths import path
from citewell.core.grants import Account, Audience, Domain, Grantee, Group

_FIELDS = "nextPageToken,permissions(id,type,role,emailAddress,domain,allowFileDiscovery,expirationTime,deleted,view)"
_READING_ROLES = ("owner", "organizer", "fileOrganizer", "writer", "commenter", "reader")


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
