"""All that a space holds, each item with a version that covers all that its document shows.

Confluence reports no deletions, so every run lists every id, and versions come with them. That needs no cursor, and
no clock or time zone can hide an edit.
"""

from collections import defaultdict
from collections.abc import AsyncIterator

from citewell.connectors.atlassian.confluence.search import holder_of, matching, of_indexed_types
from citewell.connectors.atlassian.confluence.settings import ConfluenceSettings
from citewell.connectors.atlassian.confluence.values import (
    KEPT_STATUSES,
    Belongings,
    Listed,
    Ref,
    Space,
    attachment_of,
    comment_of,
    labels_of,
)
from citewell.connectors.atlassian.confluence.wiki import Wiki
from citewell.connectors.atlassian.queries import quoted
from citewell.connectors.errors import RefusedError
from citewell.connectors.values import Item
from citewell.core.document import sha256
from citewell.core.json_values import at, text_at

_EXPANDED = ("version", "container", "metadata.labels", "extensions.resolution")


async def items_of(wiki: Wiki, settings: ConfluenceSettings, space: Space, part: str) -> AsyncIterator[Item]:
    tree = [(page, ancestors) for page, ancestors in await wiki.tree(space) if page.status in KEPT_STATUSES]
    if not all(page.version for page, _ in tree):
        raise wiki.site.unexpected("the pages' versions")
    searched = await _searched(wiki, settings, space) if tree else {}
    for page, ancestors in tree:
        if not (own := searched.get(page.ref) or await _asked(wiki, settings, page.ref)):
            continue
        place = _digest(space.key, ancestors, page.ref.id)
        shared = (settings.web_root, space, page.title, page.status, own.labels)
        comments = sorted({(comment.id, comment.version, comment.is_resolved) for comment in own.comments})
        version = _digest(shared, page.version, comments)
        yield Item(page.ref.id, version, page.title, part, place, Listed(page.ref, None, space, ancestors))
        for file in own.attachments:
            version = _digest(shared, page.ref.id, file.name, file.version, file.size > settings.max_file_bytes)
            label = f"{page.title}, attachment {file.name}"
            yield Item(file.id, version, label, part, place, Listed(page.ref, file, space, ancestors))


async def _searched(wiki: Wiki, settings: ConfluenceSettings, space: Space) -> dict[Ref, Belongings]:
    """One search gives the belongings of a whole space, where asking takes several requests for each page."""
    found: dict[Ref, Belongings] = defaultdict(Belongings)
    known: set[Ref] = set()
    has_strays = False
    cql = f"space = {quoted(space.key)} AND {of_indexed_types(settings)} ORDER BY created"
    async for content in matching(wiki, cql, _EXPANDED):
        if not (page := holder_of(content)):
            has_strays |= not at(content, "container")
            continue
        match text_at(content, "type"):
            case "comment":
                found[page].comments.append(comment_of(content))
            case "attachment":
                found[page].attachments.append(attachment_of(content))
            case _:
                labels = at(content, "metadata", "labels")
                if isinstance(rows := at(labels, "results"), list) and not at(labels, "_links", "next"):
                    found[page].labels = labels_of(rows)
                    known.add(page)
    if has_strays and not any(each.comments or each.attachments for each in found.values()):
        return {}  # it does not say what they belong to, which must not be taken for pages with none
    return {page: found[page] for page in known}


async def _asked(wiki: Wiki, settings: ConfluenceSettings, page: Ref) -> Belongings | None:
    """For a page that search does not know in full, as when it is new or the index is rebuilt. None if it is gone."""
    try:
        attachments = await wiki.attachments(page) if settings.attachments else []
        return Belongings(await wiki.labels(page), await wiki.comments(page, with_bodies=False), attachments)
    except RefusedError as error:
        if error.status != 404:
            raise
    try:
        await wiki.page(page, with_body=False)
    except RefusedError as error:
        if error.status == 404:
            return None
        raise
    raise wiki.site.unexpected(f"the comments, labels or attachments of page {page.id}")


def _digest(*facts: object) -> str:
    return sha256(repr(facts))[:32]
