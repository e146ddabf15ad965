"""Reads one file of any format into documents."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import Self

from citewell.core.decoding import decode
from citewell.core.document import Document, sha256
from citewell.core.errors import LeftOutError, TooLargeError
from citewell.core.index import FileProblem
from citewell.ingest.converted_files import Unpacking
from citewell.ingest.file_kinds import ARCHIVE, converter_of, language_of, size_limit
from citewell.ingest.files import bytes_of
from citewell.ingest.formats.containers import require_as_named
from citewell.ingest.formats.pdf import ocr
from citewell.ingest.formats.values import Converted, Original
from citewell.ingest.parser_process import ParserProcess, Request
from citewell.ingest.records import SOURCE
from citewell.ingest.secrets import is_secret_file
from citewell.ingest.text_files import holder_of, read_text_file, split_text
from citewell.settings import IngestSettings

# Raise it when files would be read or cut differently, and the next ingest reads them all again.
_READER_VERSION = 2
_DOCLING_READS = (".pdf", ".docx", ".pptx")


def require_readable_kind(path: PurePath) -> None:
    if is_secret_file(path):
        raise LeftOutError("it may hold secrets")
    if not (converter_of(path) or language_of(path)):
        raise LeftOutError(f"{path.suffix.lower()} files are not supported")


class FileReader:
    def __init__(self, settings: IngestSettings, wants_pictures: bool) -> None:
        self._settings = settings
        self._wants_pictures = wants_pictures
        self._parser = ParserProcess()
        self._last: tuple[tuple[str, bytes], Sequence[Converted]] | None = None

    def signature(self, path: Path) -> str:
        """Changes when the same file would be read differently, as it would once Tesseract is installed."""
        return self._converters_signature if converter_of(path) else str(_READER_VERSION)

    def read(self, path: Path) -> Iterator[Document | FileProblem]:
        require_readable_kind(path)
        if converter_of(path):
            yield from Unpacking(SOURCE, str(path), self.converted).documents(
                holder_of(path), self._converted_file(path)
            )
            return
        data = bytes_of(path, size_limit(path))
        require_as_named(Original(path.name, data))
        for part in read_text_file(path, data, language_of(path) or "text"):
            yield part if isinstance(part, Document) else FileProblem("failed", part)

    def converted(self, name: str, data: bytes) -> Sequence[Converted]:
        """An attachment, or a file that a connector fetched."""
        require_readable_kind(path := PurePath(name))
        if len(data) > size_limit(path):
            raise TooLargeError(size_limit(path))
        if converter_of(path):
            return self._converted(name, data)
        require_as_named(Original(name, data))
        page = split_text(text := decode(data), language_of(path) or "text")
        return [Converted(text, tuple(replace(chunk, fragment="") for chunk in page.chunks), title=page.title)]

    def macros(self, path: Path) -> bytes:
        """A workbook's VBA source by module, as JSON."""
        return json.dumps({k: v for found in self._converted_file(path) for k, v in found.macros.items()}).encode()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._parser.close()

    @cached_property
    def _converters_signature(self) -> str:
        has_docling = self._settings.converter == "docling" and find_spec("docling") is not None
        facts = (_READER_VERSION, self._settings, self._wants_pictures, ocr.is_available(), has_docling)
        return sha256(repr(facts))[:8]

    def _converted_file(self, path: Path) -> Sequence[Converted]:
        """The last is kept, as lineage and the check of an upload want the same file again."""
        try:
            data = bytes_of(path, size_limit(path))
        except TooLargeError as error:
            raise LeftOutError(str(error)) if converter_of(path) == ARCHIVE else error from None
        key = (path.name, hashlib.sha256(data).digest())
        if self._last is None or self._last[0] != key:
            self._last = (key, self._converted(path.name, data))
        return self._last[1]

    def _converted(self, name: str, data: bytes) -> Sequence[Converted]:
        settings = self._settings
        module = _module_for(PurePath(name), settings)
        return self._parser.convert(
            Request(module, name, data, settings.ocr_languages, self._wants_pictures, settings.timeout_seconds)
        )


def _module_for(path: PurePath, settings: IngestSettings) -> str:
    by_docling = settings.converter == "docling" and path.suffix.lower() in _DOCLING_READS
    return f"citewell.ingest.formats.{'docling_converter' if by_docling else converter_of(path)}"
