"""What a connector lists and fetches."""

from dataclasses import dataclass, field
from typing import Any

from citewell.core.errors import CitewellError
from citewell.ingest.formats.values import Converted


@dataclass(frozen=True)
class File:
    """Read as `citewell ingest` would read a file of this name."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Content:
    url: str  # the page that a citation opens
    title: str
    body: str | File | Converted  # a string is Markdown
    key: str = ""  # the name people know it by, such as DQ-1017, which becomes its document id
    updated: str | None = None  # an ISO date
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()  # other addresses or names by which documents refer to it
    notices: tuple[str, ...] = ()  # what of it was not read, and why
    has_fragments: bool = False  # if so, each chunk's fragment opens its place at `url`
    # For lineage, and for a file in a tree of code: its address, not percent-encoded, as `core.names.uri_of` reads it.
    path: str = ""
    in_dbt_project: bool = False
    declaration: str = ""  # what lineage is to read at `path`, if that is not the body
    has_history: bool = False  # if so, the connector's `read_history` is called for it


@dataclass(frozen=True)
class Item:
    """Something that exists now. Its content is fetched only if its version is new."""

    id: str  # one that a rename or a move leaves alone
    version: str
    label: str = ""  # for messages, such as its title
    part: str = ""  # its space, project or repository, as the settings name it
    place: str = ""  # when this changes, as on a move, its readers are read again at once
    data: Any = field(default=None, compare=False, repr=False)  # for the connector's own use; never stored
    content: Content | None = field(default=None, compare=False, repr=False)  # if the listing gave it already


@dataclass(frozen=True)
class Unchanged:
    """An item that still exists, and has not changed since the cursor."""

    id: str


@dataclass(frozen=True)
class Unlisted:
    """A part that was not listed to its end, so none of it is deleted. An empty `part` stands for all.

    With no `error`, the listing was left for the next run that has no cursor. If the error says that the part is
    forbidden or missing, only the owner can read it until it is listed again.
    """

    part: str
    error: CitewellError | None = None


@dataclass(frozen=True)
class Cursor:
    """Where the next run starts, if all of this one is stored."""

    value: str


Entry = Item | Unchanged | Unlisted | Cursor


@dataclass(frozen=True)
class Check:
    """A line of `citewell doctor`. `fix` is what to do, and is empty if all is well."""

    detail: str
    fix: str = ""
    is_warning: bool = False  # it works, with less than it could
