"""A page with its comments, or an attachment, as it is indexed and as a live search reads it."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath

from citewell.connectors.atlassian.confluence.directory import Directory
from citewell.connectors.atlassian.confluence.links import Addresses
from citewell.connectors.atlassian.confluence.settings import ConfluenceSettings
from citewell.connectors.atlassian.confluence.values import (
    ARCHIVED,
    KEPT_STATUSES,
    Attachment,
    Comment,
    Listed,
    Page,
    Space,
)
from citewell.connectors.atlassian.confluence.wiki import Wiki
from citewell.connectors.errors import RefusedError, SourceError
from citewell.connectors.values import Content, File
from citewell.core.errors import TooLargeError
from citewell.core.json_values import text_at
from citewell.ingest.describe import facets
from citewell.ingest.formats.atlassian import confluence_page
from citewell.ingest.formats.atlassian.confluence import storage_tree
from citewell.ingest.formats.atlassian.jira_dates import iso_date
from citewell.ingest.formats.atlassian.jira_issue import authored
from citewell.ingest.formats.values import Converted
from citewell.ingest.formats.web.html_tree import Node
from citewell.ingest.reading import require_readable_kind

_MENTIONED = re.compile(r'\bri:(?:account-id|userkey)="([\w:-]{1,128})"')
_WEB_PAGE = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)
_MOST_PEOPLE_NAMED = 100
_LONGEST_SELECTION = 80


@dataclass(frozen=True)
class _Head:
    page: Page
    space: Space
    labels: Sequence[str]

    @property
    def tags(self) -> tuple[str, ...]:
        """With the mark of what is out of date, if one of them says so."""
        is_archived = self.page.status == ARCHIVED or self.space.is_archived
        return tuple(facets({"tags": [*self.labels, *[ARCHIVED] * is_archived]}, "", "")["tags"])

    @property
    def projects(self) -> tuple[str, ...]:
        return (*self.space.keys, self.space.name)


class Contents:
    def __init__(self, wiki: Wiki, directory: Directory, settings: ConfluenceSettings) -> None:
        self._wiki = wiki
        self._directory = directory
        self._settings = settings
        self._addresses = Addresses(settings.web_root)

    async def of(self, listed: Listed) -> Content:
        return await (self._attachment(listed, listed.attachment) if listed.attachment else self._page(listed))

    async def _page(self, listed: Listed) -> Content:
        head = await self._head(listed, with_body=True)
        page = head.page
        if page.storage is None:
            raise self._wiki.site.unexpected("the page's body")
        comments = await self._wiki.comments(page.ref, with_bodies=True)
        people = await self._people(page.storage, comments)
        return Content(
            url=self._addresses.of(page.link, page.ref),
            title=page.title,
            body=await asyncio.to_thread(self._converted, head, comments, people),
            updated=iso_date(page.updated),
            tags=head.tags,
            projects=head.projects,
            aliases=self._addresses.aliases(page, head.space),
        )

    async def _attachment(self, listed: Listed, file: Attachment) -> Content:
        require_readable_kind(PurePosixPath(file.name))
        if file.size > (limit := self._settings.max_file_bytes):
            raise TooLargeError(limit)
        head = await self._wiki.once(("head", listed.page), partial(self._head, listed, with_body=False))
        data = await self._wiki.site.download(self._wiki.download_path(listed.page, file), limit)
        # The size alone would not tell, as it comes from the search, which lags.
        if file.size not in (0, len(data)) and _WEB_PAGE.match(data):
            label = self._wiki.site.label
            raise SourceError(f"{label} sent a web page in place of the file. A sign-in page may stand before it.")
        return Content(
            url=self._addresses.of(file.link, listed.page),
            title=f"{file.name} (attached to {head.page.title})",
            body=File(file.name, data),
            updated=iso_date(file.updated),
            tags=head.tags,
            projects=head.projects,
            aliases=(self._addresses.of_download(listed.page, file),),
        )

    async def _head(self, listed: Listed, with_body: bool) -> _Head:
        page, space = await self._wiki.page(listed.page, with_body)
        # In another space it has other readers than those that were read for it.
        is_in_place = space.key == listed.space.key if listed.space else self._settings.covers(*space.keys)
        if page.status not in KEPT_STATUSES or not is_in_place:
            raise RefusedError("It was deleted or moved just now; the next sync takes that in.", 404)
        return _Head(page, space, await self._wiki.labels(listed.page))

    async def _people(self, storage: str, comments: Sequence[Comment]) -> dict[str, str]:
        """Display names by id."""
        mentioned = _MENTIONED.findall("".join([storage, *(comment.storage for comment in comments)]))
        ids = list(dict.fromkeys(filter(None, [*(comment.author for comment in comments), *mentioned])))
        return {key: text_at(await self._directory.user(key), "displayName") for key in ids[:_MOST_PEOPLE_NAMED]}

    def _converted(self, head: _Head, comments: Sequence[Comment], people: Mapping[str, str]) -> Converted:
        notices: list[str] = []

        def tree(storage: str) -> Node:
            body, own = storage_tree(self._addresses.with_addresses(storage, head.space), people)
            self._addresses.settle(body)
            notices.extend(own)
            return body

        whole = confluence_page.Page(
            title=head.page.title,
            body=tree(head.page.storage or ""),
            comments=tuple((_heading(comment, people), tree(comment.storage)) for comment in comments),
        )
        return replace(confluence_page.page_document(whole), notices=tuple(dict.fromkeys(notices)))


def _heading(comment: Comment, people: Mapping[str, str]) -> str:
    kind = "Reply" if comment.is_reply else "Resolved comment" if comment.is_resolved else "Comment"
    heading = authored(kind, people.get(comment.author, ""), comment.written)
    words = "" if comment.is_reply else " ".join(comment.selection.split())
    if len(words) > _LONGEST_SELECTION:  # between words, so that no number is cut
        words = f"{words[: _LONGEST_SELECTION + 1].rpartition(' ')[0]}…"
    return f'{heading}, about "{words}"' if words else heading
