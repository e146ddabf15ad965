"""Splits Markdown at its headings, and reads its front matter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml
from markdown_it import MarkdownIt

from citewell.core.document import Chunk
from citewell.ingest.spans import MAX_CHARACTERS, Lines

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.{0,20000}?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_HEADING_MARKUP = re.compile(r"\]\([^)]*\)|\s*\{#[^}]*\}$|[`*\[]")
_LONGEST_HEADING = 200
_parser = MarkdownIt("commonmark").disable(["inline", "text_join"])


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
    long_fences: list[tuple[int, int, str]]


def read_markdown(text: str) -> MarkdownPage:
    lines = Lines(text)
    front_matter, first = _front_matter(text)
    sections = _sections(lines, first)
    chunks: list[Chunk] = []
    trail: list[_Section] = []
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        trail = [*(above for above in trail if 0 < above.level < section.level), section]
        path = " > ".join(filter(None, (above.heading for above in trail)))
        body = list(_section_chunks(lines, section, following.heading_line if following else len(lines), path))
        if not body and (following is None or following.level <= section.level):
            # A heading with nothing beneath it would otherwise be in no chunk and no path.
            body = list(lines.chunks(section.heading_line, section.first, "markdown", path, is_prose=True))
        chunks.extend(body)
    if front_matter.keys() - _DESCRIPTIVE_KEYS or not chunks:
        chunks[:0] = lines.chunks(1, max(1, first - 1), "yaml", "", is_prose=False)
    title = next((section.heading for section in sections[1:2] if section.level == 1), "")
    return MarkdownPage(front_matter, title, "\n".join(lines.lines[first : first + 8]), tuple(chunks))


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
    sections = [_Section(0, "", first, first, [])]
    tokens = _parser.parse("\n" * first + "\n".join(lines.lines[first:]))
    for position, token in enumerate(tokens):
        if token.level or not token.map:
            continue
        top, beyond = token.map
        if token.type == "heading_open":
            heading = " ".join(_HEADING_MARKUP.sub("", tokens[position + 1].content[:1000]).split())
            if len(heading) <= _LONGEST_HEADING:  # a longer one is a paragraph above a rule
                sections.append(_Section(int(token.tag[1]), heading, top, beyond, []))
        elif token.type == "fence" and lines.size(top, beyond) > MAX_CHARACTERS // 2:
            sections[-1].long_fences.append((top, beyond, token.info.strip().partition(" ")[0] or "code"))
    return sections


def _section_chunks(lines: Lines, section: _Section, beyond: int, path: str) -> Iterator[Chunk]:
    first = section.first
    if lines.size(first, beyond) > MAX_CHARACTERS:
        # A long listing is cut as code, so that no piece of it is mistaken for prose.
        for top, bottom, language in section.long_fences:
            yield from lines.chunks(first, top, "markdown", path, is_prose=True)
            is_closed = lines.lines[bottom - 1].strip().startswith(("```", "~~~"))
            yield from lines.chunks(top + 1, bottom - is_closed, language, path, is_prose=False)
            first = bottom
    yield from lines.chunks(first, beyond, "markdown", path, is_prose=True)
