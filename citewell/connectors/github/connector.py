"""The GitHub connector."""

from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime

from citewell.connectors.connector import Connector
from citewell.connectors.errors import RefusedError
from citewell.connectors.github.checks import checks_of
from citewell.connectors.github.commit_pages import FoundCommit
from citewell.connectors.github.discussions import discussion
from citewell.connectors.github.files import RepoFile
from citewell.connectors.github.history import HistoryReader
from citewell.connectors.github.installation import Installation
from citewell.connectors.github.listing import Listing
from citewell.connectors.github.readers import Readers
from citewell.connectors.github.settings import EXAMPLE, GitHubSettings
from citewell.connectors.github.site import Api, time_of
from citewell.connectors.http import Caller
from citewell.connectors.paging import rows_of
from citewell.connectors.values import Check, Content, Entry, Item
from citewell.core.grants import Access, Account, Group
from citewell.lineage.remote import RemoteHistory


class GitHub(Connector[GitHubSettings]):
    settings_type = GitHubSettings
    title = "GitHub"
    example = EXAMPLE

    def __init__(self, name: str, settings: GitHubSettings, caller: Caller) -> None:
        super().__init__(name, settings, caller)
        # A call for a user never falls back to the app, which may see more than they do.
        self.api = (Api if settings.is_personal or caller.is_delegated else Installation)(settings, caller)
        self._readers = Readers(self.api)
        self._now = datetime.now(UTC)

    async def identity(self) -> Account:
        api, settings = self.api, self.settings
        if isinstance(api, Installation):  # which is no user
            reply = await api.send("GET", "/installation/repositories", params={"per_page": 1})
            rows_of(api, reply.json, "repositories")
            account = Account(f"installation/{settings.installation_id}", name=f"app {settings.app_id}")
        else:
            try:
                reply = await api.send("GET", "/user")
            except RefusedError as error:
                advice = "Check url." if error.status == 404 else "Use a person's token, or set up a GitHub App."
                raise RefusedError(f"{error} {advice}", error.status) from error
            account = Account(api.text(reply.json, "id"), name=api.text(reply.json, "login"))
        self._now = time_of(reply)
        return account

    def entries(self, cursor: str | None) -> AsyncIterator[Entry]:
        return Listing(self.api, cursor, self._now).entries()

    async def readers(self, item: Item) -> Access:
        repo = item.data.repo
        return await self.once(("readers", repo.id), lambda: self._readers.of(repo))

    async def members(self, group: Group) -> Sequence[Account] | None:
        return self._readers.members(group)

    async def fetch(self, item: Item) -> Content:
        if isinstance(item.data, RepoFile | FoundCommit):
            return await item.data.content(self.api)
        return await discussion(self.api, item.data)

    async def read_history(self, item: Item, history: RemoteHistory) -> None:
        await HistoryReader(self.api, item.data.repo, history).read_up_to(item.data.tip)

    async def checks(self) -> Sequence[Check]:
        return [check async for check in checks_of(self.api, self.name)]
