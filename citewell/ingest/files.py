"""Reads one file into documents."""

import gzip
import stat
import zlib
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from citewell.core.decoding import NotTextError, decode
from citewell.core.document import Document, sha256
from citewell.core.errors import CitewellError
from citewell.core.names import is_identifier
from citewell.core.words import well_formed
from citewell.ingest.code import split_code
from citewell.ingest.describe import date_of, facets, keys_in, mentions
from citewell.ingest.file_kinds import holds_private_key, is_secret_file
from citewell.ingest.formats.values import LeftOutError
from citewell.ingest.markdown import MarkdownPage, read_markdown
from citewell.ingest.records import SOURCE, holds_records, read_records
from citewell.ingest.spans import Lines

_MEGABYTE = 1024 * 1024
MAX_FILE_BYTES = 20 * _MEGABYTE
MAX_RECORDS_BYTES = 500 * _MEGABYTE


def fingerprint(path: Path) -> str:
    """Changes whenever the file may have. ctime catches an edit that restores the old mtime."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def across_renames(fingerprint: str) -> str:
    """The part of a fingerprint that a rename, or a change of permissions, leaves alone."""
    return fingerprint.rpartition(":")[0]


def require_safe_file(path: Path) -> None:
    """Raises LeftOutError if the file is not even to be opened."""
    if is_secret_file(path):
        raise LeftOutError("it may hold secrets")
    if not stat.S_ISREG(path.stat().st_mode):
        raise LeftOutError("it is not a regular file")


def read_file(path: Path, language: str) -> Iterator[Document | str]:
    """The file's documents, and a reason for each part of it that could not be read."""
    try:
        text = decode(bytes_of(path, MAX_RECORDS_BYTES if language == "records" else MAX_FILE_BYTES))
    except NotTextError:
        if not path.suffix:
            raise LeftOutError("it is not a text file") from None
        raise
    if language == "records" and holds_records(text):
        yield from read_records(path, text)
    elif holds_private_key(text):
        raise LeftOutError("it holds a private key")
    elif language == "records" and len(text) > MAX_FILE_BYTES:
        raise CitewellError("its lines have no 'text' field, and it is too large to read as plain text")
    elif text.strip():
        yield _document(path, text, "code" if language == "records" else language)


def bytes_of(path: Path, limit: int) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            data = b"" if path.stat().st_size > limit else stream.read(limit + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise CitewellError(f"it is not a whole gzip file ({error})") from error
    if max(len(data), path.stat().st_size) > limit:
        raise CitewellError(f"it is larger than the limit of {limit // _MEGABYTE} MB; split it or ignore it")
    return data


def _document(path: Path, text: str, language: str) -> Document:
    if language == "markdown":
        page = read_markdown(text)
    elif language == "text":
        lines = Lines(text)
        page = MarkdownPage({}, "", text[:300], tuple(lines.chunks(0, len(lines), "text", "", is_prose=True)))
    else:
        page = MarkdownPage({}, "", "", split_code(text, language))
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
        updated=date_of(page.front_matter, otherwise=date.fromtimestamp(path.stat().st_mtime)),
        known_as=frozenset({str(path), path.name.casefold(), *names, *keys_in(path.stem, title)}),
        mentions=mentions(text, str(path)),
        **facets(page.front_matter, title, page.opening),
    )
