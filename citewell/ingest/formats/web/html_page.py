"""A page, whatever its markup, as sections that open at their own heading."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.emphasis import BOLD_LEVEL, reads_as_heading
from citewell.ingest.formats.values import Place
from citewell.ingest.formats.web.html_markdown import Block, blocks_of
from citewell.ingest.formats.web.html_tree import Node

_UNSAFE_IN_FRAGMENT = re.compile(r"[\s%#()<>\"]")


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
