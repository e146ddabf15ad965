"""What pages share, whatever their markup: their charset, and sections that open at their own heading."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

from citewell.core.decoding import NotTextError, decode
from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.office.emphasis import BOLD_LEVEL, reads_as_heading
from citewell.ingest.formats.values import Place, UnreadableError
from citewell.ingest.formats.web.html_markdown import Block, blocks_of
from citewell.ingest.formats.web.html_tree import Node

_DECLARED = re.compile(rb"<(?:\?xml[^<>]*encoding|meta[^<>]*charset)\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
# Pages that name the first are written in its superset, as browsers know.
_SUPERSETS = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_UNSAFE_IN_FRAGMENT = re.compile(r"[\s%#()<>\"]")


def markup_text(data: bytes) -> str:
    """An editor that saves a page again leaves its declaration, so a byte order mark and valid UTF-8 outrank it."""
    declared = _DECLARED.search(data, 0, 8192)
    if declared and not data.startswith(codecs.BOM_UTF8) and (data.isascii() or not _is_utf8(data)):
        with suppress(LookupError, UnicodeError):
            name = codecs.lookup(declared[1].decode()).name
            # A declaration that reads as ASCII is wrong about a charset in which it would not.
            if not name.startswith("utf") and declared[0].decode(name) == declared[0].decode("latin-1"):
                data = data.decode(_SUPERSETS.get(name, name)).encode()
    return plain_text(data)


def plain_text(data: bytes) -> str:
    try:
        return decode(data)
    except NotTextError as error:
        raise UnreadableError(str(error)) from None


def composed(page: Node) -> Composer:
    composer = Composer()
    sections: list[tuple[str, list[Block]]] = [("", [])]
    for block in _with_bold_headings(blocks_of(page)):
        anchor, blocks = sections[-1]
        if block.level and blocks and 0 < blocks[-1].level < block.level:  # a heading alone is no passage
            sections[-1] = (block.anchor or anchor, blocks)
        elif block.level:
            sections.append((block.anchor, []))
        sections[-1][1].append(block)
    for anchor, blocks in sections:
        fragment = _UNSAFE_IN_FRAGMENT.sub(lambda match: f"%{match[0].encode().hex('%').upper()}", anchor)
        composer.prose("\n\n".join(block.markdown for block in blocks), Place(fragment=fragment and f"#{fragment}"))
    return composer


def _with_bold_headings(blocks: list[Block]) -> Iterator[Block]:
    """A bold line heads what follows only within its box, so after that the real heading is given again."""
    real, is_open, has_ended = Block(""), False, False
    for block, below in zip_longest(blocks, blocks[1:]):
        is_over_text = below is not None and not below.is_bold and not below.level
        if block.level:
            real, is_open = block, False
        elif block.is_bold and is_over_text and reads_as_heading(block.markdown):
            block, is_open = Block(f"{'#' * BOLD_LEVEL} {block.markdown}", BOLD_LEVEL, real.anchor), True
        elif is_open and has_ended and real.level:
            is_open = False
            yield real
        has_ended = block.ends_box
        yield block


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
