"""Splits Markdown at its headings, and reads its front matter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml
from markdown_it import MarkdownIt

from citewell.core.document import Chunk
from citewell.core.errors import CitewellError
from citewell.ingest.spans import MAX_CHARACTERS, Lines, chunk_at
from citewell.ingest.tables import row_groups

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.{0,20000}?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_HEADING_MARKUP = re.compile(r"\]\([^)]*\)|\s*\{#[^}]*\}$|[`*\[]")
_LONGEST_HEADING = 200
_LONGEST_ROW = 3 * MAX_CHARACTERS
_TABLE, _HTML_TABLE = "|", "|html"  # which no listing's language is
_TABLE_TAG = re.compile(r"<(/?)table\b", re.IGNORECASE)
_VERBATIM = re.compile(r"\s*<(?:!--|script|pre|style|textarea)", re.IGNORECASE)
_LONGEST_HTML_TABLE = 200_000
_parser = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])


@dataclass(frozen=True)
class MarkdownPage:
    front_matter: dict[str, Any]
    title: str
    opening: str  # the first lines after the front matter
    chunks: tuple[Chunk, ...]


@dataclass
class _Section:
    level: int
    heading: str
    heading_line: int
    first: int
    # Tables and long listings: their first line, the line after them, and the listing's language or kind of table.
    blocks: list[tuple[int, int, str]] = field(default_factory=list)


class Outline:
    """The headings above the place reached, which carry over from one page of a document to the next."""

    def __init__(self) -> None:
        self.title = ""
        self._trail: list[tuple[int, str]] = []

    @property
    def path(self) -> str:
        return " > ".join(heading for _, heading in self._trail if heading)

    def enter(self, level: int, heading: str) -> None:
        self._trail = [*(above for above in self._trail if above[0] < level), (level, heading)]

    def chunks(self, lines: Lines, first: int) -> list[Chunk]:
        sections = _sections(lines, first)
        self.title = self.title or next((section.heading for section in sections[1:2] if section.level == 1), "")
        chunks: list[Chunk] = []
        for section, following in zip(sections, [*sections[1:], None], strict=True):
            if section.level:
                self.enter(section.level, section.heading)
            beyond = following.heading_line if following else len(lines)
            body = list(_section_chunks(lines, section, beyond, self.path))
            if not body and (following is None or following.level <= section.level):
                # A heading with nothing beneath it would otherwise be in no chunk and no path.
                body = list(lines.chunks(section.heading_line, section.first, "markdown", self.path, is_prose=True))
            chunks.extend(body)
        return chunks


def read_markdown(text: str) -> MarkdownPage:
    lines, outline = Lines(text), Outline()
    front_matter, first = _front_matter(text)
    chunks = outline.chunks(lines, first)
    if front_matter.keys() - _DESCRIPTIVE_KEYS or not chunks:
        chunks[:0] = lines.chunks(1, max(1, first - 1), "yaml", "", is_prose=False)
    return MarkdownPage(front_matter, outline.title, "\n".join(lines.lines[first : first + 8]), tuple(chunks))


# Front matter with any other key (an owner, say) holds facts, so it is searchable too.
_DESCRIPTIVE_KEYS = frozenset({"title", "updated", "date", "tags", "categories", "projects"})


def _front_matter(text: str) -> tuple[dict[str, Any], int]:
    if match := _FRONT_MATTER.match(text):
        try:
            # Every scalar stays a string, so a tag `no` or a title `1.10` is kept as written.
            values = yaml.load(match[1], yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            return {}, 0
        if isinstance(values, dict):
            return values, match[0].rstrip("\n").count("\n") + 1
    return {}, 0


def _sections(lines: Lines, first: int) -> list[_Section]:
    sections = [_Section(0, "", first, first)]
    tokens = _parser.parse("\n" * first + "\n".join(lines.lines[first:]))
    ends = _html_table_ends(lines.text)
    taken = 0  # the lines that a table in HTML covers, in which a blank line starts a new token
    for position, token in enumerate(tokens):
        if token.level or not token.map or token.map[0] < taken:
            continue
        top, beyond = token.map
        if token.type == "heading_open":
            heading = " ".join(_HEADING_MARKUP.sub("", tokens[position + 1].content[:1000]).split())
            if len(heading) <= _LONGEST_HEADING:  # a longer one is a paragraph above a rule
                sections.append(_Section(int(token.tag[1]), heading, top, beyond))
        elif token.type == "fence" and lines.size(top, beyond) > MAX_CHARACTERS // 2:
            sections[-1].blocks.append((top, beyond, token.info.strip().partition(" ")[0].strip(_TABLE) or "code"))
        elif token.type == "table_open":
            sections[-1].blocks.append((top, beyond, _TABLE))
        elif token.type == "html_block" and not _VERBATIM.match(token.content):
            start, end = lines.span(top, beyond)
            if (tag := _TABLE_TAG.search(lines.text, start, end)) and tag.start() in ends:
                taken = top + lines.text.count("\n", start, ends[tag.start()]) + 1
                sections[-1].blocks.append((top, taken, _HTML_TABLE))
    return sections


def _html_table_ends(text: str) -> dict[int, int]:
    """By the offset at which each opens. One that never closes stays text."""
    ends, opened = {}, []
    for tag in _TABLE_TAG.finditer(text):
        if not tag[1]:
            opened.append(tag.start())
        elif opened and tag.end() - (start := opened.pop()) <= _LONGEST_HTML_TABLE:
            ends[start] = tag.end()
    return ends


def _section_chunks(lines: Lines, section: _Section, beyond: int, path: str) -> Iterator[Chunk]:
    first = section.first
    is_long = lines.size(first, beyond) > MAX_CHARACTERS
    for top, bottom, language in section.blocks:
        if is_long or language == _HTML_TABLE:
            yield from lines.chunks(first, top, "markdown", path, is_prose=True)
            if language == _HTML_TABLE:
                yield from _html_table_chunks(lines, top, bottom, path)
            elif language == _TABLE:
                yield from _table_chunks(lines, top, bottom, path)
            else:  # a long listing is cut as code, so that no piece of it is mistaken for prose
                is_closed = lines.lines[bottom - 1].strip().startswith(("```", "~~~"))
                yield from lines.chunks(top + 1, bottom - is_closed, language, path, is_prose=False)
            first = bottom
    yield from lines.chunks(first, beyond, "markdown", path, is_prose=True)


def _table_chunks(lines: Lines, top: int, bottom: int, path: str) -> Iterator[Chunk]:
    """Whole rows beneath the header. A chunk's lines are its rows', and the header's only where they adjoin."""
    head, rows = "\n".join(lines.lines[top : top + 2]), lines.lines[top + 2 : bottom]
    for first, beyond in row_groups(head, rows):
        start, end = top + 2 + first if first else top, top + 2 + beyond
        if len(text := "\n".join([head, *rows[first:beyond]])) > _LONGEST_ROW:
            yield from lines.chunks(start, end, "markdown", path, is_prose=True)
        else:
            yield chunk_at(text.rstrip(), "markdown", start + 1, end, path)


def _html_table_chunks(lines: Lines, top: int, bottom: int, path: str) -> Iterator[Chunk]:
    """As Markdown, where a cell can be quoted with its row and header. Each chunk cites the whole table's lines."""
    from citewell.ingest.formats.web.html import to_markdown  # which imports this module

    try:
        converted = Lines(to_markdown("\n".join(lines.lines[top:bottom])))
    except CitewellError:  # it is past a limit
        yield from lines.chunks(top, bottom, "markdown", path, is_prose=True)
        return
    tables = [block for part in _sections(converted, 0) for block in part.blocks if block[2] == _TABLE]
    for chunk in _section_chunks(converted, _Section(0, "", 0, 0, tables), len(converted), path):
        yield chunk_at(chunk.text, "markdown", top + 1, bottom, path)
