"""What `citewell doctor` says of a Jira connector."""

from collections.abc import AsyncIterator
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.connectors.atlassian.jira.people import People
from citewell.connectors.atlassian.jira.readers import Readers, level_group
from citewell.connectors.atlassian.jira.scope import Project, Scope
from citewell.connectors.errors import RefusedError, SignedOutError
from citewell.connectors.values import Check
from citewell.core.counts import counted
from citewell.core.grants import Account, Group
from citewell.core.json_values import at, text_at

_MOST_UNNAMED_PROJECTS = 10
_SECURED_ISSUES_SEEN = 100
_WRITING = {"WORK_ON_ISSUES": "Work On Issues", "SCHEDULE_ISSUES": "Schedule Issues", "EDIT_ISSUES": "Edit Issues"}


class Examination:
    def __init__(self, name: str, api: JiraApi, scope: Scope, readers: Readers, people: People) -> None:
        self._name = name
        self._api = api
        self._scope = scope
        self._readers = readers
        self._people = people

    async def checks(self) -> list[Check]:
        try:
            return list(dict.fromkeys([check async for check in self._all()]))
        except SignedOutError as error:
            await self._api.myself()
            return [Check(str(error), "Give the token the scopes read:jira-work and read:jira-user.")]

    async def _all(self) -> AsyncIterator[Check]:
        projects = [] if self._scope.named else await self._scope.browsable()
        if not (projects or self._scope.named):
            yield Check("The account can browse no project.", "Give it Browse Projects in those to be read.")
        if len(projects) > _MOST_UNNAMED_PROJECTS:
            yield Check(
                f"It reads {len(projects):,} projects, of which the first {_MOST_UNNAMED_PROJECTS} are checked."
            )
            del projects[_MOST_UNNAMED_PROJECTS:]
        for key in self._scope.named:
            try:
                await self._scope.require_browsable(project := await self._scope.project(key))
                projects.append(project)
            except RefusedError:
                fix = "Correct projects, or give the account Browse Projects there."
                yield Check(f"There is no project {key} that the account can browse.", fix)
        for project in projects:
            try:
                issues = await self._api.first_issues(self._scope.jql([project]), ["project"], 1)
            except RefusedError as error:
                yield Check(str(error), "Correct jql." if error.status == 400 else "Check url and deployment.")
                continue
            if issues:
                yield Check(f"The issues of {project.key} can be read.")
            else:
                fix = "Widen jql." if self._api.settings.jql else "If it has some, add the account to their levels."
                yield Check(f"{project.key} has no issue to read.", fix, is_warning=True)
            for found in (self._browsers(project), self._levels(project), self._writing(project)):
                async for check in found:
                    yield check

    async def _browsers(self, project: Project) -> AsyncIterator[Check]:
        if (holders := await self._readers.browsers(project.id)) is None:
            if not self._api.settings.readers_if_unknown:
                fix = "Give the account Administer Projects there, or name the readers in readers_if_unknown."
                yield Check(f"The permissions of {project.key} cannot be read, so only the owner sees it.", fix, True)
            return
        any_issue = {"fields": {"project": {"id": project.id}}}
        accounts: set[Account] = set()
        for grantee in [each for holder in holders for each in await self._readers.held_by(holder, any_issue)]:
            if isinstance(grantee, Account):
                accounts.add(grantee)
            elif isinstance(grantee, Group):
                if (members := await self._people.members(grantee)) is None:
                    yield self._untold(f"The members of {grantee.name or grantee.id}", grantee, is_fixable=True)
                accounts.update(members or ())
        if unnamed := sum(not account.email for account in accounts):
            detail = f"Jira shows no email address for {counted(unnamed, 'reader')} of {project.key}."
            yield Check(detail, f'List each that [identities] lacks there, as "{self._name}:ACCOUNT".', True)

    async def _levels(self, project: Project) -> AsyncIterator[Check]:
        jql = self._scope.jql([project], "level is not EMPTY")  # refused where the account is in no level
        secured = await self._api.if_told(self._api.first_issues(jql, ["security"], _SECURED_ISSUES_SEEN))
        levels: dict[str, Any] = {text_at(row, "fields", "security", "id"): row for row in secured or ()}
        for level_id, row in levels.items():
            if level_id and not await self._readers.level_holders(level_id):
                what = f'The members of the security level "{text_at(row, "fields", "security", "name")}"'
                yield self._untold(what, level_group(level_id), is_fixable=self._api.is_cloud)

    async def _writing(self, project: Project) -> AsyncIterator[Check]:
        if not self._api.settings.allow_writes:
            return
        told = await self._api.if_told(
            self._api.get("mypermissions", projectId=project.id, permissions=",".join(_WRITING))
        )
        lacking = [name for key, name in _WRITING.items() if at(told, "permissions", key, "havePermission") is False]
        if lacking:
            fix = f"Give the account {' and '.join(lacking)} there."
            yield Check(f"Jira will refuse some changes in {project.key}.", fix, True)

    def _untold(self, what: str, group: Group, is_fixable: bool) -> Check:
        entry = f'"{self._name}:group:{group.name or group.id}"'
        fix = "Give the account Administer Jira, or list" if is_fixable else "List"
        return Check(f"{what} cannot be read.", f"{fix} {entry} in [identities] for those who are in it.", True)
