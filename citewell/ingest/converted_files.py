"""From what converters give to documents, with each attachment as a document of its own."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from citewell.core.document import Document, sha256
from citewell.core.errors import CitewellError, LeftOutError
from citewell.core.filters import LABEL_KINDS, names_in
from citewell.core.index import FileProblem
from citewell.core.names import is_identifier, is_web_address
from citewell.core.words import well_formed
from citewell.ingest.describe import facets, keys_in, mentions
from citewell.ingest.file_kinds import holds_private_key
from citewell.ingest.formats import limits
from citewell.ingest.formats.values import Attachment, Converted
from citewell.ingest.records import SOURCE
from citewell.ingest.text_files import modified_on


@dataclass(frozen=True)
class _Holder:
    """The file itself, or an attachment somewhere within it."""

    id: str
    name: str
    uri: str
    updated: str | None
    place: str = ""  # the way to it, which opens its locators
    depth: int = 0


class Unpacking:
    """One file. `convert` reads an attachment."""

    def __init__(self, path: Path, convert: Callable[[str, bytes], Sequence[Converted]]) -> None:
        self._path = path
        self._convert = convert
        self._ids: set[str] = set()
        self._attachments = self._attached_bytes = 0

    def documents(self, found: Sequence[Converted]) -> Iterator[Document | FileProblem]:
        path = self._path
        yield from self._within(_Holder(str(path), path.name, path.as_uri(), modified_on(path).isoformat()), found)

    def _within(self, holder: _Holder, found: Sequence[Converted]) -> Iterator[Document | FileProblem]:
        if not any(converted.chunks or converted.attachments for converted in found):
            if notices := [notice for converted in found for notice in converted.notices]:
                raise LeftOutError("; ".join(notices))
            return
        for converted in found:
            where = ", ".join(filter(None, (holder.place, converted.key)))
            yield from (_notice(where, notice) for notice in converted.notices)
            document = self._document(holder, converted)
            if not holds_private_key(converted.text):
                yield from [document] * bool(document.chunks)
            elif len(found) == 1:
                raise LeftOutError("it holds a private key")
            else:
                yield _notice(where, "it was left out, as it holds a private key")
            for attachment in converted.attachments:
                yield from self._attached(holder, document, attachment)

    def _attached(self, holder: _Holder, parent: Document, attachment: Attachment) -> Iterator[Document | FileProblem]:
        self._attachments += 1
        self._attached_bytes += len(attachment.data)
        limits.MEMBERS.require(self._attachments)
        limits.UNPACKED_MEGABYTES.require(self._attached_bytes / limits.MEGABYTE)
        name = _one_line(PurePosixPath(attachment.name.replace("\\", "/")).name) or "attachment"
        place = ", ".join(filter(None, (holder.place, f"attachment {name}")))
        inner = _Holder(f"{parent.native_id}#/{name}", name, parent.uri, parent.updated, place, holder.depth + 1)
        try:
            limits.ATTACHMENT_DEPTH.require(inner.depth)
            found = self._convert(name, attachment.data)
        except CitewellError as error:
            yield _notice(place, f"not read, as {error}")
            return
        try:
            yield from self._within(inner, found)
        except LeftOutError as error:
            yield _notice(place, f"not read, as {error}")

    def _document(self, holder: _Holder, converted: Converted) -> Document:
        key, chunks = _one_line(converted.key), converted.chunks
        title = _one_line(converted.title) or key or holder.name
        address = converted.url if is_web_address(converted.url) else ""
        labels = {kind: list(names_in(getattr(converted, kind))) for kind in LABEL_KINDS}
        if holder.place or address:  # a fragment opens a place in the file, which the URI then is not
            chunks = tuple(
                replace(c, locator=", ".join(filter(None, (holder.place, c.locator))), fragment="") for c in chunks
            )
        keys = keys_in(key, title, "" if key else PurePosixPath(holder.name).stem)
        procedures = (chunk.heading.rpartition(" > ")[2] for chunk in chunks if chunk.language == "vba")
        names = {holder.id, holder.name.casefold(), *(name.casefold() for name in procedures if is_identifier(name))}
        return Document(
            source=SOURCE,
            origin=str(self._path),
            native_id=self._unused((f"{holder.id}/{key}" if holder.place else key) if key else holder.id),
            version=sha256(json.dumps([converted.text, title, converted.updated, labels])),
            uri=address or holder.uri,
            title=title,
            text=converted.text,
            chunks=chunks,
            label=key if key else holder.name,
            updated=converted.updated or (None if key else holder.updated),
            known_as=frozenset({*keys, *filter(None, [address]), *(() if key else names)}),
            mentions=mentions(f"{title}\n{converted.text}", str(self._path)),
            is_converted=True,
            **facets(labels, title, "" if key else converted.text[:300]),
        )

    def _unused(self, wanted: str) -> str:
        """Two attachments may share a name."""
        native_id, number = wanted, 1
        while native_id in self._ids:
            native_id = f"{wanted} ({(number := number + 1)})"
        self._ids.add(native_id)
        return native_id


def _notice(place: str, reason: str) -> FileProblem:
    return FileProblem("notice", _one_line(f"{place}: {reason}" if place else reason))


def _one_line(text: str) -> str:
    return " ".join(well_formed(text).replace("\0", "").split())
