"""The runs and blocks that Word and PowerPoint text is read into, and their Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from citewell.core.fences import fenced
from citewell.ingest.describe import date_of
from citewell.ingest.formats.composer import as_plain_text, link_target
from citewell.ingest.formats.emphasis import raised, struck
from citewell.ingest.tables import markdown_table

_WEB_ADDRESS = re.compile(r"(?:https?://|mailto:)", re.IGNORECASE)
_MARKDOWN_NUMBER = re.compile(r"[0-9]{1,9}[.)]")
_SQL = re.compile(r"\s*(?:--.*\s+){0,20}(?:select|with|create|insert|update|delete|merge|alter)\s", re.IGNORECASE)
_DEEPEST_LIST = 8
_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)


@dataclass(frozen=True)
class Run:
    text: str
    address: str = ""
    is_struck: bool = False
    is_raised: bool = False


@dataclass(frozen=True)
class Block:
    kind: Literal["paragraph", "title", "heading", "item", "code", "monospaced", "contents", "table"]
    text: str = ""
    level: int = 0  # a heading's level; for an item, any measure that grows with its depth
    label: str = ""  # an item's number as shown; none for a bullet
    rows: Sequence[Sequence[str]] = ()  # the first is the header
    is_bold: bool = False  # all of it
    caption: str = ""  # of the column of a slide that it stands in


def joined(runs: Iterable[Run]) -> str:
    """Only formatting that changes the meaning is kept."""
    pieces = []
    for address, linked in groupby((run for run in runs if run.text), lambda run: run.address):
        styles = groupby(linked, lambda run: (run.is_struck, run.is_raised))
        text = "".join(_styled("".join(run.text for run in alike), *style) for style, alike in styles)
        if _WEB_ADDRESS.match(address) and text.strip() != address.removeprefix("mailto:"):
            text = _between("[", text, f"]({link_target(address)})")
        pieces.append(text)
    return "".join(pieces)


def numeral(count: int, form: str) -> str:
    """`form` is Word's or PowerPoint's name for it, such as "lowerRoman" or "alphaUcPeriod"."""
    form, text = form.lower(), str(count)
    if "roman" in form and 0 < count < 4000:
        text = ""
        for value, letters in _ROMAN:
            times, count = divmod(count, value)
            text += letters * times
    elif ("letter" in form or "alpha" in form) and 0 < count < 800:
        text = chr(ord("a") + (count - 1) % 26) * ((count + 25) // 26)
    elif form == "decimalzero":
        text = text.zfill(2)
    return text.upper() if "upper" in form or "uc" in form else text


def comment_label(author: str, written: str) -> str:
    name = " ".join(author.split()) or "an unnamed author"
    return ", ".join(filter(None, (f"comment by {name}", date_of({"date": written}))))


def as_markdown(blocks: Iterable[Block]) -> str:
    pieces: list[str] = []
    for kind, alike in groupby(blocks, lambda block: block.kind):
        if kind == "item":
            pieces.append("\n".join(_list_lines(alike)))
        elif kind == "code":
            code = "\n".join(block.text for block in alike).replace("\xa0", " ").strip("\n")
            pieces.append(fenced(code, "sql" if _SQL.match(code) else "") if code.strip() else "")
        elif kind == "table":
            pieces.extend(markdown_table(block.rows) for block in alike)
        elif kind in ("title", "heading"):
            pieces.extend(f"{'#' * min(block.level, 6)} {' '.join(block.text.split())}" for block in alike)
        else:
            pieces.extend(_plain(block.text) for block in alike)
    return "\n\n".join(filter(None, pieces))


def as_line(blocks: Iterable[Block]) -> str:
    """For a table's cell, where line ends cannot keep "12" and "500" apart."""
    lines: list[str] = []
    for block in blocks:
        lines.extend(" / ".join(filter(None, row)) for row in block.rows)
        lines.extend(f"{block.label} {block.text}".split("\n"))
    lines = [" ".join(line.split()) for line in lines if line.strip()]
    return " ".join([*(line if line[-1] in ".,;:!?。" else f"{line};" for line in lines[:-1]), *lines[-1:]])


def _styled(text: str, is_struck: bool, is_raised: bool) -> str:
    text = raised(text) if is_raised else text
    return struck(text) if is_struck else text


def _between(opening: str, text: str, closing: str) -> str:
    core = text.strip()
    return text.replace(core, f"{opening}{core}{closing}", 1) if core else text


def _plain(text: str) -> str:
    return as_plain_text("\n".join(line.strip() for line in text.strip().split("\n")))


def _list_lines(items: Iterable[Block]) -> Iterator[str]:
    above: list[tuple[int, int]] = []  # each open item's level, and the column where its text starts
    for item in items:
        above = [parent for parent in above if parent[0] < item.level][:_DEEPEST_LIST]
        column = above[-1][1] if above else 0
        is_number = _MARKDOWN_NUMBER.fullmatch(item.label)
        marker, text = (item.label, item.text) if is_number else ("-", f"{item.label} {item.text}")
        above.append((item.level, column + len(marker) + 1))
        yield f"{' ' * column}{marker} " + _plain(text).replace("\n", "\n" + " " * above[-1][1])
