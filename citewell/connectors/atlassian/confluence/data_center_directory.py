"""Whom a space admits in Confluence Data Center, and its people's addresses."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from citewell.connectors.atlassian.confluence.directory import LICENSED_USERS, Directory
from citewell.connectors.atlassian.confluence.site import less_patient
from citewell.connectors.atlassian.confluence.values import Space
from citewell.connectors.errors import RefusedError, UnavailableError
from citewell.connectors.paging import rows_of
from citewell.connectors.paths import path
from citewell.core.grants import Account, Grantee, Group
from citewell.core.json_values import at, items_at, text_at


class DataCenterDirectory(Directory):
    user_parameter = "key"

    def account(self, user: Any) -> Account:
        name = text_at(user, "username")
        return Account(text_at(user, "userKey") or name, text_at(user, "email"), name)

    async def addressed(self, user: Any) -> Account:
        """Most versions give an address only in the profile that the mobile site shows."""
        account = self.account(user)
        if account.email or not account.name.strip("."):
            return account
        target = path("/rest/mobile/1.0/profile/{}", account.name)
        profile = await self.once(target, partial(self.site.get_if_allowed, target))
        return replace(account, email=text_at(profile, "email"))

    def group(self, row: Any) -> Group:
        return Group(text_at(row, "name"), text_at(row, "name"))

    def members_path(self, group: Group) -> str:
        return path("/rest/api/group/{}/member", group.id)

    async def space_readers(self, space: Space) -> Sequence[Grantee] | None:
        target = path("/rest/api/space/{}/permissions", space.key)
        try:
            grants = rows_of(self.site, await less_patient(self.site).get(target))
        except RefusedError as error:
            return await self._by_remote_api(space) if error.status == 404 else None
        except UnavailableError as error:
            if error.status != 500:
                raise
            # That is its answer to all but administrators. It is no outage if the space itself can be read.
            await self.site.get(target.removesuffix("/permissions"))
            return None
        found: list[Grantee] = []
        for subject in (at(grant, "subject") for grant in grants if _is_view(grant)):
            if text_at(subject, "type") == "group":
                found.append(self.group(subject))
            elif text_at(subject, "type") == "user" and (key := text_at(subject, "userKey")):
                found.append(await self.addressed(await self.user(key) or subject))
        is_for_anonymous = any(map(_is_view, items_at(await self.site.get_if_allowed(f"{target}/anonymous"))))
        return found + [LICENSED_USERS] * is_for_anonymous

    async def _by_remote_api(self, space: Space) -> Sequence[Grantee] | None:
        """The only way before version 9.1."""
        call = {"jsonrpc": "2.0", "id": 1, "method": "getSpacePermissionSets", "params": [space.key]}
        try:
            sets = items_at(await self.site.post("/rpc/json-rpc/confluenceservice-v2", call), "result")
        except RefusedError:
            return None
        found: list[Grantee] = []
        for grant in (g for s in sets if text_at(s, "type") == "VIEWSPACE" for g in items_at(s, "spacePermissions")):
            if name := text_at(grant, "groupName"):
                found.append(Group(name, name))
            elif name := text_at(grant, "userName"):
                user = await self.site.get_if_allowed("/rest/api/user", username=name)
                found.append(await self.addressed(user or {"username": name}))
            else:
                found.append(LICENSED_USERS)
        return found if sets else None


def _is_view(grant: Any) -> bool:
    return (text_at(grant, "operation", "operationKey"), text_at(grant, "operation", "targetType")) == ("read", "space")
