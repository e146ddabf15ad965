"""Turns the phrases on each page into blocks in reading order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from citewell.ingest.formats.pdf.aligned import with_tables
from citewell.ingest.formats.pdf.columns import Item, in_reading_order, without_line_numbers
from citewell.ingest.formats.pdf.margins import Margins
from citewell.ingest.formats.pdf.paragraphs import blocks_of, with_justified_lines_whole
from citewell.ingest.formats.pdf.shapes import BULLETS, Block, Page, Paragraph, Table, Text, lines_of

_MOST_FOOTNOTES = 12


def lay_out(page: Page, margins: Margins, previous: Page | None) -> None:
    """Fills `page.blocks`, and frees what they were made from."""
    header, footer = margins.remove(page)
    texts = without_line_numbers(with_justified_lines_whole(page.phrases))
    carried = last_table(previous) if previous else None
    is_typewritten = sum(len(text.text) * (1 if text.is_monospaced else -4) for text in texts) > 0
    blocks: list[Block] = []
    for region in in_reading_order([*texts, *page.tables]):
        found = list(_blocks(region, page, None if blocks else carried, is_typewritten))
        if found and (position := open_paragraph(blocks, found[0])) is not None:
            start, rest = blocks[position], found.pop(0)
            if isinstance(start, Paragraph) and isinstance(rest, Paragraph):
                blocks[position] = replace(start, lines=start.lines + rest.lines, is_open=rest.is_open)
        blocks += found
    page.blocks = [*_asides(header), *blocks, *_asides(footer + page.asides)]
    page.phrases, page.tables, page.rules, page.asides = [], [], [], []


def open_paragraph(blocks: Sequence[Block], following: Block) -> int | None:
    """The position of the paragraph that `following` completes. Footnotes may lie between them."""
    if not isinstance(following, Paragraph) or following.lines[0][0] in BULLETS:
        return None
    for position in range(len(blocks) - 1, max(len(blocks) - _MOST_FOOTNOTES, 0) - 1, -1):
        block = blocks[position]
        if not isinstance(block, Paragraph):
            return None
        if not block.is_aside and block.size > 0.92 * following.size:
            is_alike = block.size < 1.08 * following.size and block.is_bold == following.is_bold
            runs_on = following.lines[0][0].islower() or (len(block.lines) > 1 and len(following.lines) > 1)
            return position if block.is_open and is_alike and (runs_on or block.lines[-1][-1] == "-") else None
    return None


def last_table(page: Page) -> Table | None:
    """The table that ends the page, but for a line at its foot such as "continued"."""
    body = body_of(page)
    if len(body) > 1 and isinstance(body[-2], Table) and body[-2].bottom > 0.75 * page.height:
        is_note = isinstance(body[-1], Paragraph) and len(body[-1].lines) == 1 and not body[-1].is_bold
        body = body[:-1] if is_note else body
    return body[-1] if body and isinstance(body[-1], Table) else None


def body_of(page: Page) -> list[Block]:
    return [block for block in page.blocks if not (isinstance(block, Paragraph) and block.is_aside)]


def _blocks(region: list[Item], page: Page, carried: Table | None, is_typewritten: bool) -> Iterator[Block]:
    for is_text, group in groupby(sorted(region, key=lambda item: item.top), key=lambda item: isinstance(item, Text)):
        items = list(group)
        yield from (item for item in items if isinstance(item, Table))
        if is_text:
            for part in with_tables([item for item in items if isinstance(item, Text)], page.rules, carried):
                yield from [part] if isinstance(part, Table) else blocks_of(lines_of(part), is_typewritten)
        carried = None


def _asides(lines: list[str]) -> list[Paragraph]:
    return [Paragraph((" ".join(line.split()),), 0, is_aside=True) for line in lines if line.strip()]
