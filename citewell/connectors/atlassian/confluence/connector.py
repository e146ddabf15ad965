"""The connector, which joins the parts for one deployment."""

from collections.abc import AsyncIterator, Sequence

from citewell.connectors.atlassian.confluence.checks import Checks
from citewell.connectors.atlassian.confluence.cloud import CloudWiki
from citewell.connectors.atlassian.confluence.cloud_directory import CloudDirectory
from citewell.connectors.atlassian.confluence.content import Contents
from citewell.connectors.atlassian.confluence.data_center import DataCenterWiki
from citewell.connectors.atlassian.confluence.data_center_directory import DataCenterDirectory
from citewell.connectors.atlassian.confluence.listing import items_of
from citewell.connectors.atlassian.confluence.readers import Readers
from citewell.connectors.atlassian.confluence.search import find
from citewell.connectors.atlassian.confluence.settings import EXAMPLE, ConfluenceSettings
from citewell.connectors.atlassian.confluence.site import ConfluenceSite
from citewell.connectors.atlassian.confluence.values import Space
from citewell.connectors.connector import Connector
from citewell.connectors.errors import RateLimitedError, RefusedError, SourceError
from citewell.connectors.http import Caller
from citewell.connectors.live import Found
from citewell.connectors.values import Check, Content, Entry, Item, Unlisted
from citewell.core.grants import Access, Account, Group
from citewell.core.json_values import text_at


class Confluence(Connector[ConfluenceSettings]):
    settings_type = ConfluenceSettings
    title = "Confluence"
    example = EXAMPLE

    def __init__(self, name: str, settings: ConfluenceSettings, caller: Caller) -> None:
        super().__init__(name, settings, caller)
        self._site = ConfluenceSite(f"Confluence ({name})", settings.api_root, caller)
        self._wiki = (CloudWiki if settings.is_cloud else DataCenterWiki)(self._site, self.once)
        self._directory = (CloudDirectory if settings.is_cloud else DataCenterDirectory)(self._site, self.once)
        self._readers = Readers(self._wiki, self._directory)
        self._contents = Contents(self._wiki, self._directory, settings)

    async def identity(self) -> Account:
        try:
            user = await self._site.get("/rest/api/user/current")
        except RefusedError as error:
            if error.status == 401:
                raise SourceError(f"{error} Give the token the scope read:content-details:confluence.") from error
            if error.status == 403:
                raise await self._site.signed_out("does not let the token's account use it") from error
            advice = "Set url to the site's root, with any context path; Cloud also needs email, Data Center none."
            raise SourceError(f"{error} {advice}") from error
        if text_at(user, "type") == "anonymous":
            raise await self._site.signed_out("took the token for an anonymous user")
        if not (account := self._directory.account(user)).id:
            raise self._site.unexpected("the caller's account")
        return account

    async def entries(self, cursor: str | None) -> AsyncIterator[Entry]:
        parts: dict[str, Space | None] = dict.fromkeys(self.settings.spaces)
        if not parts:
            parts = {space.key: space for space in await self._wiki.spaces() if self.settings.covers(space.key)}
        for key, space in parts.items():
            try:
                async for item in items_of(self._wiki, self.settings, space or await self._space(key), key):
                    yield item
            except RateLimitedError:
                raise
            except SourceError as error:
                await self.identity()  # if the whole site is down, the other spaces are not waited for
                yield Unlisted(key, error)

    async def readers(self, item: Item) -> Access:
        return await self._readers.of(item.data)

    async def members(self, group: Group) -> Sequence[Account] | None:
        return await self._readers.members(group)

    async def fetch(self, item: Item) -> Content:
        return await self._contents.of(item.data)

    async def checks(self) -> Sequence[Check]:
        return await Checks(self.name, self.settings, self._wiki, self._readers).run()

    async def find(self, query: str, space: str, limit: int) -> Found:
        return await find(self._wiki, self.settings, query, space, limit)

    async def _space(self, key: str) -> Space:
        if space := await self._wiki.space(key):
            return space
        raise RefusedError(f"The space {key} is missing, or hidden from the account. Check its key in spaces.", 404)
