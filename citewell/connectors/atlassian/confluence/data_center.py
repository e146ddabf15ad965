"""Content in Confluence Data Center."""

from collections.abc import Sequence
from typing import Any

from citewell.connectors.atlassian.confluence.values import (
    BLOG_POST,
    PAGE,
    Attachment,
    Comment,
    Page,
    Ref,
    Space,
    attachment_of,
    comment_of,
    labels_of,
    page_of,
    space_of,
)
from citewell.connectors.atlassian.confluence.wiki import Tree, Wiki
from citewell.connectors.errors import RefusedError, unless_hidden
from citewell.connectors.paths import path
from citewell.core.json_values import at, items_at, text_at


class DataCenterWiki(Wiki):
    async def spaces(self) -> Sequence[Space]:
        return list(map(space_of, await self.site.all("/rest/api/space")))

    async def space(self, key: str) -> Space | None:
        async def read() -> Space:
            return self._space(await self.site.get(path("/rest/api/space/{}", key)))

        return await unless_hidden(read())

    def space_path(self, space: Space) -> str:
        return path("/rest/api/space/{}", space.key)

    async def tree(self, space: Space) -> Tree:
        within = {"spaceKey": space.key, "status": "current"}
        of_pages = {**within, "expand": "version,ancestors"}
        try:
            pages = await self.site.all("/rest/api/content/scan", of_pages)
        except RefusedError:  # older versions have only the slow way
            pages = await self.site.all("/rest/api/content", {**of_pages, "type": PAGE})
        posts = await self.site.all("/rest/api/content", {**within, "type": BLOG_POST, "expand": "version"})
        placed = [(page_of(PAGE, row), _ancestors(row)) for row in pages if text_at(row, "type") != BLOG_POST]
        return [*placed, *((page_of(BLOG_POST, row), ()) for row in posts)]

    async def page(self, ref: Ref, with_body: bool) -> tuple[Page, Space]:
        row = await self.site.get(_path(ref), expand="version,space,history" + ",body.storage" * with_body)
        return page_of(ref.kind, row), self._space(at(row, "space"))

    async def labels(self, ref: Ref) -> list[str]:
        return labels_of([row async for row in self.site.rows(f"{_path(ref)}/label")])

    async def comments(self, ref: Ref, with_bodies: bool) -> list[Comment]:
        expand = "version,ancestors,extensions.resolution" + ",extensions.inlineProperties,body.storage" * with_bodies
        rows = await self.site.all(f"{_path(ref)}/child/comment", {"depth": "all", "expand": expand})
        return [
            comment_of(row, text_at(row, "version", "by", "userKey"), is_reply=bool(items_at(row, "ancestors")))
            for row in sorted(rows, key=_place_in_thread)
        ]

    async def attachments(self, ref: Ref) -> list[Attachment]:
        return list(map(attachment_of, await self.site.all(f"{_path(ref)}/child/attachment", {"expand": "version"})))

    def download_path(self, ref: Ref, attachment: Attachment) -> str:
        return attachment.download_link or path("/download/attachments/{}/{}", ref.id, attachment.name)

    def _space(self, row: Any) -> Space:
        if not (space := space_of(row)).key:
            raise self.site.unexpected("the space's key")
        return space


def _path(ref: Ref) -> str:
    return path("/rest/api/content/{}", ref.id)


def _ancestors(row: Any) -> tuple[str, ...] | None:
    ids = tuple(text_at(ancestor, "id") for ancestor in items_at(row, "ancestors"))
    return ids if isinstance(at(row, "ancestors"), list) and all(ids) else None


def _place_in_thread(comment: Any) -> list[tuple[int, str]]:
    """Ids are numbers that grow with time, so a thread's first comment has its lowest."""
    return sorted((len(key), key) for key in (*(_ancestors(comment) or ()), text_at(comment, "id")))
