"""Writes laid-out pages as Markdown, and mends what a page break has cut."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from citewell.core.fences import fenced
from citewell.ingest.formats.composer import Composer, as_plain_text
from citewell.ingest.formats.pdf.aligned import has_columns_of
from citewell.ingest.formats.pdf.headings import Headings
from citewell.ingest.formats.pdf.hyphens import Joiner
from citewell.ingest.formats.pdf.layout import body_of, last_table, open_paragraph
from citewell.ingest.formats.pdf.shapes import PLAIN_BULLETS, Listing, Page, Paragraph, Table, is_figure
from citewell.ingest.formats.table_shapes import as_labelled_values, with_groups_in_rows
from citewell.ingest.formats.values import Place
from citewell.ingest.tables import markdown_table

_BULLET = re.compile(rf"^(?:[{PLAIN_BULLETS}]\s*|[–*] )(?=\S)")
_LEADER = re.compile(r"(?: ?\.){5,} ?")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_YEAR = re.compile(r"(?:19|20)\d\d")
_LONGEST_SENTENCE = 1000


def place_of(*pages: Page) -> Place:
    numbers = "-".join(str(page.number) for page in pages)
    labels = "-".join(page.label or str(page.number) for page in pages)
    remarks = [f"printed {labels}"] * (labels != numbers) + ["OCR"] * any(page.is_recognised for page in pages)
    locator = f"{'pages' if len(pages) > 1 else 'page'} {numbers}" + (f" ({', '.join(remarks)})" if remarks else "")
    return Place(locator, f"#page={pages[0].number}")


def compose(
    pages: Sequence[Page], bookmarks: Mapping[int, Sequence[tuple[str, int]]], note_progress: Callable[[], None]
) -> Composer:
    composer, headings, joiner = Composer(), Headings(pages, bookmarks), Joiner(_passages(pages))
    sentences = {}
    for page, following in pairwise(pages):
        _repeat_header(page, following)
        sentences[page.number] = (_take_cut_sentence(page, following, joiner, headings), place_of(page, following))
    tables = {id(table): text for parts in _whole_tables(pages) for table, text in _table_texts(parts, joiner)}
    for page in pages:
        composer.prose("\n\n".join(_markdown(page, headings, joiner, tables)), place_of(page))
        if page.number in sentences and sentences[page.number][0]:
            composer.prose(*sentences[page.number])
        note_progress()
    return composer


def _passages(pages: Sequence[Page]) -> Iterator[Sequence[str]]:
    for page in pages:
        for block in page.blocks:
            if isinstance(block, Paragraph):
                yield block.lines
            elif isinstance(block, Table):
                yield from (cell for row in block.rows for cell in row)


def _markdown(page: Page, headings: Headings, joiner: Joiner, tables: Mapping[int, str]) -> Iterator[str]:
    for block in page.blocks:
        if isinstance(block, Listing):
            yield fenced(block.code)
        elif isinstance(block, Table):
            yield tables[id(block)]
        elif level := headings.level(block, page.number):
            yield f"{'#' * level} {joiner.join(block.lines)}"
        else:
            yield _prose(joiner.join(block.lines))


def _whole_tables(pages: Sequence[Page]) -> list[list[Table]]:
    """Each as its parts, since a group of rows may run over a page break."""
    wholes: list[list[Table]] = []
    carried = None
    for page in pages:
        opening = next(iter(body_of(page)), None)
        for table in (block for block in page.blocks if isinstance(block, Table)):
            if table is opening and carried and carried.rows[0] == table.rows[0]:
                wholes[-1].append(table)
            else:
                wholes.append([table])
        carried = last_table(page)
    return wholes


def _table_texts(parts: Sequence[Table], joiner: Joiner) -> Iterator[tuple[Table, str]]:
    rows = [parts[0].rows[0], *(row for part in parts for row in part.rows[1:])]
    header, *body = ([_LEADER.sub(" ", joiner.join(cell)) for cell in row] for row in rows)
    grouped = iter(with_groups_in_rows(body))
    items = as_labelled_values([header, *body]) if body and not parts[0].starts_bold else None
    remaining = iter(items or ())
    for part in parts:
        own = list(islice(grouped, len(part.rows) - 1))
        if items:
            count = sum(map(any, own)) + (part is parts[0])
            yield part, "\n".join(islice(remaining, None if part is parts[-1] else count))
        else:
            yield part, markdown_table([header, *own]) if own else as_plain_text(" | ".join(filter(None, header)))


def _prose(text: str) -> str:
    return as_plain_text(_BULLET.sub("- ", _LEADER.sub(" … ", text)))


def _take_cut_sentence(page: Page, following: Page, joiner: Joiner, headings: Headings) -> str:
    """Half a sentence can say the opposite of the whole, so it becomes a passage that cites both pages."""
    rest = next(iter(body_of(following)), None)
    if not isinstance(rest, Paragraph) or (position := open_paragraph(page.blocks, rest)) is None:
        return ""
    start = page.blocks[position]
    if not isinstance(start, Paragraph) or headings.level(start, page.number) or headings.level(rest, following.number):
        return ""
    *before, opening = _SENTENCE_BREAK.split(joiner.join(start.lines))
    closing, *after = _SENTENCE_BREAK.split(joiner.join(rest.lines), maxsplit=1)
    if len(opening) + len(closing) > _LONGEST_SENTENCE or (rest.is_open and not after):
        return ""
    page.blocks[position : position + 1] = [replace(start, lines=(" ".join(before),))] if before else []
    position = following.blocks.index(rest)
    following.blocks[position : position + 1] = [replace(rest, lines=tuple(after))] if after else []
    return _prose(joiner.join([opening, closing]))


def _repeat_header(page: Page, following: Page) -> None:
    table, rest = last_table(page), next(iter(body_of(following)), None)
    if not table or not isinstance(rest, Table) or not has_columns_of(table, rest.columns) or len(table.rows) < 2:
        return
    if rest.rows[0] == table.rows[0] or (rest.starts_bold and table.starts_bold):
        return
    kinds = [{_kind(row[column]) for row in table.rows[1:]} - {""} for column in range(len(table.columns))]
    # Words over a column of figures are a header of its own.
    fits = [
        _kind(cell) in kind
        for cell, kind in zip(rest.rows[0], kinds, strict=True)
        if cell and kind and "text" not in kind
    ]
    if any(fits) if fits else table.starts_bold or table.bottom > 0.8 * page.height:
        mended = replace(rest, rows=(table.rows[0], *rest.rows), starts_bold=table.starts_bold)
        following.blocks[following.blocks.index(rest)] = mended


def _kind(cell: Sequence[str]) -> str:
    text = " ".join(cell)
    return text and ("year" if _YEAR.fullmatch(text) else "figure" if is_figure(text) else "text")
