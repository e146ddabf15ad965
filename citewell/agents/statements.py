"""Cuts a passage into the smallest pieces that can be quoted: sentences, table rows and lines of code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from citewell.core.document import PICTURE, PROSE_LANGUAGES
from citewell.core.evidence import Evidence

Kind = Literal["sentence", "item", "row", "code"]

_FENCE = re.compile(r"\s*(```|~~~)")
_DIRECTIVE = re.compile(r"\s*(?:```|~~~)+\{(?:note|warning|tip|important|admonition|caution)\}")
_MARKER = re.compile(r"\s*(?:>\s*)*(?:([-*+•]|\d{1,3}[.)])\s+)?")
_NOT_TEXT = re.compile(r"(?:#{1,6}\s.*|[-=~*_^>\s]*|<!--.*-->|</?\w+[^>]*>|\([\w.-]+\)=|\[[^\]]+\]:\s*\S+)")
_TABLE_RULE = re.compile(r"[\s|:]*-[-\s|:]*")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_SENTENCE_END = re.compile(r"(?<=[.!?])[\"'”)*_~]*\s+(?=[\"'“(*_~`\[]*[^\W_a-z]|`|[a-z]+_\w)|(?<=[。！？])")
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\.g|i\.e|vs|approx|incl|excl|no|nos|fig|mr|mrs|ms|dr|st|inc|bros|ltd|jr|cf)|\b[a-z])\s?\.$",
    re.IGNORECASE,
)
_IMAGE = re.compile(r"!\[[^\]]{0,300}\]\([^)]{0,1000}\)")
_LINK = re.compile(r"\[([^\]]{0,300})\]\([^)]{0,1000}\)")
_ROLE = re.compile(r"\{\w+\}`([^`<]+?)\s*(?:<[^>]*>)?`")
_BOLD = re.compile(r"(?<![\w*])\*\*(?=\w)([^*]+)\*\*(?![\w*])")
_STRUCK = re.compile(r"~~(?=~?[^\s~])(?:(?!~~).){1,1000}~~")  # no longer true, so never said
_FIELD = re.compile(r"[\w -]{1,30}: \S.{0,60}")
_WRAPPED_LINE = 55


@dataclass(frozen=True)
class Statement:
    start: int
    end: int
    text: str  # as it reads, without markup
    kind: Kind
    block: int  # shared within a paragraph, a list item or a listing
    cells: tuple[tuple[str, str], ...] = ()  # of a row: each column's header and value, blank ones too


@lru_cache(maxsize=512)
def statements(evidence: Evidence) -> Sequence[Statement]:
    text = "" if evidence.language == PICTURE else evidence.text
    lines = [(match.start(), match[0]) for match in re.finditer(r"^.*$", text, re.MULTILINE)]
    if evidence.language not in PROSE_LANGUAGES:
        return tuple(_code(lines))
    return tuple(_prose(text, lines))


def touched_by(evidence: Evidence, start: int, end: int) -> list[Statement]:
    return [statement for statement in statements(evidence) if statement.start < end and statement.end > start]


def restate(evidence: Evidence, start: int, end: int) -> str:
    """The whole statements that a span touches, as a reader should see them."""
    touched = touched_by(evidence, start, end)
    if not touched:
        return ""
    # A line of code or a `status: done` means nothing without whose it is.
    text = f"In {evidence.context}:\n" if touched[0].kind == "code" else ""
    if touched[0].kind == "item" and _FIELD.fullmatch(touched[0].text):
        text = f"{evidence.context} - "
    elif evidence.heading and touched[0].kind != "code" and _means_its_heading(touched[0], evidence):
        text = f"{evidence.heading.rpartition(' > ')[2]}: "
    indent = min((len(s.text) - len(s.text.lstrip()) for s in touched if s.kind == "code"), default=0)
    for previous, statement in zip([None, *touched], touched, strict=False):
        if previous is None:
            pass
        elif statement.kind != "code" and (
            previous.block == statement.block or previous.kind == statement.kind == "sentence"
        ):
            text += " "
        else:
            text += "\n- " if statement.kind == "item" else "\n"
        text += statement.text[indent:] if statement.kind == "code" else statement.text
    return text


def attributed(evidence: Evidence, start: int, end: int) -> str:
    """The same, for where a reader would not know whose words they are."""
    return f'From "{evidence.context}": {restate(evidence, start, end)}'


def _means_its_heading(statement: Statement, evidence: Evidence) -> bool:
    """As "This hook…" does at the top of a section, and "in this release" anywhere."""
    opens = statement == statements(evidence)[0] and re.match(r"(?:This|These|It|They)\b", statement.text)
    return bool(opens or re.search(r"\bin this \w+", statement.text))


def _prose(text: str, lines: list[tuple[int, str]]) -> Iterator[Statement]:
    header: list[str] = []
    position = 0
    while position < len(lines):
        offset, line = lines[position]
        following = lines[position + 1][1] if position + 1 < len(lines) else ""
        position += 1
        if fence := _FENCE.match(line):
            closing = next(
                (i for i in range(position, len(lines)) if lines[i][1].strip().startswith(fence[1])),
                len(lines),
            )
            inner = lines[position:closing]
            yield from _prose(text, inner) if _DIRECTIVE.match(line) else _code(inner)
            position = closing + 1
        elif "|" in line and "|" in following and _TABLE_RULE.fullmatch(following):
            header = _cells(line)
            position += 1
        elif line.lstrip().startswith("|") or (header and "|" in line):
            yield _row(offset, line, header)
        elif _NOT_TEXT.fullmatch(line.strip()):
            header = []
        else:
            while position < len(lines) and _continues(lines[position - 1][1], lines[position][1]):
                position += 1
            last_offset, last = lines[position - 1]
            marker = _MARKER.match(line)
            assert marker  # the pattern can match nothing
            kind: Kind = "item" if marker[1] else "sentence"
            yield from _sentences(text, offset + marker.end(), last_offset + len(last.rstrip()), kind)


def _continues(line: str, following: str) -> bool:
    """Whether a line break is only wrapping. Logs and addresses put one statement on each short line."""
    marker = _MARKER.match(following)
    if _NOT_TEXT.fullmatch(following.strip()) or _FENCE.match(following) or following.lstrip().startswith("|"):
        return False
    if marker and marker[1]:
        return False
    is_full = _WRAPPED_LINE <= len(line) <= 130
    return following.lstrip(" >")[:1].islower() or is_full or line.rstrip().endswith(",")


def _sentences(text: str, start: int, end: int, kind: Kind) -> Iterator[Statement]:
    block = start
    for seam in (*_SENTENCE_END.finditer(text, start, end), None):
        stop = seam.start() + len(seam[0].rstrip()) if seam else end
        if seam and (_ABBREVIATION.search(text[max(start, stop - 10) : stop]) or text.count("`", start, stop) % 2):
            continue
        if plain := _plain(text[start:stop]):
            yield Statement(start, stop, plain, kind, block)
        start = seam.end() if seam else end


def _code(lines: list[tuple[int, str]]) -> Iterator[Statement]:
    for offset, line in lines:
        if line.strip():
            yield Statement(offset, offset + len(line.rstrip()), line.rstrip(), "code", lines[0][0])


def _cells(line: str) -> list[str]:
    return [
        _plain(cell.replace("\\|", "|")) for cell in _CELL_EDGE.split(line.strip().removeprefix("|").removesuffix("|"))
    ]


def _row(offset: int, line: str, header: list[str]) -> Statement:
    values = _cells(line)
    cells = tuple(zip(header if len(header) == len(values) else [""] * len(values), values, strict=True))
    text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell)
    return Statement(offset, offset + len(line), text, "row", offset, cells)


def _plain(text: str) -> str:
    text = _STRUCK.sub("", _IMAGE.sub("", re.sub(r"\n\s*>", "\n", text)))
    for markup in (_LINK, _ROLE, _BOLD):
        text = markup.sub(r"\1", text)
    return " ".join(text.split())
