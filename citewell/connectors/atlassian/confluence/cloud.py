"""Content in Confluence Cloud, through version 2 of its API."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from citewell.connectors.atlassian.confluence.values import (
    BLOG_POST,
    KEPT_STATUSES,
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
from citewell.connectors.paging import rows_of
from citewell.connectors.paths import path
from citewell.core.json_values import text_at

_MOST_ANCESTORS_AT_ONCE = 250


class CloudWiki(Wiki):
    search_params: ClassVar[Mapping[str, str]] = {"cqlcontext": '{"contentStatuses":["current","archived"]}'}

    async def spaces(self) -> Sequence[Space]:
        return list(map(space_of, await self.site.all("/api/v2/spaces")))

    async def space(self, key: str) -> Space | None:
        for spelling in dict.fromkeys((key, key.upper())):
            for space in map(space_of, await self.site.all("/api/v2/spaces", {"keys": spelling})):
                if spelling.casefold() in map(str.casefold, space.keys):
                    return space
        return None

    def space_path(self, space: Space) -> str:
        return path("/api/v2/spaces/{}", space.id)

    async def tree(self, space: Space) -> Tree:
        by_id = {"sort": "id"}  # which no edit in mid-listing changes
        pages = await self.site.all(f"{self.space_path(space)}/pages", {**by_id, "status": list(KEPT_STATUSES)})
        posts = await self.site.all(f"{self.space_path(space)}/blogposts", {**by_id, "status": "current"})
        parents = {text_at(row, "id"): _parent(row) for row in pages}
        placed = [(page_of(PAGE, row), await self._ancestors(text_at(row, "id"), parents)) for row in pages]
        return [*placed, *((page_of(BLOG_POST, row), ()) for row in posts)]

    async def page(self, ref: Ref, with_body: bool) -> tuple[Page, Space]:
        row = await self.site.get(_path(ref), **_body_format(with_body))
        if not (space_id := text_at(row, "spaceId")):
            raise self.site.unexpected("the page's space")
        target = path("/api/v2/spaces/{}", space_id)
        return page_of(ref.kind, row), space_of(await self.once(target, partial(self.site.get, target)))

    async def labels(self, ref: Ref) -> list[str]:
        return labels_of([row async for row in self.site.rows(f"{_path(ref)}/labels")])

    async def comments(self, ref: Ref, with_bodies: bool) -> list[Comment]:
        found: dict[str, Comment] = {}
        params = {"sort": "created-date", **_body_format(with_bodies)}
        for kind in ("footer-comments", "inline-comments"):
            waiting = [(row, False) for row in reversed(await self.site.all(f"{_path(ref)}/{kind}", params))]
            while waiting:
                row, is_reply = waiting.pop()
                comment = comment_of(row, text_at(row, "version", "authorId"), is_reply)
                if comment.id not in found and text_at(row, "status") in ("", *KEPT_STATUSES):
                    found[comment.id] = comment
                    replies = await self.site.all(path("/api/v2/{}/{}/children", kind, comment.id), params)
                    waiting += [(reply, True) for reply in reversed(replies)]
        return list(found.values())

    async def attachments(self, ref: Ref) -> list[Attachment]:
        rows = await self.site.all(f"{_path(ref)}/attachments", {"status": list(KEPT_STATUSES)})
        return list(map(attachment_of, rows))

    def download_path(self, ref: Ref, attachment: Attachment) -> str:
        """The attachment's own link takes no API token."""
        return path("/rest/api/content/{}/child/attachment/{}/download", ref.id, attachment.id)

    async def _ancestors(self, page: str, parents: Mapping[str, Ref | None]) -> tuple[str, ...] | None:
        """Top down. The listing names each page's parent, but nothing above a folder, whiteboard or draft."""
        chain: list[str] = []
        top = Ref(PAGE, page)
        while True:
            above: Sequence[Ref] | None
            if top.id not in parents:
                above = await self.once(("above", top), partial(self._above, top))
            else:
                above = [parent] if (parent := parents[top.id]) else []
            if above is None or {page, *chain} & {ref.id for ref in above}:  # a move in mid-listing can make a circle
                return None
            if not above:
                return tuple(chain)
            chain[:0] = [ref.id for ref in above]
            top = above[0]

    async def _above(self, ref: Ref) -> Sequence[Ref] | None:
        """The nearest ancestors. There may be more above the first."""
        reply = await self.site.get_if_allowed(f"{_path(ref)}/ancestors", limit=_MOST_ANCESTORS_AT_ONCE)
        if reply is None:
            return None
        above = [Ref(text_at(row, "type") or PAGE, text_at(row, "id")) for row in rows_of(self.site, reply, "results")]
        return above if all(each.id for each in above) else None


def _path(ref: Ref) -> str:
    return path("/api/v2/{}s/{}", ref.kind, ref.id)


def _parent(row: Any) -> Ref | None:
    return Ref(text_at(row, "parentType") or PAGE, parent) if (parent := text_at(row, "parentId")) else None


def _body_format(with_body: bool) -> dict[str, str]:
    return {"body-format": "storage"} if with_body else {}
