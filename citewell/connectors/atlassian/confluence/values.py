"""Confluence's things, alike for both deployments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from citewell.core.json_values import at, text_at

PAGE, BLOG_POST = "page", "blogpost"
ARCHIVED = "archived"
KEPT_STATUSES = ("current", ARCHIVED)


@dataclass(frozen=True)
class Space:
    id: str
    key: str
    name: str
    is_archived: bool
    alias: str  # a key that it was given later

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.key, self.alias))))


@dataclass(frozen=True)
class Ref:
    kind: str  # as the API names it: page, blogpost, folder...
    id: str


@dataclass(frozen=True)
class Page:
    """Or a blog post."""

    ref: Ref
    title: str
    status: str
    version: str
    updated: str
    created: str
    link: str  # beneath the site's root, as are all links here
    tiny_link: str
    storage: str | None = field(repr=False)  # None unless it was asked for


@dataclass(frozen=True)
class Comment:
    id: str
    version: str
    is_resolved: bool
    is_reply: bool = False
    author: str = ""
    written: str = ""
    selection: str = ""  # the words that an inline comment was made on
    storage: str = field(default="", repr=False)


@dataclass(frozen=True)
class Attachment:
    id: str
    name: str
    version: str
    updated: str
    size: int
    link: str
    download_link: str


@dataclass
class Belongings:
    """What can change on a page while its version stays."""

    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)


@dataclass(frozen=True)
class Listed:
    """An item's `data`: a page, or one of its attachments. A search result has no space and no ancestors."""

    page: Ref
    attachment: Attachment | None = None
    space: Space | None = None
    ancestors: tuple[str, ...] | None = None  # None if they could not be read


def space_of(row: Any) -> Space:
    is_archived = text_at(row, "status").lower() == ARCHIVED
    return Space(
        text_at(row, "id"), text_at(row, "key"), text_at(row, "name"), is_archived, text_at(row, "currentActiveAlias")
    )


def page_of(kind: str, row: Any) -> Page:
    storage = at(row, "body", "storage", "value")
    return Page(
        ref=Ref(kind, text_at(row, "id")),
        title=text_at(row, "title"),
        status=text_at(row, "status") or "current",
        version=text_at(row, "version", "number"),
        updated=_changed(row),
        created=text_at(row, "createdAt") or text_at(row, "history", "createdDate"),
        link=text_at(row, "_links", "webui"),
        tiny_link=text_at(row, "_links", "tinyui"),
        storage=storage if isinstance(storage, str) else None,
    )


def comment_of(row: Any, author: str = "", is_reply: bool = False) -> Comment:
    resolution = text_at(row, "resolutionStatus") or text_at(row, "extensions", "resolution", "status")
    return Comment(
        id=text_at(row, "id"),
        version=text_at(row, "version", "number"),
        is_resolved=resolution == "resolved",
        is_reply=is_reply,
        author=author,
        written=_changed(row),
        selection=text_at(row, "properties", "inlineOriginalSelection")
        or text_at(row, "extensions", "inlineProperties", "originalSelection"),
        storage=text_at(row, "body", "storage", "value"),
    )


def attachment_of(row: Any) -> Attachment:
    size = text_at(row, "fileSize") or text_at(row, "extensions", "fileSize")
    return Attachment(
        id=text_at(row, "id"),
        name=text_at(row, "title"),
        version=text_at(row, "version", "number"),
        updated=_changed(row),
        size=int(size) if size.isdecimal() else 0,
        link=text_at(row, "_links", "webui"),
        download_link=text_at(row, "_links", "download"),
    )


def labels_of(rows: Sequence[Any]) -> list[str]:
    """Without those that are private to the caller."""
    return sorted({text_at(row, "name") for row in rows if text_at(row, "prefix") != "my"} - {""})


def _changed(row: Any) -> str:
    return text_at(row, "version", "createdAt") or text_at(row, "version", "when")
