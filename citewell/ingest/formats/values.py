"""What a converter is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from citewell.core.document import Chunk
from citewell.core.errors import CitewellError
from citewell.core.evidence import line_fragment, line_range

# Refusals that several formats share.
CUT = "it is cut short or damaged; download or save it again"
ENCRYPTED = "it is encrypted; save a copy without the password"
RESTRICTED = "it is encrypted by rights management; save a copy without the restriction or label"


class UnreadableError(CitewellError):
    """The file is encrypted, cut, mislabelled or past a limit. The message follows its path: "it is …"."""


@dataclass(frozen=True)
class Original:
    name: str  # without folders
    data: bytes
    ocr_languages: str = "eng"
    wants_pictures: bool = False
    # Called after each page or sheet. A converter that stops calling it is taken to hang.
    note_progress: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Place:
    locator: str = ""  # such as "page 3"
    fragment: str = ""  # such as "#page=3"


def at_lines(first: int, last: int) -> Place:
    return Place(line_range(first, last), line_fragment(first, last))


@dataclass(frozen=True)
class Attachment:
    name: str
    data: bytes


@dataclass(frozen=True)
class Picture:
    place: Place
    data: bytes  # in any format that Pillow opens


@dataclass(frozen=True)
class Converted:
    """One document."""

    text: str
    chunks: tuple[Chunk, ...]
    key: str = ""  # its own id, such as an issue's key; required where a file holds several documents
    title: str = ""
    url: str = ""  # where it lives on the web, if the file says so
    updated: str | None = None  # an ISO date
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    pictures: tuple[Picture, ...] = ()
    macros: Mapping[str, str] = field(default_factory=dict)  # VBA source by module, as the editor shows it but masked
    notices: tuple[str, ...] = ()  # what was not read, and why
