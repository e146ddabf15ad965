"""Builds a document's Markdown and its chunks together, so that each chunk knows its place in the original."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from citewell.core.document import Chunk
from citewell.core.fences import fenced
from citewell.core.words import well_formed
from citewell.ingest.formats import limits
from citewell.ingest.formats.values import Converted, Place
from citewell.ingest.markdown import Outline
from citewell.ingest.spans import MAX_CHARACTERS, Lines
from citewell.ingest.tables import row_groups, table_head, table_row

_BLOCK_SYNTAX = re.compile(r"^( {0,3})(?=#{1,6}(?:\s|$)|```|~~~|<|> ?[=\d$£€]|[-=]+[ \t]*$)", re.MULTILINE)
_OPENING = re.compile(r"\w[^\s|*`\[\]]*(?: [^\s|*`\[\]]+){0,5}")
# A vector of one more screenful of figures tells nothing new, so later rows are found by keyword alone.
_EMBEDDED_CHUNKS_OF_A_TABLE = 50
_NOWHERE = Place()


def as_plain_text(text: str) -> str:
    """Escapes only what would be read as markup, as "> 90 days" would. `net_rev_usd` stays as written."""
    return _BLOCK_SYNTAX.sub(r"\1\\", text)


def link_target(address: str) -> str:
    """Without what would end a Markdown link early."""
    return address.replace(" ", "%20").replace("(", "%28").replace(")", "%29")


class Composer:
    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._chunks: list[Chunk] = []
        self._outline = Outline()
        self._size = 0

    def heading(self, text: str, level: int) -> None:
        """For what is added next. Headings within `prose` count too."""
        text = " ".join(_clean(text).split())
        self._outline.enter(level, text)
        self.text_only(f"{'#' * level} {text}")

    def prose(self, markdown: str, place: Place = _NOWHERE) -> None:
        """Cut at its headings. With no locator, each chunk is found by its headings and first words."""
        markdown = _clean(markdown)
        self.text_only(markdown)
        for chunk in self._outline.chunks(Lines(markdown), 0):
            parts = (place.locator, chunk.heading) if place.locator else (chunk.heading, _opening(chunk))
            self._chunks.append(replace(chunk, locator=", ".join(filter(None, parts)), fragment=place.fragment))

    def code(self, code: str, language: str, place: Callable[[int, int], Place], name: str = "") -> None:
        """`place` is given a chunk's first and last line within `code`, from 1."""
        lines = Lines(_clean(code))
        if lines.text.strip():
            self.text_only(fenced(lines.text.rstrip(), language))
            heading = " > ".join(filter(None, (self._outline.path, name)))
            for chunk in lines.chunks(0, len(lines), language, heading, is_prose=False):
                self._add(chunk, place(chunk.first_line, chunk.last_line))

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]], place: Callable[[int, int], Place]) -> None:
        """Each chunk repeats the header. `place` is given the positions of its first and last row in `rows`."""
        head, lines = _clean(table_head(header)), [_clean(table_row(row)) for row in rows]
        self.text_only("\n".join([head, *lines]))
        for number, (first, beyond) in enumerate(row_groups(head, lines)):
            text = "\n".join([head, *lines[first:beyond]])
            if len(text) > 2 * MAX_CHARACTERS:  # too wide to read as a table
                text = _as_fields(header, rows[first:beyond])
                pieces = [chunk.text for chunk in _cut(text)]
            else:
                pieces = [text]
            for piece in pieces:
                chunk = Chunk(piece, "markdown", 0, 0, self._outline.path)
                where = place(first, max(first, beyond - 1))
                self._add(replace(chunk, is_embedded=number < _EMBEDDED_CHUNKS_OF_A_TABLE), where)

    def lines(self, lines: Sequence[str], place: Callable[[int, int], Place], gap: str = "\n") -> None:
        """Packs whole lines into chunks. `place` is given the positions of a chunk's first and last line."""
        if lines:
            self.text_only(gap.join(lines))
            for number, (first, beyond) in enumerate(row_groups("", [line + gap[1:] for line in lines])):
                is_embedded = number < _EMBEDDED_CHUNKS_OF_A_TABLE
                self.passage(gap.join(lines[first:beyond]), place(first, beyond - 1), is_embedded=is_embedded)

    def text_only(self, markdown: str) -> None:
        """In the document's text but in no chunk. `passage` then adds what is searched in its place."""
        if markdown := _clean(markdown).strip("\n"):
            self._size += len(markdown)
            limits.CHARACTERS.require(self._size)
            self._blocks.append(markdown)

    def passage(self, text: str, place: Place, language: str = "markdown", is_embedded: bool = True) -> None:
        """A chunk that is not added to the document's text. It is cut if it is too long."""
        for chunk in _cut(_clean(text)):
            self._add(replace(chunk, language=language, heading=self._outline.path, is_embedded=is_embedded), place)

    def finish(self, **facts: Any) -> Converted:
        """`facts` are the other fields of `Converted`."""
        return Converted("\n\n".join(self._blocks), tuple(self._chunks), **facts)

    def _add(self, chunk: Chunk, place: Place) -> None:
        self._chunks.append(replace(chunk, locator=_clean(place.locator), fragment=place.fragment))


def _clean(text: str) -> str:
    return well_formed(text).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def _cut(text: str) -> Iterable[Chunk]:
    lines = Lines(text)
    return lines.chunks(0, len(lines), "markdown", "", is_prose=True)


def _as_fields(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    records = (
        "\n".join(f"- {name}: {' '.join(cell.split())}" for name, cell in zip(header, row, strict=False) if cell)
        for row in rows
    )
    return _clean("\n\n".join(records) or "\n".join(f"- {name}" for name in header))


def _opening(chunk: Chunk) -> str:
    """Words to search the original for. A piece of a table starts with the header that all pieces share."""
    lines = chunk.text.split("\n")
    own = lines[2:] if len(lines) > 2 and lines[1].startswith("| ---") else lines[lines[0].startswith("```") :]
    match = _OPENING.search("\n".join(own))
    return f'at "{match[0][:60]}"' if match else "start"
