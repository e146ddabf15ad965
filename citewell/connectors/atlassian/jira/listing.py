"""Names every issue and attachment, a project at a time."""

import time
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.connectors.atlassian.jira.scope import Project, Scope
from citewell.connectors.atlassian.jira.standing import standing
from citewell.connectors.atlassian.jira.times import in_utc, moment_of
from citewell.connectors.errors import RateLimitedError, RefusedError, SourceError
from citewell.connectors.values import Cursor, Entry, Item, Unchanged, Unlisted
from citewell.core.json_values import at, items_at, text_at

_OVERLAP_SECONDS = 15 * 60  # search lags behind writes


@dataclass(frozen=True)
class _Listed:
    """An item's `data`."""

    issue: Any
    attachment: Any = None


class Listing:
    def __init__(self, api: JiraApi, scope: Scope, deciding: Sequence[str]) -> None:
        self._api = api
        self._scope = scope
        self._deciding = deciding
        self._has_attachments = api.settings.attachments

    async def entries(self, cursor: str | None) -> AsyncIterator[Entry]:
        started = await self._now()
        if self._has_attachments:  # where a site has turned them off, a query that names them fails
            told = await self._api.if_told(self._api.get("attachment/meta"))
            self._has_attachments = at(told, "enabled") is not False
        parts: Sequence[str | Project] = self._scope.named or await self._scope.browsable()
        for part in parts:
            try:
                project = part if isinstance(part, Project) else await self._scope.project(part)
                async for entry in self._of_project(project, cursor if cursor and cursor.isdecimal() else None):
                    yield entry
            except RateLimitedError:
                raise
            except SourceError as error:
                await self._api.myself()  # in an outage, this ends the run before every project waits out its retries
                yield Unlisted(part.key if isinstance(part, Project) else part, error)
        yield Cursor(str(int((started - _OVERLAP_SECONDS) * 1000)))

    async def _now(self) -> float:
        """By Jira's clock, with which it dates changes."""
        told = moment_of(text_at(await self._api.if_told(self._api.get("serverInfo")), "serverTime"))
        return told.timestamp() if told else time.time()

    async def _of_project(self, project: Project, since: str | None) -> AsyncIterator[Entry]:
        """For a project that is closed to the account, Cloud finds nothing and Data Center calls the query wrong."""
        is_empty = True
        try:
            async for entry in self._found_in(project, since):
                is_empty = False
                yield entry
        except RefusedError:
            await self._scope.require_browsable(project)
            raise
        if is_empty:
            await self._scope.require_browsable(project)

    async def _found_in(self, project: Project, since: str | None) -> AsyncIterator[Entry]:
        if since:
            async for name in self._all_ids(project):
                yield Unchanged(name)
        # In milliseconds, as a quoted time would be cut to the minute and read in the account's zone.
        jql = self._scope.jql([project], f"updated >= {since}" if since else "")
        async for issue in self._api.issues(jql, ["updated", *self._deciding, *["attachment"] * self._has_attachments]):
            for item in self._items(issue, project):
                yield item

    async def _all_ids(self, project: Project) -> AsyncIterator[str]:
        """Jira tells of no deletion, so what is gone shows only by its absence here."""
        async for issue in self._api.issues(self._scope.jql([project])):
            yield text_at(issue, "id")
        if not self._has_attachments:
            return
        jql = self._scope.jql([project], "attachments is not EMPTY")
        async for issue in self._api.issues(jql, ["project", "attachment"]):
            for attachment in items_at(issue, "fields", "attachment"):
                yield _attachment_id(attachment)

    def _items(self, issue: Any, project: Project) -> Iterator[Item]:
        key, updated = text_at(issue, "key"), in_utc(text_at(issue, "fields", "updated"))
        if not (key and updated):
            raise self._api.site.unexpected("the key and time of each issue")
        if text_at(issue, "fields", "project", "id") != project.id:
            return  # it has moved, and the search has yet to notice
        place = standing(issue, self._deciding)
        yield Item(text_at(issue, "id"), f"{key} {updated}", key, project.key, place, _Listed(issue))
        for each in items_at(issue, "fields", "attachment") if self._has_attachments else ():
            name = text_at(each, "filename")
            # Any change to the issue may be a restriction of the comment that holds the file.
            where = f"{place} {updated}"
            yield Item(
                _attachment_id(each), f"{key} {name}", f"{key}: {name}", project.key, where, _Listed(issue, each)
            )


def _attachment_id(attachment: Any) -> str:
    return f"attachment-{text_at(attachment, 'id')}"
