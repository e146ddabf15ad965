"""Cuts a passage into the smallest pieces that can be quoted: sentences, table rows and runs of code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from citewell.core.document import PROSE_LANGUAGES
from citewell.core.evidence import Evidence

Kind = Literal["sentence", "item", "row", "code"]

_FENCE = re.compile(r"\s*(```|~~~)")
_DIRECTIVE = re.compile(r"\s*(?:```|~~~)+\{(?:note|warning|tip|important|admonition|caution)\}")
_MARKER = re.compile(r"\s*(?:>\s*)*(?:([-*+•]|\d{1,3}[.)])\s+)?")
_NOT_TEXT = re.compile(r"\s*(?:#{1,6}\s.*|[-=~*_^>\s]*|<!--.*-->|</?\w+[^>]*>|\([\w.-]+\)=|\[[^\]]+\]:\s*\S+)\s*")
_TABLE_RULE = re.compile(r"[\s|:]*-[-\s|:]*")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_SENTENCE_END = re.compile(r"(?<=[.!?])[\"'”)*_]*\s+(?=[\"'“(*_`\[]*[^\W_a-z]|`|[a-z]+_\w)|(?<=[。！？])")
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\.g|i\.e|vs|approx|incl|excl|no|nos|fig|mr|mrs|ms|dr|st|inc|ltd|jr|cf)|\b[a-z])\s?\.$",
    re.IGNORECASE,
)
_IMAGE = re.compile(r"!\[[^\]]{0,300}\]\([^)]{0,1000}\)")
_LINK = re.compile(r"\[([^\]]{0,300})\]\([^)]{0,1000}\)")
_ROLE = re.compile(r"\{\w+\}`([^`<]+?)\s*(?:<[^>]*>)?`")
_BOLD = re.compile(r"(?<![\w*])\*\*(?=\w)([^*]+)\*\*(?![\w*])")
_FIELD = re.compile(r"[\w -]{1,30}: \S.{0,60}")
_CODE_LINES = 10
_WRAPPED_LINE = 55


@dataclass(frozen=True)
class Statement:
    start: int
    end: int
    text: str  # as it reads, without markup
    kind: Kind
    block: int  # sentences of one paragraph or list item share it


@lru_cache(maxsize=512)
def statements(evidence: Evidence) -> Sequence[Statement]:
    text = evidence.text
    lines = [(match.start(), match[0]) for match in re.finditer(r"^.*$", text, re.MULTILINE)]
    if evidence.language not in PROSE_LANGUAGES:
        return tuple(_code(text, lines))
    return tuple(_prose(text, lines))


def restate(evidence: Evidence, start: int, end: int) -> str:
    """The whole statements that a span touches, as a reader should see them."""
    touched = [s for s in statements(evidence) if s.start < end and s.end > start]
    text = ""
    for previous, statement in zip([None, *touched], touched, strict=False):
        if previous is None:
            # A line of code or a `status: done` means nothing without whose it is.
            if statement.kind == "code":
                text = f"In {evidence.context}:\n"
            elif statement.kind == "item" and _FIELD.fullmatch(statement.text):
                text = f"{evidence.context} - "
        elif previous.block == statement.block or previous.kind == statement.kind == "sentence":
            text += " "
        else:
            text += "\n- " if statement.kind == "item" else "\n"
        text += statement.text
    return text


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
            yield from _prose(text, inner) if _DIRECTIVE.match(line) else _code(text, inner)
            position = closing + 1
        elif "|" in line and "|" in following and _TABLE_RULE.fullmatch(following):
            header = _cells(line)
            position += 1
        elif line.lstrip().startswith("|") or (header and "|" in line):
            yield Statement(offset, offset + len(line), _row(header, _cells(line)), "row", offset)
        elif _NOT_TEXT.fullmatch(line):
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
    if _NOT_TEXT.fullmatch(following) or _FENCE.match(following) or following.lstrip().startswith("|"):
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


def _code(text: str, lines: list[tuple[int, str]]) -> Iterator[Statement]:
    """Runs of up to ten lines, cut where the indentation is shallowest or a line is blank."""
    lines = [(offset, line) for offset, line in lines if line.strip()]

    def seam_quality(i: int) -> tuple[bool, int, int]:
        offset, line = lines[i]
        after_blank = offset - lines[i - 1][0] > len(lines[i - 1][1]) + 1
        is_closer = line.lstrip()[0] in ")]}"
        return after_blank and not is_closer, len(line.lstrip()) - len(line) - is_closer, i

    first = 0
    while first < len(lines):
        beyond = len(lines)
        if beyond - first > _CODE_LINES + 2:
            beyond = max(range(first + 3, first + _CODE_LINES + 1), key=seam_quality)
        run = lines[first:beyond]
        indent = min(len(line) - len(line.lstrip()) for _, line in run)
        shown = "\n".join(line[indent:].rstrip() for _, line in run)
        yield Statement(run[0][0], run[-1][0] + len(run[-1][1].rstrip()), shown, "code", run[0][0])
        first = beyond


def _cells(line: str) -> list[str]:
    return [_plain(cell.replace("\\|", "|")) for cell in _CELL_EDGE.split(line.strip().strip("|"))]


def _row(header: list[str], cells: list[str]) -> str:
    names = header if len(header) == len(cells) else [""] * len(cells)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=True) if cell)


def _plain(text: str) -> str:
    text = _IMAGE.sub("", re.sub(r"\n\s*>", "\n", text))
    for markup in (_LINK, _ROLE, _BOLD):
        text = markup.sub(r"\1", text)
    return " ".join(text.split())
