"""The format: a gzipped tar of a manifest, the store as a SQLite file, the uploads and the home's own files."""

import gzip
import io
import re
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ValidationError

from citewell.core.errors import CitewellError, DamagedStoreError, UsageError
from citewell.stores.sqlite.database import SqliteDatabase
from citewell.stores.sqlite.schema import MIGRATIONS
from citewell.stores.uploaded import INCOMING, UPLOADS

FORMAT = 1
# Not a home's name for it: with no keyword index, it would find nothing in a home that it was unpacked into.
STORE = "store.sqlite"
OWN_FILES = ("*.toml", "evals/*.jsonl")  # settings, and saved cases and runs

_MANIFEST = "manifest.json"
_PART = r"(?!\.\.?(?:/|$))[^/\\:\0]+"
_KNOWN = re.compile(rf"{re.escape(STORE)}|{_PART}\.toml|evals/{_PART}|({UPLOADS}|{INCOMING})/{_PART}/{_PART}")
_LONGEST_MANIFEST = 2**16
_SQLITE = b"SQLite format 3\0"
_SCHEMA_VERSION = slice(60, 64)  # of a SQLite file's header


class _Versioned(BaseModel):
    """All that a later format's manifest is sure to have."""

    format: int


class Manifest(_Versioned):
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
        with gzip.open(source) as packed:
            if not packed.peek(1):
                raise UsageError(f"{name} is empty. Check that the export succeeded; `kubectl exec` needs -i.")
            with tarfile.open(fileobj=packed, mode="r|") as archive:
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
    except (EOFError, zlib.error) as error:
        raise _damaged(name, error) from error
    except (gzip.BadGzipFile, tarfile.TarError) as error:
        raise (_damaged(name, error) if manifest else _no_backup(name)) from error
    if not (manifest and (folder / STORE).is_file()):
        raise _no_backup(name)
    return manifest


def unpacked_store(folder: Path, name: str) -> closing[SqliteDatabase]:
    """Opening it applies the migrations that have come since it was written."""
    with (folder / STORE).open("rb") as file:
        header = file.read(_SCHEMA_VERSION.stop)
    if not (header.startswith(_SQLITE) and (version := int.from_bytes(header[_SCHEMA_VERSION]))):
        raise _no_backup(name)
    if version > len(MIGRATIONS):
        raise _newer(name)
    try:
        return closing(SqliteDatabase(folder / STORE))
    except DamagedStoreError as error:  # whose advice is for a home's own file
        raise _damaged(name, error.__cause__ or "its store is not whole") from error


def _manifest(content: IO[bytes] | None, name: str) -> Manifest:
    text = content.read(_LONGEST_MANIFEST) if content else b""
    try:
        if _Versioned.model_validate_json(text).format > FORMAT:
            raise _newer(name)
        return Manifest.model_validate_json(text)
    except ValidationError as error:
        raise _no_backup(name) from error


def _no_backup(name: str) -> UsageError:
    return UsageError(f"{name} is not a backup. Give the .tar.gz file just as `citewell export` wrote it.")


def _damaged(name: str, cause: object) -> CitewellError:
    return CitewellError(f"{name} is damaged or cut short ({cause}). Nothing was imported; copy or export it again.")


def _newer(name: str) -> CitewellError:
    return CitewellError(f"{name} was written by a newer Citewell. Upgrade Citewell; nothing was imported.")
