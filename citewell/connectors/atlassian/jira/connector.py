"""The `jira` connector."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.connectors.atlassian.jira.attachments import attachment_content
from citewell.connectors.atlassian.jira.checks import Examination
from citewell.connectors.atlassian.jira.comments import all_comments, private_files
from citewell.connectors.atlassian.jira.content import issue_content
from citewell.connectors.atlassian.jira.issues import completed, read_issue
from citewell.connectors.atlassian.jira.listing import Listing
from citewell.connectors.atlassian.jira.people import People, account_of
from citewell.connectors.atlassian.jira.readers import Readers
from citewell.connectors.atlassian.jira.scope import Scope
from citewell.connectors.atlassian.jira.settings import EXAMPLE, JiraSettings
from citewell.connectors.atlassian.jira.standing import deciding_fields, standing
from citewell.connectors.connector import Connector
from citewell.connectors.errors import SourceError
from citewell.connectors.http import Caller
from citewell.connectors.values import Check, Content, Entry, Item
from citewell.core.grants import Access, Account, Group
from citewell.core.json_values import items_at, text_at


class Jira(Connector[JiraSettings]):
    settings_type = JiraSettings
    title = "Jira"
    example = EXAMPLE

    def __init__(self, name: str, settings: JiraSettings, caller: Caller) -> None:
        super().__init__(name, settings, caller)
        self.api = JiraApi(name, settings, caller)
        self.scope = Scope(self.api)
        self._people = People(self.api, self)
        self._readers = Readers(self.api, self._people, self)

    async def identity(self) -> Account:
        return account_of(self.api, await self.api.myself())

    async def entries(self, cursor: str | None) -> AsyncIterator[Entry]:
        async for entry in Listing(self.api, self.scope, await self._deciding_fields()).entries(cursor):
            yield entry

    async def readers(self, item: Item) -> Access:
        issue, attachment = item.data.issue, item.data.attachment
        if attachment and text_at(attachment, "id") in await self._private_files(issue):
            return ()
        return await self._readers.of(issue)

    async def members(self, group: Group) -> Sequence[Account] | None:
        return await self._people.members(group)

    async def fetch(self, item: Item) -> Content:
        if item.data and item.data.attachment:
            return await attachment_content(self.api, item.data.issue, item.data.attachment)
        issue = await read_issue(self.api, item.id)
        # Its readers were worked out from the listing, and must not be given to text that was written for fewer.
        if item.place and item.place != standing(issue, await self._deciding_fields()):
            raise SourceError("its project, security level or people changed while it was read; the next sync reads it")
        return issue_content(self.api, await completed(self.api, issue))

    async def checks(self) -> Sequence[Check]:
        return await Examination(self.name, self.api, self.scope, self._readers, self._people).checks()

    async def _deciding_fields(self) -> list[str]:
        return await self.once("fields", lambda: deciding_fields(self.api))

    async def _private_files(self, issue: Any) -> set[str]:
        async def read() -> set[str]:
            comments = await all_comments(self.api, text_at(issue, "id"))
            return private_files(self.api, items_at(issue, "fields", "attachment"), comments)

        return await self.once(("private files", text_at(issue, "id"), text_at(issue, "fields", "updated")), read)
