"""What `citewell doctor` tries: each call that a sync needs, and what to do about those that are refused."""

from collections.abc import Awaitable, Sequence

from citewell.connectors.atlassian.confluence.directory import is_access_class
from citewell.connectors.atlassian.confluence.readers import UNKNOWN, Level, Readers
from citewell.connectors.atlassian.confluence.search import matching
from citewell.connectors.atlassian.confluence.settings import ConfluenceSettings
from citewell.connectors.atlassian.confluence.values import Ref, Space
from citewell.connectors.atlassian.confluence.wiki import Wiki
from citewell.connectors.atlassian.queries import quoted
from citewell.connectors.errors import RefusedError
from citewell.connectors.values import Check
from citewell.core.counts import counted
from citewell.core.grants import Account, Group
from citewell.core.json_values import text_at

_SPACES_TRIED = 10
_GROUPS_TRIED = 5


class Checks:
    def __init__(self, name: str, settings: ConfluenceSettings, wiki: Wiki, readers: Readers) -> None:
        self._name = name
        self._settings = settings
        self._wiki = wiki
        self._readers = readers

    async def run(self) -> list[Check]:
        try:
            named = {key: await self._wiki.space(key) for key in self._settings.spaces}
            listed = filter(None, named.values()) if named else await self._wiki.spaces()
        except RefusedError as error:
            return [Check(f"Spaces cannot be listed: {error}", self._grant("read:space:confluence"))]
        spaces = [space for space in listed if self._settings.covers(*space.keys)]
        fix = "Correct its key in spaces, or let the account view it."
        checks = [Check(f"The space {key} is missing or hidden.", fix) for key, space in named.items() if not space]
        if not spaces:
            return checks or [Check("The account can view no space.", "Let it view the spaces that are to be synced.")]
        tried = spaces[:_SPACES_TRIED]
        keys = ", ".join(space.key for space in tried) + "…" * (len(spaces) > len(tried))
        checks.append(Check(f"The account can view {counted(len(spaces), 'space')} to sync: {keys}"))
        levels = {space.key: await self._readers.of_space(space) for space in tried}
        if unknown := [key for key, level in levels.items() if level == UNKNOWN]:
            fix = "Make the account an administrator of those spaces (before version 9.1, also enable the remote API)"
            if self._settings.is_cloud:
                fix = "Give the token the scopes read:space:confluence and read:space.permission:confluence"
            detail = f"The permissions of {', '.join(unknown)} cannot be read."
            checks.append(Check(detail, f"{fix}, or set readers_if_unknown.", is_warning=True))
        return [*checks, *await self._content(tried), *await self._people(list(levels.values()))]

    async def _content(self, spaces: Sequence[Space]) -> list[Check]:
        cql = f"type = page AND space in ({', '.join(quoted(space.key) for space in spaces)})"
        try:
            row = await anext(matching(self._wiki, cql, ("version",), limit=1), None)
        except RefusedError as error:
            return [Check(f"Search is refused: {error}", self._grant("read:content-details:confluence"))]
        if row is None:
            return []
        page = Ref("page", text_at(row, "id"))
        checks = await self._tried("Pages", "read:page:confluence", self._wiki.page(page, with_body=False))
        checks += await self._tried("Comments", "read:comment:confluence", self._wiki.comments(page, with_bodies=False))
        if self._settings.attachments:
            checks += await self._tried("Attachments", "read:attachment:confluence", self._wiki.attachments(page))
        if await self._readers.restriction(page.id) == UNKNOWN:
            fix = self._grant("read:content-details:confluence")
            checks.append(Check("Page restrictions cannot be read.", fix, is_warning=True))
        return checks

    async def _tried(self, what: str, scope: str, call: Awaitable[object]) -> list[Check]:
        try:
            await call
        except RefusedError as error:
            return [Check(f"{what} cannot be read: {error}", self._grant(scope))]
        return []

    async def _people(self, levels: Sequence[Level]) -> list[Check]:
        grantees = list(dict.fromkeys(grantee for level in levels for grantee in level))
        accounts = {grantee for grantee in grantees if isinstance(grantee, Account)}
        checks = []
        for group in [grantee for grantee in grantees if isinstance(grantee, Group)][:_GROUPS_TRIED]:
            if (members := await self._readers.members(group)) is not None:
                accounts.update(members)
                continue
            name = group.name or group.id
            fix = f'List "{self._name}:group:{name}" in [identities], under the users or group that it stands for.'
            if not is_access_class(group):
                fix = f"{self._grant('read:group:confluence and read:user:confluence')} Or: {fix}"
            checks.append(Check(f"The members of {name} cannot be listed.", fix, is_warning=True))
        if hidden := sorted(account.name or account.id for account in accounts if "@" not in account.email):
            detail = f"Confluence hides the email address of {len(hidden):,} of {counted(len(accounts), 'reader')}."
            fix = f'List each in [identities], such as "{self._name}:{hidden[0]}", unless that is done.'
            checks.append(Check(detail, fix, is_warning=True))
        return checks

    def _grant(self, scope: str) -> str:
        if self._settings.is_cloud:
            return f"Give the token {scope}, or use a token without scopes."
        return "Ask an administrator to allow the account this."
