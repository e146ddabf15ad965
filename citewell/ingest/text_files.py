"""Files that are text already: Markdown, plain text, code and records."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

from citewell.core.decoding import NotTextError, decode
from citewell.core.document import Document, sha256
from citewell.core.errors import CitewellError, LeftOutError
from citewell.core.names import is_identifier
from citewell.core.words import well_formed
from citewell.ingest.code import split_code
from citewell.ingest.describe import date_of, facets, keys_in, mentions
from citewell.ingest.file_kinds import TEXT_BYTES, holds_private_key
from citewell.ingest.markdown import MarkdownPage, read_markdown
from citewell.ingest.records import SOURCE, holds_records, read_records
from citewell.ingest.spans import Lines


def read_text_file(path: Path, data: bytes, language: str) -> Iterator[Document | str]:
    """The file's documents, and a reason for each part of it that could not be read."""
    try:
        text = decode(data)
    except NotTextError:
        if not path.suffix:
            raise LeftOutError("it is not a text file") from None
        raise
    if language == "records" and holds_records(text):
        yield from read_records(path, text)
    elif holds_private_key(text):
        raise LeftOutError("it holds a private key")
    elif language == "records" and len(text) > TEXT_BYTES:
        raise CitewellError("its lines have no 'text' field, and it is too large to read as plain text")
    elif text.strip():
        yield _document(path, text, language)


def split_text(text: str, language: str) -> MarkdownPage:
    if language == "markdown":
        return read_markdown(text)
    if language == "text":
        lines = Lines(text)
        return MarkdownPage({}, "", text[:300], tuple(lines.chunks(0, len(lines), "text", "", is_prose=True)))
    return MarkdownPage({}, "", "", split_code(text, "code" if language == "records" else language))


def modified_on(path: Path) -> date:
    return date.fromtimestamp(path.stat().st_mtime)


def _document(path: Path, text: str, language: str) -> Document:
    page = split_text(text, language)
    stated_title = page.front_matter.get("title")
    title = " ".join(well_formed(stated_title).split()) if isinstance(stated_title, str) else ""
    title = title or page.title or path.name
    defined = {chunk.heading.rpartition(" > ")[2] for chunk in page.chunks if language not in ("markdown", "yaml")}
    names = {name.rpartition(".")[2].casefold() for name in (path.stem, *defined) if is_identifier(name)}
    return Document(
        source=SOURCE,
        origin=str(path),
        native_id=str(path),
        version=sha256(text),
        uri=path.as_uri(),
        title=title,
        text=text,
        chunks=page.chunks,
        label=path.name,
        updated=date_of(page.front_matter, otherwise=modified_on(path)),
        known_as=frozenset({str(path), path.name.casefold(), *names, *keys_in(path.stem, title)}),
        mentions=mentions(text, str(path)),
        **facets(page.front_matter, title, page.opening),
    )
