"""Who may read a page: those whom its space, its own restriction and each ancestor's restriction all admit."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from citewell.connectors.atlassian.confluence.directory import Directory, is_access_class
from citewell.connectors.atlassian.confluence.site import AnonymousSite, less_patient
from citewell.connectors.atlassian.confluence.values import Listed, Space
from citewell.connectors.atlassian.confluence.wiki import Wiki
from citewell.connectors.errors import RateLimitedError, RefusedError, SignedOutError
from citewell.connectors.paging import rows_of
from citewell.connectors.paths import path
from citewell.core.grants import Access, Account, Audience, Grantee, Group
from citewell.core.json_values import at, text_at

Level = tuple[Grantee, ...]

UNKNOWN: Level = (Audience.UNKNOWN,)
_ROWS = 200


class Readers:
    def __init__(self, wiki: Wiki, directory: Directory) -> None:
        self._wiki = wiki
        self._directory = directory
        self._site = wiki.site
        self._once = wiki.once
        self._anonymous = less_patient(AnonymousSite(wiki.site.label, wiki.site.url, wiki.site.caller))

    async def of(self, listed: Listed) -> Access:
        levels = [await self.of_space(listed.space) if listed.space else UNKNOWN]
        levels += [UNKNOWN] * (listed.ancestors is None)
        for content in (*(listed.ancestors or ()), listed.page.id):  # no reply holds an inherited restriction
            if (level := await self.restriction(content)) is not None:
                levels.append(level)
        return tuple(levels)

    async def of_space(self, space: Space) -> Level:
        return await self._once(("space readers", space.key), partial(self._read_space, space))

    async def restriction(self, content: str) -> Level | None:
        """None if it has none of its own."""
        return await self._once(("restriction", content), partial(self._read_restriction, content))

    async def members(self, group: Group) -> Sequence[Account] | None:
        if is_access_class(group) or not group.id.strip("."):
            return None
        try:
            users = [user async for user in self._site.rows(self._directory.members_path(group))]
        except RefusedError:
            return None
        return await self._accounts(users)

    async def _read_space(self, space: Space) -> Level:
        if await self._is_public(space):
            return (Audience.PUBLIC,)
        found = await self._directory.space_readers(space)
        return UNKNOWN if found is None else tuple(found)

    async def _is_public(self, space: Space) -> bool:
        """Tried rather than read from the space's grants, which count only if the site admits anonymous users."""
        # A proxy that signs every request in would make each space look public.
        caller = await self._once("anonymous", partial(self._seen_by_anyone, "/rest/api/user/current"))
        if text_at(caller, "type") != "anonymous":
            return False
        return text_at(await self._seen_by_anyone(self._wiki.space_path(space)), "key") == space.key

    async def _seen_by_anyone(self, target: str) -> Any:
        try:
            return await self._anonymous.get(target)
        except (SignedOutError, RefusedError, RateLimitedError):  # a site may throttle every anonymous request
            return None

    async def _read_restriction(self, content: str) -> Level | None:
        """Both lists are paged by one `start`, and neither says whether it has more."""
        target = path("/rest/api/content/{}/restriction/byOperation/read", content)
        found: dict[Grantee, None] = {}
        start = 0
        while True:
            reply = await self._site.get_if_allowed(
                target, expand="restrictions.user,restrictions.group", start=start, limit=_ROWS
            )
            if reply is None:
                return tuple(found) if start else UNKNOWN
            users, groups = (rows_of(self._site, at(reply, "restrictions", k), "results") for k in ("user", "group"))
            if not (start or users or groups):
                return None
            named: list[Grantee] = [group for group in map(self._directory.group, groups) if group.id]
            named += await self._accounts(users)
            if found.keys() >= set(named):
                return tuple(found)
            found |= dict.fromkeys(named)
            start += max(len(users), len(groups))

    async def _accounts(self, users: Sequence[Any]) -> list[Account]:
        accounts = [await self._directory.addressed(user) for user in users]
        return [account for account in dict.fromkeys(accounts) if account.id]
