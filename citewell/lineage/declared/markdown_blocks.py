"""A Markdown page as headings, tables and lines of prose, without its code, comments and front matter."""

import html
import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from citewell.lineage.declarations import Lines

_parser = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
_FRONT_MATTER = re.compile(r"(?s)---[ \t]*\n.{0,20000}?\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_LINK = re.compile(r"!?\[([^\[\]]{0,300})\](?:\([^()]{0,500}\)|\[[^\[\]]{0,100}\])")
_DECORATION = re.compile(r"</?(?:a|b|i|u|em|strong|span|code|dfn|abbr|p|sup)\b[^<>]{0,200}>|\s*\{#[^{}]{0,100}\}|\*\*")
_EMPHASIS = re.compile(r"(?<![\w*(])(__|[*_])(?=[^\s*_])([^*_]{1,200}?)(?<=\S)\1(?![\w*])")


@dataclass(frozen=True)
class Heading:
    text: str
    line: int
    level: int


@dataclass(frozen=True)
class Prose:
    text: str  # with its markup
    line: int
    depth: int  # how many lists it is in
    starts_block: bool


@dataclass(frozen=True)
class Table:
    header: list[str] = field(default_factory=list)
    rows: list[tuple[Lines, list[str]]] = field(default_factory=list)


def plain(text: str) -> str:
    """Without links and emphasis. Code stays as it is, in its backticks, which mark the names of columns."""
    parts = re.split(r"(`[^`]*`)", _LINK.sub(r"\1", text))
    for position in range(0, len(parts), 2):
        bare = _EMPHASIS.sub(r"\2", _DECORATION.sub("", re.sub(r"<br ?/?>", "\n", parts[position])))
        parts[position] = html.unescape(re.sub(r"\\([_*|\[\]#.-])", r"\1", bare))
    return "".join(parts).strip()


def front_matter_title(text: str) -> str:
    front_matter = _FRONT_MATTER.match(text)
    title = re.search(r"(?m)^title:(.*)", front_matter[0]) if front_matter else None
    return title[1].strip(" \"'") if title else ""


def blocks_of(text: str) -> list[Heading | Prose | Table]:
    if front_matter := _FRONT_MATTER.match(text):
        text = "\n" * front_matter[0].count("\n") + text[front_matter.end() :]
    blocks: list[Heading | Prose | Table] = []
    table, cells, depth = Table(), list[str](), 0
    tokens = _parser.parse(text)
    for position, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else 0
        opener = tokens[position - 1]
        if token.tag == "li":
            depth += token.nesting
        elif token.type == "table_open":
            table = Table()
            blocks.append(table)
        elif token.type == "tr_open":
            cells = table.header if opener.type == "thead_open" else []
            if cells is not table.header:
                table.rows.append(((line, line), cells))
        elif token.type == "inline" and opener.tag in ("th", "td"):
            cells.append(plain(token.content))
        elif token.type == "inline" and opener.type == "heading_open":
            blocks.append(Heading(plain(token.content), line, int(opener.tag[1])))
        elif token.type == "inline":
            for offset, written in enumerate(token.content.split("\n")):
                unanchored = re.sub(r"<a [^<>]{0,200}>(?:</a>)?|</a>", "", written).strip().removesuffix("\\")
                blocks.append(Prose(unanchored, line + offset, depth, starts_block=offset == 0))
    return blocks
