"""Finds blocks and calls in a template's text alone, so that a fault in one place does not hide the rest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_INERT_START = re.compile(r"\{#|\{%[-+]?\s*+raw\s*+[-+]?%\}")
RAW_END = re.compile(r"\{%[-+]?\s*+endraw\s*+[-+]?%\}")
_COMMENT_END = re.compile(r"#\}")
_BLOCK_TAG = re.compile(
    r"\{%[-+]?\s*+(?:(?P<kind>macro|snapshot|test|materialization|docs)\s++(?P<name>\w++)(?:\s*+[-+]?%\})?"
    r"|end(?P<ended>macro|snapshot|test|materialization|docs)\s*+[-+]?%\})"
)
_LITERAL = r"""(?:(\w++)\s*+=\s*+)?(?:'([^'\n]{0,300})'|"([^"\n]{0,300})"|(\d[\d.]*+))"""
_TAG_OR_CALL = re.compile(
    rf"(?P<open>\{{[{{%])|[}}%]\}}|(?<![\w.])(?P<name>ref|source)\s*+\((?P<given>(?:\s*+{_LITERAL}\s*+,?){{1,3}})\s*+\)"
)


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[tuple[str, str], ...]  # each with its keyword, or ""


@dataclass(frozen=True)
class Block:
    name: str
    text: str
    body: str  # between its tags, for a block without parameters
    start: int  # of the body in the file


def has_jinja(text: str) -> bool:
    return "{{" in text or "{%" in text or "{#" in text


def macros_in(text: str) -> dict[str, str]:
    """The source of each macro in a file, by name."""
    return {block.name: block.text for block in blocks(text, "macro")}


def snapshot_names(text: str) -> list[str]:
    return [block.name for block in blocks(text, "snapshot")]


def blocks(text: str, kind: str) -> Iterator[Block]:
    """dbt's blocks do not nest, so one that is left open ends where the next begins."""
    if kind not in text:
        return
    tags = list(_BLOCK_TAG.finditer(_active(text)))
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        if tag["kind"] == kind:
            body_end = following.start() if following else len(text)
            end = following.end() if following and following["ended"] == kind else body_end
            yield Block(tag["name"], text[tag.start() : end], text[tag.end() : body_end], tag.end())


def literal_calls(text: str) -> Iterator[Call]:
    """Calls of ref and source in a template that does not compile."""
    in_tag = False
    for found in _TAG_OR_CALL.finditer(_active(text)):
        if not found["name"]:
            in_tag = bool(found["open"])
        elif in_tag:
            literals = re.findall(_LITERAL, found["given"])
            yield Call(found["name"], tuple((key, "".join(forms)) for key, *forms in literals))


def _active(text: str) -> str:
    """The text with spaces in place of Jinja's comments and raw blocks."""
    parts, done, position = [], 0, 0
    endless = set()
    while start := _INERT_START.search(text, position):
        closer = _COMMENT_END if start[0] == "{#" else RAW_END
        if closer not in endless and (end := closer.search(text, start.end())):
            parts += [text[done : start.start()], " " * (end.end() - start.start())]
            done = position = end.end()
        else:
            endless.add(closer)
            position = start.end()
    return "".join([*parts, text[done:]])
