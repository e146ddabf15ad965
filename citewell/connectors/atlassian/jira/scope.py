"""Which projects and issues the settings name."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.connectors.atlassian.queries import own_query
from citewell.connectors.errors import RefusedError, unless_hidden
from citewell.connectors.paging import rows_of
from citewell.core.json_values import at, text_at

_ASKED_AT_ONCE = 6


@dataclass(frozen=True)
class Project:
    id: str
    key: str  # as the settings have it, which may be a former key


class Scope:
    def __init__(self, api: JiraApi) -> None:
        self._api = api
        self.named = list(dict.fromkeys(api.settings.projects))

    async def browsable(self) -> list[Project]:
        """Every project of the site that the caller can browse."""
        api = self._api
        if api.is_cloud:
            rows: Sequence[Any] = await api.all_of(api.path("project/search"), action="browse")
        else:
            rows = rows_of(api.site, await api.get("project"))
        return [self._project(row, text_at(row, "key")) for row in rows]

    async def project(self, key: str) -> Project:
        try:
            return self._project(await self._api.get("project/{}", key), key)
        except RefusedError as error:
            raise self._hidden(key, error.status) if error.is_hidden else error from None

    async def require_browsable(self, project: Project) -> None:
        """An administrator sees a project even when its issues are closed to them."""
        asked = self._api.get("mypermissions", projectId=project.id, permissions="BROWSE_PROJECTS")
        if at(await self._api.if_told(asked), "permissions", "BROWSE_PROJECTS", "havePermission") is False:
            raise self._hidden(project.key, 403)

    async def visible(self) -> list[Project]:
        """Those of the named projects that the caller sees. On Data Center, a query that names another fails."""
        turns = asyncio.Semaphore(_ASKED_AT_ONCE)

        async def read(key: str) -> Project:
            async with turns:
                project = await self.project(key)
                if not self._api.is_cloud:
                    await self.require_browsable(project)
                return project

        found = await asyncio.gather(*(self._api.site.caller.start(unless_hidden(read(key))) for key in self.named))
        return [project for project in found if project]

    def jql(self, projects: Sequence[Project], *conditions: str) -> str:
        """By id, as a key would also match a project that has it for its name."""
        within = f"project in ({', '.join(project.id for project in projects)})" if projects else ""
        return " AND ".join(filter(None, (within, own_query(self._api.settings.jql), *conditions)))

    def _project(self, row: Any, key: str) -> Project:
        if not (key and text_at(row, "id").isdecimal()):
            raise self._api.site.unexpected("the id and key of a project")
        return Project(text_at(row, "id"), key)

    def _hidden(self, key: str, status: int) -> RefusedError:
        return RefusedError(
            f"{self._api.site.label} has no project {key} that this account can browse. "
            "Correct projects, or give the account Browse Projects there.",
            status,
        )
