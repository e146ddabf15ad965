"""Reads VBA source, one chunk for each procedure. Nothing is run."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath

from citewell.core.decoding import NotTextError, decode
from citewell.core.errors import LeftOutError
from citewell.core.evidence import line_fragment, line_range
from citewell.core.fences import fenced
from citewell.core.passwords import masked_vba
from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.values import Converted, Original, Place, UnreadableError

_OPENING = re.compile(
    r"\s*(?:(?:Public|Private|Friend|Static)\s+(?:_\s+)?)*(?:Sub|Function|Property\s+[GLS]et)\s+(?:_\s+)?(\w+)",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"(?:^|:)\s*End\s+(?:Sub|Function|Property)\b", re.IGNORECASE)
_STRING_OR_COMMENT = re.compile(r'"[^"]*"|\'.*|(?:^|:)\s*Rem\b.*', re.IGNORECASE)
_ATTRIBUTE = re.compile(r"Attribute\s+[\w.]+\s*=")
_MODULE_NAME = re.compile(r'^Attribute VB_Name = "(.+)"', re.MULTILINE)
_SIGNS_OF_VBA = re.compile(
    r"^[ \t]*(?:Attribute VB_|VERSION 1\.0 CLASS|Option Explicit|End (?:Sub|Function|Property)\b)",
    re.MULTILINE | re.IGNORECASE,
)


def convert(original: Original) -> Iterator[Converted]:
    """An exported module. Its header is blanked, not removed, so that lines keep the numbers they have in the file."""
    path = PurePath(original.name)
    is_shared_ending = path.suffix.lower() != ".bas"  # with LaTeX, Apex and MySQL
    try:
        text = decode(original.data)
    except NotTextError as error:
        raise LeftOutError("it is not a VBA module") if is_shared_ending else UnreadableError(str(error)) from None
    if is_shared_ending and not _SIGNS_OF_VBA.search(text):
        raise LeftOutError("it is not a VBA module")
    named = _MODULE_NAME.search(text)
    lines = masked_vba(text).split("\n")
    header = text.count("\n", 0, named.start()) if named and text.lstrip().startswith("VERSION") else 0
    source = "\n".join("" if at < header or _ATTRIBUTE.match(line) else line for at, line in enumerate(lines))
    module, composer = named[1] if named else path.stem, Composer()
    add_module(composer, module, source, is_file=True)
    yield composer.finish(macros={module: source})


def as_in_editor(stored: str) -> str:
    return "\n".join(line for line in re.split(r"\r\n?|\n", stored) if not _ATTRIBUTE.match(line))


def add_module(composer: Composer, module: str, source: str, is_file: bool = False) -> None:
    lines = source.split("\n")
    for procedure, first, beyond in _sections(lines):
        while first < beyond and not lines[first].strip():
            first += 1
        path = [module, procedure] if procedure else [module]
        place = partial(_place, ".".join(path), first, is_file)
        code = "\n".join(lines[first:beyond])
        if code.strip() == "Option Explicit":  # all that the module of most sheets holds
            composer.text_only(fenced(code.strip(), "vba"))
        else:
            composer.code(code, "vba", place, " > ".join(path))


def _place(name: str, offset: int, is_file: bool, first: int, last: int) -> Place:
    first, last = offset + first, offset + last
    return Place(f"macro {name}, {line_range(first, last)}", line_fragment(first, last) if is_file else "")


def _sections(lines: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """The declarations, which have no name, and then each procedure with all that follows the one before."""
    name, start, closed = "", 0, 0
    for at, line in enumerate(lines):
        statement = f"{line} {lines[at + 1]}" if line.endswith(" _") and at + 1 < len(lines) else line
        opening = _OPENING.match(statement) if not (at and lines[at - 1].endswith(" _")) else None
        # Both branches of an #If may open the same procedure.
        if opening and (opening[1] != name or closed):
            boundary = closed or _top_of_comments(lines, at, start + bool(name))
            yield name, start, boundary
            name, start, closed = opening[1], boundary, 0
        if name and _CLOSING.search(_STRING_OR_COMMENT.sub("", line)):
            closed = at + 1
    yield name, start, len(lines)


def _top_of_comments(lines: Sequence[str], at: int, earliest: int) -> int:
    while at > earliest and lines[at - 1].lstrip().lower().startswith(("'", "rem ", "#if ")):
        at -= 1
    return at
