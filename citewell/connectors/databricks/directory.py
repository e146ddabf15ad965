"""The workspace's users and groups, through SCIM. A grant names either by its name alone."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from citewell.connectors.connector import Connector
from citewell.connectors.databricks.tables import records, text
from citewell.connectors.errors import RefusedError, unless_refused
from citewell.connectors.paging import paged, rows_of
from citewell.connectors.paths import path
from citewell.connectors.site import Site
from citewell.core.grants import Account, Group

_EVERYONE = Group("account users", "account users")

_API = "/api/2.0/preview/scim/v2"
_PAGE = 100
_APPLICATION_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def is_service_principal(name: str) -> bool:
    return bool(_APPLICATION_ID.fullmatch(name))


@dataclass(frozen=True)
class _Users:
    active: Mapping[str, Account]  # by id
    by_name: Mapping[str, Account | None]  # None for one who is deactivated


class Directory:
    def __init__(self, site: Site, connector: Connector[Any]) -> None:
        self._site = site
        self._once = connector.once

    async def me(self) -> Account:
        return _account(await self._me())

    async def is_admin(self) -> bool:
        """Only a workspace admin is told the members of groups."""
        return any(text(group, "display") == "admins" for group in records(await self._once("me", self._me), "groups"))

    async def grantee(self, principal: str) -> Account | Group | None:
        """None for one who is no person, or is deactivated."""
        if principal == _EVERYONE.name:
            return _EVERYONE
        if not principal or is_service_principal(principal):
            return None
        users, name = await self._users(), principal.lower()
        if users and name in users.by_name:
            return users.by_name[name]
        groups = await self._groups()
        if principal in groups or "@" not in principal:
            return Group(groups.get(principal, principal), principal)
        return Account(name, name, name)  # a user of the account who is not in this workspace

    async def members(self, group: Group) -> Sequence[Account] | None:
        if (users := await self._users()) is None:
            return None
        if group == _EVERYONE:
            return list(users.active.values())
        if group.name not in await self._groups():
            return None
        found, seen, pending = list[Account](), {group.id}, [group.id]
        while pending:
            key = pending.pop()
            if (members := await self._members_of(key)) is None and key == group.id:
                return None
            for member in members or ():
                kind, value = text(member, "$ref").split("/")[-2:][0], text(member, "value")
                if kind == "Groups" and value and value not in seen:
                    seen.add(value)
                    pending.append(value)
                elif kind in ("Users", "") and value in users.active:
                    found.append(users.active[value])
        return found

    async def _me(self) -> Any:
        try:
            me = await self._site.get(f"{_API}/Me")
        except RefusedError as error:
            if error.status != 403:
                raise
            raise await self._site.signed_out("does not let this token into the workspace (403)") from error
        if not (text(me, "id") and text(me, "userName")):
            raise await self._site.signed_out("takes the token for nobody's")
        return me

    async def _members_of(self, key: str) -> Sequence[dict[str, Any]] | None:
        async def read() -> Sequence[dict[str, Any]] | None:
            reply = await unless_refused(self._site.get(_API + path("/Groups/{}", key)))
            members = records(reply, "members")
            return members if members or (reply and await self.is_admin()) else None

        return await self._once(("members", key), read)

    async def _users(self) -> _Users | None:
        async def read() -> _Users:
            rows = [row for row in await self._all("Users", "id,userName,active") if text(row, "userName")]
            active = {text(row, "id"): _account(row) for row in rows if row.get("active") is not False}
            return _Users(active, {text(row, "userName").lower(): active.get(text(row, "id")) for row in rows})

        return await self._once("users", lambda: unless_refused(read()))

    async def _groups(self) -> Mapping[str, str]:
        """Ids by name. A group that is local to the workspace holds no privilege, though its namesake may."""

        async def read() -> Mapping[str, str]:
            rows = await unless_refused(self._all("Groups", "id,displayName,meta")) or ()
            held = (row for row in rows if text(row.get("meta"), "resourceType") != "WorkspaceGroup")
            return {text(row, "displayName"): text(row, "id") for row in held}

        return await self._once("groups", read)

    async def _all(self, kind: str, attributes: str) -> list[dict[str, Any]]:
        async def page(start: int) -> tuple[Sequence[Any], int | None]:
            reply = await self._site.get(f"{_API}/{kind}", attributes=attributes, startIndex=start, count=_PAGE)
            rows = rows_of(self._site, reply, "Resources", may_be_absent=True)
            if not isinstance(total := reply.get("totalResults"), int):
                raise self._site.unexpected(f"the number of its {kind.lower()}")
            return rows, start + len(rows) if start + len(rows) <= total else None

        return [row async for row in paged(self._site, 1, page) if text(row, "id")]


def _account(row: Any) -> Account:
    name = text(row, "userName")
    return Account(text(row, "id"), name if "@" in name else "", name)
