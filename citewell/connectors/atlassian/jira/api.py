"""Jira's REST API, with the differences between Cloud and Data Center in one place."""

from collections.abc import AsyncIterator, Awaitable, Sequence
from typing import Any, TypeVar

from citewell.connectors.atlassian.jira.settings import JiraSettings
from citewell.connectors.atlassian.site import AtlassianSite
from citewell.connectors.errors import RefusedError, SignedOutError, SourceError, unless_refused
from citewell.connectors.http import Caller
from citewell.connectors.paging import paged, rows_of
from citewell.connectors.paths import path
from citewell.core.json_values import at, items_at, text_at

Told = TypeVar("Told")

_PAGE = 100
_PAGE_OF_IDS = 5000


class JiraApi:
    def __init__(self, name: str, settings: JiraSettings, caller: Caller) -> None:
        self.settings = settings
        self.is_cloud = settings.is_cloud
        self.site = AtlassianSite(f"Jira ({name})", settings.api_url or settings.url, caller)

    def path(self, template: str, *values: object) -> str:
        return f"/rest/api/{3 if self.is_cloud else 2}/{path(template, *values)}"

    def page_of(self, template: str, *values: object) -> str:
        """An address for people, which is not that of the API when the token is scoped."""
        return self.settings.url.rstrip("/") + path(template, *values)

    async def get(self, template: str, /, *values: object, **params: Any) -> Any:
        return await self.site.get(self.path(template, *values), **params)

    def account_id(self, user: Any) -> str:
        return text_at(user, "accountId" if self.is_cloud else "key")

    async def myself(self) -> Any:
        try:
            user = await self.get("myself")
        except SignedOutError as error:
            if not self.is_cloud or self.settings.deployment or ".atlassian." in self.site.url:
                raise
            raise SignedOutError(f'{error} If this is not Jira Cloud, set deployment = "data-center".') from error
        except RefusedError as error:
            if error.status == 403:
                raise await self.site.signed_out("does not let this token's account in") from error
            kind = "Cloud" if self.is_cloud else "Data Center"
            advice = f"Check that url is the base address of a Jira {kind}, or set deployment."
            raise SourceError(f"{error} {advice}", error.status) from error
        if not self.account_id(user):
            raise await self.site.signed_out("took the token for nobody's")
        return user

    async def if_told(self, call: Awaitable[Told]) -> Told | None:
        """None if Jira refuses. It says 401 for a missing scope or right too, so the token is then tried by itself."""
        try:
            return await unless_refused(call)
        except SignedOutError:
            await self.myself()
            return None

    async def all_of(self, target: str, key: str = "values", **params: Any) -> list[Any]:
        """A list that is paged by offset."""

        async def page(start: int) -> tuple[Sequence[Any], int | None]:
            reply = await self.site.get(target, **params, startAt=start, maxResults=_PAGE)
            rows, is_last, total = rows_of(self.site, reply, key), reply.get("isLast"), reply.get("total")
            # A page may be empty because its rows are hidden, yet still count towards the total.
            following = start + (len(rows) or reply.get("maxResults") or 0)
            if is_last is None:
                is_last = following >= total if isinstance(total, int) else not rows
            return rows, None if is_last else following

        return [row async for row in paged(self.site, 0, page)]

    def issues(self, jql: str, fields: Sequence[str] = ("id",)) -> AsyncIterator[Any]:
        """All that match, or an error. `jql` keeps to one project."""
        size = _PAGE_OF_IDS if tuple(fields) == ("id",) else _PAGE

        async def by_token(token: str) -> tuple[Sequence[Any], str | None]:
            rows, reply = await self._search(f"{jql} ORDER BY id ASC", fields, size, token)
            return rows, None if reply.get("isLast") else reply.get("nextPageToken") or None

        async def by_id(last: str) -> tuple[Sequence[Any], str | None]:
            """Offsets would shift when an issue is deleted meanwhile, and so skip another."""
            rows, reply = await self._search(f"{jql}{f' AND id > {last}' * bool(last)} ORDER BY id ASC", fields, size)
            if not isinstance(total := reply.get("total"), int) or (total and not rows):
                raise self.site.unexpected("the rest of its list")
            return rows, text_at(rows[-1], "id") if total > len(rows) else None

        return paged(self.site, "", by_token if self.is_cloud else by_id)

    async def first_issues(self, jql: str, fields: Sequence[str], most: int) -> list[Any]:
        """In Jira's own order, which for a text search is the best first."""

        async def page(token: str) -> tuple[Sequence[Any], str | None]:
            rows, reply = await self._search(jql, fields, most, token)
            return rows, reply.get("nextPageToken") or None

        found: list[Any] = []
        async for row in paged(self.site, "", page):
            found.append(row)
            if len(found) == most:
                break
        return found

    async def _search(self, jql: str, fields: Sequence[str], size: int, token: str = "") -> tuple[Sequence[Any], Any]:
        body = {"jql": jql, "fields": list(fields), "maxResults": size, **({"nextPageToken": token} if token else {})}
        reply = await self.site.post(self.path("search/jql" if self.is_cloud else "search"), body)
        rows = rows_of(self.site, reply, "issues")
        if not all(text_at(row, "id").isdecimal() for row in rows):
            raise self.site.unexpected("the id of each issue")
        if "project" in fields and not all(at(row, "fields", "project", "id") for row in rows):
            raise self.site.unexpected("the fields of each issue")
        if warnings := items_at(reply, "warnings"):
            kind = text_at(warnings[0], "type")
            raise SourceError(f"{self.site.label} warns that its list is incomplete ({kind}). Simplify jql.")
        if reply.get("isLast") is False and not reply.get("nextPageToken"):
            raise self.site.unexpected("the token of the next page")
        return rows, reply
