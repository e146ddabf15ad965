"""Accounts, and the sets of them that Jira grants to: groups, project roles and licences."""

from collections.abc import Iterable, Sequence
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.connectors.connector import Connector
from citewell.connectors.paging import rows_of
from citewell.core.grants import Account, Group
from citewell.core.json_values import at, items_at, text_at

_ANY_APPLICATION = "any"
_NOT_IN_JIRA = ("customer", "app")  # a customer sees the portal alone, even as the reporter


def account_of(api: JiraApi, user: Any) -> Account:
    return Account(api.account_id(user), text_at(user, "emailAddress"), "" if api.is_cloud else text_at(user, "name"))


def group_of(group_id: str, name: str) -> list[Group]:
    """Data Center knows a group by its name alone."""
    return [Group(group_id or f"name/{name}", name)] if group_id or name else []


def licensed(application: str) -> Group:
    return Group(f"application/{application or _ANY_APPLICATION}")


class People:
    def __init__(self, api: JiraApi, connector: Connector[Any]) -> None:
        self._api = api
        self._once = connector.once

    def accounts(self, users: Iterable[Any]) -> list[Account]:
        """Those who can open Jira."""
        return [
            account_of(self._api, user)
            for user in users
            if self._api.account_id(user)
            and at(user, "active") is not False
            and at(user, "accountType") not in _NOT_IN_JIRA
        ]

    async def with_id(self, account_id: str) -> list[Account]:
        if not account_id:
            return []
        user = await self._user("accountId" if self._api.is_cloud else "key", account_id)
        return [Account(account_id)] if user is None else self.accounts([user])

    async def in_role(self, project_id: str, role_id: str) -> list[Group]:
        """One group for the role's own users, and each group in it, so that [identities] can name those."""
        groups = [Group(f"role/{project_id}/{role_id}")]
        for actor in await self._actors(project_id, role_id) or ():
            if nested := at(actor, "actorGroup"):
                groups += group_of(text_at(nested, "groupId"), text_at(nested, "name"))
            elif at(actor, "type") == "atlassian-group-role-actor":
                groups += group_of("", text_at(actor, "name"))
        return groups

    async def members(self, group: Group) -> Sequence[Account] | None:
        match group.id.split("/", 1):
            case ["name", name]:
                return await self._once(("members", group.id), lambda: self._of_group(groupname=name))
            case ["role", ids]:
                return await self._of_role(*ids.split("/", 1))
            case ["application", key]:
                return await self._of_application(key)
            case [group_id]:
                return await self._once(("members", group.id), lambda: self._of_group(groupId=group_id))
        return None  # a security level or a restriction that Jira would not explain

    async def _of_group(self, **which: str) -> list[Account] | None:
        users = await self._api.if_told(self._api.all_of(self._api.path("group/member"), **which))
        return None if users is None else self.accounts(users)

    async def _of_role(self, project_id: str, role_id: str) -> list[Account] | None:
        if (actors := await self._actors(project_id, role_id)) is None:
            return None
        found: list[Account] = []
        for actor in actors:
            if self._api.is_cloud:
                found += await self.with_id(text_at(actor, "actorUser", "accountId"))
            elif at(actor, "type") == "atlassian-user-role-actor" and (name := text_at(actor, "name")):
                user = await self._user("username", name)
                found += [Account(f"name/{name}", name=name)] if user is None else self.accounts([user])
        return found

    async def _of_application(self, key: str) -> list[Account] | None:
        api = self._api
        if (roles := await self._once("applications", lambda: api.if_told(api.get("applicationrole")))) is None:
            return None
        groups: list[Group] = []
        for role in (role for role in rows_of(api.site, roles) if key in (_ANY_APPLICATION, at(role, "key"))):
            named = items_at(role, "groupDetails") or [{"name": name} for name in items_at(role, "groups")]
            groups += [group for each in named for group in group_of(text_at(each, "groupId"), text_at(each, "name"))]
        told = [members for group in groups if (members := await self.members(group)) is not None]
        return [account for members in told for account in members] if told or not groups else None

    async def _actors(self, project_id: str, role_id: str) -> list[Any] | None:
        api = self._api
        role = await self._once(
            ("role", project_id, role_id), lambda: api.if_told(api.get("project/{}/role/{}", project_id, role_id))
        )
        return None if role is None else items_at(role, "actors")

    async def _user(self, by: str, value: str) -> Any:
        return await self._once(("user", by, value), lambda: self._api.if_told(self._api.get("user", **{by: value})))
