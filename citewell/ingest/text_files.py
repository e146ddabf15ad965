"""Files that are text already: Markdown, plain text, code and records."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PurePath

from citewell.core.decoding import NotTextError, decode
from citewell.core.document import Document, sha256
from citewell.core.errors import CitewellError, LeftOutError
from citewell.core.names import is_identifier
from citewell.core.words import well_formed
from citewell.ingest.code import split_code
from citewell.ingest.describe import date_of, facets, keys_in, mentions
from citewell.ingest.file_kinds import TEXT_BYTES
from citewell.ingest.markdown import MarkdownPage, read_markdown
from citewell.ingest.records import SOURCE, holds_records, read_records
from citewell.ingest.secrets import holds_private_key
from citewell.ingest.spans import Lines


@dataclass(frozen=True)
class Holder:
    """The file itself, or an attachment somewhere within it."""

    id: str
    name: str
    uri: str
    updated: str | None
    place: str = ""  # the way to it, which opens its locators
    depth: int = 0


def holder_of(path: Path) -> Holder:
    return Holder(str(path), path.name, path.as_uri(), date.fromtimestamp(path.stat().st_mtime).isoformat())


def read_text_file(path: Path, data: bytes, language: str) -> Iterator[Document | str]:
    """The file's documents, and a reason for each part of it that could not be read."""
    if language == "records" and holds_records(text := decode(data)):
        yield from read_records(path, text)
    else:
        yield from read_text_at(SOURCE, holder_of(path), data, language)


def read_text_at(source: str, holder: Holder, data: bytes, language: str) -> Iterator[Document]:
    """As one document, whose lines are the file's."""
    try:
        text = decode(data)
    except NotTextError:
        if not PurePath(holder.name).suffix:
            raise LeftOutError("it is not a text file") from None
        raise
    if holds_private_key(text):
        raise LeftOutError("it holds a private key")
    if language == "records" and len(text) > TEXT_BYTES:
        raise CitewellError("its lines have no 'text' field, and it is too large to read as plain text")
    if text.strip():
        yield _document(source, holder, text, language)


def split_text(text: str, language: str) -> MarkdownPage:
    if language == "markdown":
        return read_markdown(text)
    if language == "text":
        lines = Lines(text)
        return MarkdownPage({}, "", text[:300], tuple(lines.chunks(0, len(lines), "text", "", is_prose=True)))
    return MarkdownPage({}, "", "", split_code(text, "code" if language == "records" else language))


def _document(source: str, holder: Holder, text: str, language: str) -> Document:
    page, path = split_text(text, language), PurePath(holder.name)
    stated_title = page.front_matter.get("title")
    title = " ".join(well_formed(stated_title).split()) if isinstance(stated_title, str) else ""
    title = title or page.title or path.name
    defined = {chunk.heading.rpartition(" > ")[2] for chunk in page.chunks if language not in ("markdown", "yaml")}
    names = {name.rpartition(".")[2].casefold() for name in (path.stem, *defined) if is_identifier(name)}
    return Document(
        source=source,
        origin=holder.id,
        native_id=holder.id,
        version=sha256(text),
        uri=holder.uri,
        title=title,
        text=text,
        chunks=page.chunks,
        label=path.name,
        updated=date_of(page.front_matter, otherwise=holder.updated),
        known_as=frozenset(
            {holder.id, os.path.normpath(holder.id), path.name.casefold(), *names, *keys_in(path.stem, title)}
        ),
        mentions=mentions(text, holder.id),
        **facets(page.front_matter, title, page.opening),
    )
