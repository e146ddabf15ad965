"""Markdown tables, and their rows in groups that fit a chunk."""

from collections.abc import Iterator, Sequence

from citewell.ingest.spans import MAX_CHARACTERS


def table_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def table_head(header: Sequence[str]) -> str:
    return f"{table_row(header)}\n|{' --- |' * len(header)}"


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header. Short rows are padded."""
    width = max(map(len, rows))
    header, *body = ([*row, *[""] * (width - len(row))] for row in rows)
    return "\n".join([table_head(header), *map(table_row, body)])


def row_groups(head: str, rows: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Ranges of rows that fit a chunk beneath `head`. No row is cut, so one that is too long stands alone."""
    room = max(MAX_CHARACTERS - len(head), MAX_CHARACTERS // 2)
    first = size = 0
    for position, row in enumerate(rows):
        if position > first and size + len(row) + 1 > room:
            yield first, position
            first, size = position, 0
        size += len(row) + 1
    yield first, len(rows)
