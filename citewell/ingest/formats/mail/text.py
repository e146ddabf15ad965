"""A message's bytes as text, and its plain text as whole paragraphs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from itertools import pairwise

from citewell.core.decoding import NotTextError, decode
from citewell.core.words import well_formed
from citewell.ingest.formats.charsets import codec_for
from citewell.ingest.formats.composer import as_plain_text

_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s*=\?[^?\s]+\?[bq]\?[^?]*\?=){0,200}", re.IGNORECASE)
_ITEM = re.compile(r"\s*(?:[-*+•·]|\(?\w{1,2}[.)])\s")
_LABELLED = re.compile(r"[A-Z][\w-]*(?: [\w-]+){0,2}: ")
_LAID_OUT = re.compile(r"\t|\S {3,}\S|\||^\s*(?:--|#|//|[-=_*]{3})")
_QUERY = re.compile(r"\s*(?:(?:select|SELECT)\s|(?i:with \w+ as\b|create (?:or replace|table|view) |insert into ))")
_NARROWEST_WRAP, _WIDEST_WRAP = 50, 100


def decoded(data: bytes, charset: str | None) -> str:
    """The declared charset is often wrong, and text in another is hardly ever valid UTF-8 by chance."""
    candidates = [(charset or "utf-8").strip("\"' ")]
    if not data.isascii() and b"\0" not in data:
        candidates.insert(0, "utf-8")
    for candidate in candidates:
        with suppress(LookupError, ValueError):
            return data.decode(codec_for(candidate)).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    # One bad byte in UTF-8 is damage, not another charset.
    mended = data.decode("utf-8", "replace")
    if sum(not character.isascii() for character in mended) < 4 * mended.count("\ufffd"):
        with suppress(NotTextError):
            return decode(data)
    return mended.replace("\r\n", "\n")


def header_text(value: str | None) -> str:
    def words(match: re.Match[str]) -> str:
        with suppress(HeaderParseError):
            pieces = decode_header(match[0])
            return "".join(decoded(piece, charset) if isinstance(piece, bytes) else piece for piece, charset in pieces)
        return match[0]

    return " ".join(_ENCODED_WORDS.sub(words, well_formed(value or "")).replace("\0", "").split())


def unflowed(text: str, deletes_space: bool) -> str:
    """In `format=flowed`, a line that ends with a space goes on in the next of the same quoting depth."""
    lines: list[tuple[int, list[str]]] = []
    is_open = False
    for line in text.split("\n"):
        words = line.lstrip(">")
        depth, words = len(line) - len(words), words.removeprefix(" ")
        if not (is_open and lines[-1][0] == depth):
            lines.append((depth, []))
        is_open = words.endswith(" ") and words != "-- "
        lines[-1][1].append(words[:-1] if is_open and deletes_space else words)
    return "\n".join("> " * depth + "".join(pieces) for depth, pieces in lines)


def plain_as_markdown(text: str) -> str:
    paragraphs = re.split(r"\n{2,}", "\n".join(line.rstrip() for line in text.split("\n")).strip("\n"))
    return as_plain_text("\n\n".join("\n".join(_rejoined(paragraph.split("\n"))) for paragraph in paragraphs))


def _rejoined(lines: list[str]) -> Iterator[str]:
    width = max((len(line) for line in lines if " " in line.strip()), default=0)
    is_wrapped = _NARROWEST_WRAP <= width <= _WIDEST_WRAP and not any(map(_QUERY.match, lines))
    whole = [lines[0]]
    for line, following in pairwise(lines):
        if is_wrapped and _was_wrapped(whole, line, following, width):
            whole.append(following.lstrip())
        else:
            yield " ".join(whole)
            whole = [following]
    yield " ".join(whole)


def _was_wrapped(whole: list[str], line: str, following: str, width: int) -> bool:
    """Whether the next word did not fit. Lists, code and columns keep their lines."""
    if _ITEM.match(following) or _LABELLED.match(following) or _LAID_OUT.search(line) or _LAID_OUT.search(following):
        return False
    is_indented = len(following) - len(following.lstrip()) > len(line) - len(line.lstrip())
    if (is_indented and not _ITEM.match(whole[0])) or (len(whole) == 1 and len(line.split()) < 4):
        return False
    # Quoting wraps wrapped text again, which leaves a short line in the middle of a sentence.
    is_mid_sentence = len(whole) > 1 and line[-1].isalpha() and following.lstrip()[0].islower()
    return is_mid_sentence or len(line) + 1 + len(following.split()[0]) > width - 6
