"""The format: a gzipped tar of a manifest, the store as a SQLite file, the uploads and the home's own files."""

import gzip
import io
import re
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ValidationError

from citewell.core.errors import CitewellError, UsageError
from citewell.stores.sqlite.database import DATABASE_NAME
from citewell.stores.uploaded import INCOMING, UPLOADS

FORMAT = 1
OWN_FILES = ("*.toml", "evals/*.jsonl")  # settings, and saved cases and runs

_MANIFEST = "manifest.json"
_PART = r"(?!\.\.?(?:/|$))[^/\\:\0]+"
_KNOWN = re.compile(rf"{re.escape(DATABASE_NAME)}|{_PART}\.toml|evals/{_PART}|({UPLOADS}|{INCOMING})/{_PART}/{_PART}")
_LONGEST_MANIFEST = 2**16


class Manifest(BaseModel):
    format: int
    created: str
    uploads_folder: str
    uploads_uri: str


def may_hold(name: str) -> bool:
    return bool(_KNOWN.fullmatch(name))


@contextmanager
def packing(out: IO[bytes], manifest: Manifest) -> Iterator[tarfile.TarFile]:
    """If this is left by an error, the end is not written, so that what was written cannot pass for whole."""
    packed = gzip.GzipFile("", "wb", compresslevel=3, fileobj=out)
    try:
        with tarfile.open(fileobj=packed, mode="w|", dereference=True) as archive:
            entry, content = tarfile.TarInfo(_MANIFEST), manifest.model_dump_json().encode()
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
            yield archive
    except BaseException:
        packed.fileobj = io.BytesIO()
        raise
    packed.close()


def unpack(source: IO[bytes], name: str, folder: Path) -> Manifest:
    """Reads to the end, where the checksum is, before anything is used."""
    manifest = None
    try:
        with gzip.open(source) as packed, tarfile.open(fileobj=packed, mode="r|") as archive:
            for entry in archive:
                content = archive.extractfile(entry) if entry.isfile() else None
                if manifest is None:
                    manifest = _manifest(content if entry.name == _MANIFEST else None, name)
                elif content and may_hold(entry.name):
                    (folder / entry.name).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / entry.name).open("wb") as file:
                        shutil.copyfileobj(content, file)
                else:
                    raise UsageError(f"{name} holds {entry.name!r}, which no backup does. Nothing was imported.")
            while packed.read(2**20):
                pass
    except (EOFError, gzip.BadGzipFile, tarfile.TarError, zlib.error) as error:
        if manifest:
            raise CitewellError(f"{name} is damaged or cut short ({error}). Nothing was imported.") from error
    if not (manifest and (folder / DATABASE_NAME).is_file()):
        raise _no_backup(name)
    return manifest


def _manifest(content: IO[bytes] | None, name: str) -> Manifest:
    try:
        manifest = Manifest.model_validate_json(content.read(_LONGEST_MANIFEST) if content else "")
    except ValidationError as error:
        raise _no_backup(name) from error
    if manifest.format > FORMAT:
        raise CitewellError(f"{name} was written by a newer Citewell. Upgrade Citewell; nothing was imported.")
    return manifest


def _no_backup(name: str) -> UsageError:
    return UsageError(f"{name} is not a backup. Give a file that `citewell export` wrote.")
