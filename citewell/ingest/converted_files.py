"""From what converters give to documents, with each attachment as a document of its own."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from citewell.core.document import Document, sha256
from citewell.core.errors import CitewellError, LeftOutError
from citewell.core.filters import LABEL_KINDS, names_in
from citewell.core.index import FileProblem
from citewell.core.names import is_identifier, is_web_address
from citewell.core.words import well_formed
from citewell.ingest.describe import facets, keys_in, mentions
from citewell.ingest.formats import limits
from citewell.ingest.formats.values import Attachment, Converted
from citewell.ingest.secrets import holds_private_key
from citewell.ingest.text_files import Holder


class Unpacking:
    """One file. `convert` reads an attachment."""

    def __init__(self, source: str, origin: str, convert: Callable[[str, bytes], Sequence[Converted]]) -> None:
        self._source = source
        self._origin = origin
        self._convert = convert
        self._ids: set[str] = set()
        self._attachments = self._attached_bytes = 0

    def documents(self, holder: Holder, found: Sequence[Converted]) -> Iterator[Document | FileProblem]:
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

    def _attached(self, holder: Holder, parent: Document, attachment: Attachment) -> Iterator[Document | FileProblem]:
        self._attachments += 1
        self._attached_bytes += len(attachment.data)
        limits.MEMBERS.require(self._attachments)
        limits.UNPACKED_MEGABYTES.require(self._attached_bytes / limits.MEGABYTE)
        name = _one_line(PurePosixPath(attachment.name.replace("\\", "/")).name) or "attachment"
        place = ", ".join(filter(None, (holder.place, f"attachment {name}")))
        inner = Holder(f"{parent.native_id}#/{name}", name, parent.uri, parent.updated, place, holder.depth + 1)
        try:
            limits.ATTACHMENT_DEPTH.require(inner.depth)
            found = self._convert(name, attachment.data)
        except CitewellError as error:
            yield _notice(place, f"not read, as {error}")
            return
        try:
            yield from self.documents(inner, found)
        except LeftOutError as error:
            yield _notice(place, f"not read, as {error}")

    def _document(self, holder: Holder, converted: Converted) -> Document:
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
            source=self._source,
            origin=self._origin,
            native_id=self._unused((f"{holder.id}/{key}" if holder.place else key) if key else holder.id),
            version=sha256(json.dumps([converted.text, title, converted.updated, labels])),
            uri=address or holder.uri,
            title=title,
            text=converted.text,
            chunks=chunks,
            label=key if key else holder.name,
            updated=converted.updated or (None if key else holder.updated),
            known_as=frozenset({*keys, *filter(None, [address]), *(() if key else names)}),
            mentions=mentions(f"{title}\n{converted.text}", self._origin),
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
