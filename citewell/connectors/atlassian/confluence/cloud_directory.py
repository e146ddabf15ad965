"""Whom a space admits in Confluence Cloud: by its permissions and, on a site that has them, by roles."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from citewell.connectors.atlassian.confluence.directory import LICENSED_USERS, Directory, access_class
from citewell.connectors.atlassian.confluence.values import Space
from citewell.connectors.errors import RefusedError
from citewell.connectors.paths import path
from citewell.core.grants import Account, Grantee, Group
from citewell.core.json_values import items_at, text_at

_VIEWS_THE_SPACE = re.compile(r"(?:read|view)[\W_]space", re.IGNORECASE)


class CloudDirectory(Directory):
    user_parameter = "accountId"

    def account(self, user: Any) -> Account:
        return Account(text_at(user, "accountId"), text_at(user, "email"))

    def group(self, row: Any) -> Group:
        return Group(text_at(row, "id"), text_at(row, "name"))

    def members_path(self, group: Group) -> str:
        return path("/rest/api/group/{}/membersByGroupId", group.id)

    async def space_readers(self, space: Space) -> Sequence[Grantee] | None:
        permissions, assignments = await self._rows(space, "permissions"), await self._rows(space, "role-assignments")
        principals = [
            (text_at(row, "principal", "type"), text_at(row, "principal", "id"))
            for row in permissions or ()
            if (text_at(row, "operation", "key"), text_at(row, "operation", "targetType")) == ("read", "space")
        ]
        if assignments:  # they say who has each role
            principals = [(kind, key) for kind, key in principals if kind != "role"]
        principals += [
            (text_at(row, "principal", "principalType"), text_at(row, "principal", "principalId"))
            for row in assignments or ()
            if await self._may_view(text_at(row, "roleId"))
        ]
        if not principals:  # the caller can view it, so someone was left out
            return None
        found = [await self._grantee(kind.lower(), key) for kind, key in dict.fromkeys(principals) if key]
        return [grantee for grantee in found if grantee]

    async def _rows(self, space: Space, name: str) -> list[Any] | None:
        try:
            return [row async for row in self.site.rows(path("/api/v2/spaces/{}/{}", space.id, name))]
        except RefusedError:
            return None

    async def _may_view(self, role: str) -> bool:
        if not role:
            return False
        target = path("/api/v2/space-roles/{}", role)
        permissions = items_at(await self.once(target, partial(self.site.get_if_allowed, target)), "spacePermissions")
        return any(_VIEWS_THE_SPACE.fullmatch(text_at(each, "id") or text_at(each)) for each in permissions)

    async def _grantee(self, kind: str, key: str) -> Grantee | None:
        match kind:
            case "user":
                return Account(key, text_at(await self.user(key), "email"))
            case "group":
                row = await self.once(("group", key), lambda: self.site.get_if_allowed("/rest/api/group/by-id", id=key))
                return Group(key, text_at(row, "name"))
            case "access_class" | "role":
                name = key.lower().replace("_", "-")
                return LICENSED_USERS if name in ("anonymous", "anonymous-users") else access_class(name)
        return None
