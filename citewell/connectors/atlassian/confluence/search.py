"""Confluence's own search."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from citewell.connectors.atlassian.confluence.settings import ConfluenceSettings
from citewell.connectors.atlassian.confluence.values import BLOG_POST, PAGE, Listed, Ref, attachment_of
from citewell.connectors.atlassian.confluence.wiki import Wiki
from citewell.connectors.atlassian.queries import quoted, text_searches
from citewell.connectors.documents import why_unreadable
from citewell.connectors.live import Found, Unread, why_too_large
from citewell.connectors.values import Item
from citewell.core.json_values import at, text_at

_HITS_AT_ONCE = 25
_MOST_HITS_LOOKED_AT = 100


async def matching(wiki: Wiki, cql: str, expand: Sequence[str], **params: Any) -> AsyncIterator[Any]:
    """Through /search, as /content/search leaves out archived spaces."""
    params |= {"cql": cql, "expand": ",".join(f"content.{name}" for name in expand), **wiki.search_params}
    async for hit in wiki.site.rows("/rest/api/search", {"excerpt": "none", "includeArchivedSpaces": "true", **params}):
        if text_at(hit, "content", "id"):  # a hit for a space or a person has none
            yield hit["content"]


def of_indexed_types(settings: ConfluenceSettings) -> str:
    return f"type in (page, blogpost, comment{', attachment' * settings.attachments})"


def holder_of(content: Any) -> Ref | None:
    """The page or blog post that it is, or belongs to."""
    for row in (content, at(content, "container")):
        if text_at(row, "type") in (PAGE, BLOG_POST) and text_at(row, "id"):
            return Ref(text_at(row, "type"), text_at(row, "id"))
    return None


async def find(wiki: Wiki, settings: ConfluenceSettings, query: str, space: str, limit: int) -> Found:
    if space and not settings.covers(space):
        spaces = ", ".join(settings.spaces) or "all but personal ones"
        return Found(notes=[f"{wiki.site.label} is not searched in the space {space}. Its spaces are: {spaces}."])
    if space and not await wiki.space(space):
        return Found(notes=[f"{wiki.site.label} has no space with the key {space} that this user may view."])
    if not (conditions := list(text_searches(query))):
        return Found(notes=["The query has no word to search Confluence for."])
    keys = [space] if space else settings.spaces
    within = [of_indexed_types(settings), *[f"space in ({', '.join(map(quoted, keys))})"] * bool(keys)]
    items: dict[str, Item] = {}
    unread, is_cut = list[Unread](), False
    for condition in conditions:
        cql, looked_at = " AND ".join([condition, *within]), 0
        async for content in matching(wiki, cql, ("space", "container", "version"), limit=_HITS_AT_ONCE):
            if (looked_at := looked_at + 1) > _MOST_HITS_LOOKED_AT:
                is_cut = True
                break
            if (item := _item(content)) and (keys or settings.covers(text_at(content, "space", "key"))):
                if (file := item.data.attachment) and (reason := why_unreadable(file.name) or why_too_large(file.size)):
                    unread.append(Unread(file.name, reason))
                else:
                    items.setdefault(item.id, item)
            if len(items) >= limit:
                return Found(list(items.values()), unread=unread)
    return Found(list(items.values()), unread=unread, is_cut=is_cut)


def _item(content: Any) -> Item | None:
    if not (page := holder_of(content)):
        return None
    if text_at(content, "type") != "attachment":
        return Item(page.id, "", data=Listed(page))
    attachment = attachment_of(content)
    return Item(attachment.id, "", attachment.name, data=Listed(page, attachment))
