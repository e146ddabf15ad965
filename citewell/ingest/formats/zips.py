"""Opens a zip file or an Office package, unless it is damaged, encrypted or built to exhaust its reader."""

import io
import struct
import zipfile
import zlib
from contextlib import suppress
from xml.parsers import expat

from citewell.ingest.formats import limits
from citewell.ingest.formats.values import CUT, ENCRYPTED, UnreadableError

# What `zipfile` raises for a damaged archive or member.
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, struct.error)
CONTENT_TYPES = "[content_types].xml"
_FIRST_PIECE = 4096


def open_zip(data: bytes) -> zipfile.ZipFile:
    """`zipfile` reads no member past its declared size, so the declared sizes bound what is unpacked."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        limits.MEMBERS.require(len(members))
        limits.UNPACKED_MEGABYTES.require(sum(member.file_size for member in members) / limits.MEGABYTE)
        locked = [member for member in members if member.flag_bits & 1]
        is_package = any(member.filename.lower() == CONTENT_TYPES for member in members)
        if locked and (is_package or len(locked) == len(members)):
            raise UnreadableError(ENCRYPTED)
        # The XML files in a plain archive are documents of their own, and drawing programs put entities in SVG.
        if is_package and any(_declares_entities(archive, part) for part in members if "/media/" not in part.filename):
            raise UnreadableError("it declares XML entities, which Office never writes; open it and save it again")
    except ZIP_FAULTS:
        raise UnreadableError(CUT) from None
    return archive


def _declares_entities(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bool:
    """Declarations come before the first element, so a part is read no further than that."""

    def stop(*event: object) -> None:
        raise expat.ExpatError

    def declare(name: str, *details: object) -> None:
        declared.append(name)
        stop()

    declared: list[str] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = stop, declare
    with archive.open(part) as stream, suppress(expat.ExpatError, LookupError, ValueError):
        size = _FIRST_PIECE
        while piece := stream.read(size):
            parser.Parse(piece)
            size *= 2  # an unfinished comment is scanned again with each piece
    return bool(declared)
