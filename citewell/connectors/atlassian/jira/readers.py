"""Who may read an issue: those who may browse its project and are also in its security level."""

from collections.abc import Sequence
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.connectors.atlassian.jira.people import People, group_of, licensed
from citewell.connectors.atlassian.jira.standing import is_restricted, values_of
from citewell.connectors.connector import Connector
from citewell.connectors.paging import rows_of
from citewell.core.grants import Access, Audience, Grantee, Group
from citewell.core.json_values import at, text_at


def level_group(level_id: str) -> Group:
    """Stands for members that Jira does not tell. It admits only those whom [identities] gives it."""
    return Group(f"level/{level_id}")


class Readers:
    def __init__(self, api: JiraApi, people: People, connector: Connector[Any]) -> None:
        self._api = api
        self._people = people
        self._once = connector.once

    async def of(self, issue: Any) -> Access:
        browsers = await self.browsers(text_at(issue, "fields", "project", "id"))
        levels = [(Audience.UNKNOWN,) if browsers is None else await self._grantees(browsers, issue)]
        if level := at(issue, "fields", "security"):
            holders = await self.level_holders(level_id := text_at(level, "id"))
            levels.append(await self._grantees(holders, issue) if holders else (level_group(level_id),))
        if is_restricted(issue):
            levels.append((Group(f"restriction/{text_at(issue, 'id')}"),))
        return tuple(levels)

    async def browsers(self, project_id: str) -> list[Any] | None:
        """The holders of Browse Projects. None if Jira refuses to tell."""

        async def read() -> list[Any]:
            scheme = await self._api.get("project/{}/permissionscheme", project_id, expand="permissions,user")
            grants = rows_of(self._api.site, scheme, "permissions")
            return [at(grant, "holder") for grant in grants if at(grant, "permission") == "BROWSE_PROJECTS"]

        return await self._once(("browsers", project_id), lambda: self._api.if_told(read()))

    async def level_holders(self, level_id: str) -> list[Any]:
        """Data Center has no such call, and Cloud answers only an administrator, of a company-managed project."""

        async def read() -> list[Any]:
            target = self._api.path("issuesecurityschemes/level/member")
            rows = await self._api.if_told(self._api.all_of(target, levelId=level_id))
            return [at(row, "holder") for row in rows or () if text_at(row, "issueSecurityLevelId") == level_id]

        return await self._once(("level", level_id), read) if self._api.is_cloud and level_id else []

    async def _grantees(self, holders: Sequence[Any], issue: Any) -> tuple[Grantee, ...]:
        return tuple([grantee for holder in holders for grantee in await self.held_by(holder, issue)])

    async def held_by(self, holder: Any, issue: Any) -> Sequence[Grantee]:
        parameter, value = text_at(holder, "parameter"), text_at(holder, "value")
        named, project_id = value or parameter, text_at(issue, "fields", "project", "id")
        field = f"customfield_{named.removeprefix('customfield_')}"
        match kind := text_at(holder, "type"):
            case "anyone":
                return [Audience.PUBLIC]
            case "applicationRole":
                return [licensed(named)]
            case "group":
                return group_of(value if self._api.is_cloud else "", parameter)
            case "user":
                return await self._people.with_id(self._api.account_id(at(holder, "user")) or named)
            case "projectRole" if named:
                return await self._people.in_role(project_id, named)
            case "projectLead":
                return await self._people.with_id(await self._lead(project_id))
            case "reporter" | "assignee":
                return self._people.accounts(values_of(issue, kind))
            case "userCustomField":
                return self._people.accounts(values_of(issue, field))
            case "groupCustomField":
                chosen = values_of(issue, field)
                return [group for each in chosen for group in group_of(text_at(each, "groupId"), text_at(each, "name"))]
        return []  # the customers of a portal, or a kind that an app has added

    async def _lead(self, project_id: str) -> str:
        api = self._api
        project = await self._once(
            ("lead", project_id), lambda: api.if_told(api.get("project/{}", project_id, expand="lead"))
        )
        return api.account_id(at(project, "lead"))
