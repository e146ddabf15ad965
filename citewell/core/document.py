"""A document and its chunks, as ingest hands them to a store."""

import hashlib
import unicodedata
from dataclasses import dataclass

from citewell.core.access import LOCAL_TENANT, NOBODY, Readers

PROSE_LANGUAGES = frozenset({"markdown", "text"})

# The language of a chunk that stands for a picture. It has no words of its own, so nothing is quoted from it.
PICTURE = "picture"
DEFAULT_COLLECTION = "default"

# The tag of a document that says it has been replaced.
OUTDATED = "outdated"


@dataclass(frozen=True)
class Chunk:
    text: str
    language: str
    first_line: int
    last_line: int
    heading: str = ""
    locator: str = ""
    fragment: str = ""  # appended to the document's URI to open this place
    is_embedded: bool = True  # False for what is found by keyword alone
    picture: bytes = b""  # a JPEG for a model to describe

    @property
    def digest(self) -> str:
        """SHA-256 of the text, less differences that carry no meaning. Indentation counts in code."""
        text = unicodedata.normalize("NFC", self.text)
        if self.language in PROSE_LANGUAGES:
            text = " ".join(text.split())
        else:
            text = "\n".join(line.rstrip() for line in text.split("\n"))
        return sha256(text)


@dataclass(frozen=True)
class Document:
    source: str
    origin: str  # the file it was read from; one file may hold many documents
    native_id: str
    version: str
    uri: str
    title: str
    text: str
    chunks: tuple[Chunk, ...]
    label: str = ""  # the name people know it by, searched along with the title
    updated: str | None = None
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    known_as: frozenset[str] = frozenset()  # names by which other documents refer to this one
    mentions: frozenset[str] = frozenset()  # the links, ticket keys and identifiers in it
    is_converted: bool = False  # if so, the lines of its text are not the lines of its file


@dataclass(frozen=True)
class Scope:
    """Where a document is filed and who may read it."""

    readers: Readers = NOBODY
    collection: str = DEFAULT_COLLECTION
    tenant: str = LOCAL_TENANT
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
