"""Splits Markdown at its headings, and reads its front matter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml
from markdown_it import MarkdownIt

from citewell.core.document import Chunk
from citewell.ingest.spans import MAX_CHARACTERS, Lines, chunk_at
from citewell.ingest.tables import row_groups

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.{0,20000}?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_HEADING_MARKUP = re.compile(r"\]\([^)]*\)|\s*\{#[^}]*\}$|[`*\[]")
_LONGEST_HEADING = 200
_LONGEST_ROW = 3 * MAX_CHARACTERS
_TABLE = "|"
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
    # Tables and long listings: their first line, the line after them, and the listing's language or _TABLE.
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
    for position, token in enumerate(tokens):
        if token.level or not token.map:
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
    return sections


def _section_chunks(lines: Lines, section: _Section, beyond: int, path: str) -> Iterator[Chunk]:
    first = section.first
    if lines.size(first, beyond) > MAX_CHARACTERS:
        for top, bottom, language in section.blocks:
            yield from lines.chunks(first, top, "markdown", path, is_prose=True)
            if language == _TABLE:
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
