"""A table's cells laid out on a grid, so that each stays beneath its own header."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from citewell.ingest.formats import limits
from citewell.ingest.formats.table_shapes import as_labelled_values, with_groups_in_rows
from citewell.ingest.formats.web.html_styles import is_bold
from citewell.ingest.formats.web.html_tree import Node
from citewell.ingest.tables import markdown_table

_WIDEST_SPAN = 1000  # as in browsers


@dataclass(frozen=True, eq=False)
class _Cell:
    text: str
    is_header: bool
    column: int  # the first that it covers
    beyond_row: int
    is_bold: bool = False
    is_footer: bool = False


_EMPTY = _Cell("", False, -1, 0)
_Grid = list[list[_Cell]]


def is_layout(table: Node) -> bool:
    """Whether it only arranges the page, as mail and older sites do."""
    rows = [cells for _, row in _rows(table) if (cells := row.elements("td", "th"))]
    if table.get("role") in ("presentation", "none") or not rows:
        return True
    if len(rows) > 1 and any(cell.tag == "th" for row in rows for cell in row):
        return False
    return len(rows) == 1 or max(map(len, rows)) == 1 or table.find("table", "h1", "h2", "h3", "pre") is not None


def table_text(table: Node, text_of: Callable[[Node], str], is_flat: bool) -> str:
    """Stacked headers are joined, and a cell that spans rows is in each of them."""
    grid = [row for row in _grid(table, text_of) if any(cell.text for cell in row)]
    if not grid:
        return ""
    depth = _header_depth(grid)
    header = [
        " / ".join(dict.fromkeys(row[column].text for row in grid[:depth] if row[column].text))
        for column in range(len(grid[0]))
    ]
    body = [[cell.text if cell.column == column else "" for column, cell in enumerate(row)] for row in grid[depth:]]
    # Spacer columns, which printed reports are full of, hold nothing of their own.
    used = sorted({cell.column for row in grid for cell in row if cell.text})
    header, *body = ([row[column] for column in used] for row in (header, *body))
    if is_flat:
        return "; ".join(", ".join(filter(None, row)) for row in (header, *body) if any(row))
    marked = [[row[column].is_header or row[column].is_bold for column in used] for row in grid]
    is_headed = depth > 1 or (depth == 1 and any(cell.is_header for cell in grid[0]) and len(set(grid[0])) > 1)
    if not is_headed and (items := as_labelled_values([header, *body], marked if depth else [(True, False)])):
        return "\n".join(items)
    groupable = [row for row in grid[depth:] if not row[0].is_footer]
    merged = [at for at, row in enumerate(groupable) if len(used) > 1 and row[used[0]] is row[used[-1]]]
    return markdown_table([header, *with_groups_in_rows(body[: len(groupable)], merged), *body[len(groupable) :]])


def _rows(table: Node) -> Iterator[tuple[Node, Node]]:
    """Each row with the group it is in. A footer is shown last wherever it is written."""
    for group in sorted((table, *table.elements("thead", "tbody", "tfoot")), key=lambda group: group.tag == "tfoot"):
        for row in group.elements("tr"):
            yield group, row


def _grid(table: Node, text_of: Callable[[Node], str]) -> _Grid:
    grid: _Grid = []
    last_group, width, characters = None, 0, 0
    for number, (group, row) in enumerate(_rows(table)):
        above: list[_Cell] = grid[-1] if group is last_group else []
        placed = {column: cell for column, cell in enumerate(above) if cell.beyond_row > number}
        column = 0
        for node in row.elements("td", "th"):
            while column in placed:
                column += 1
            is_header = node.tag == "th" or group.tag == "thead"
            text = text_of(node)
            beyond = number + _span(node, "rowspan")
            cell = _Cell(text, is_header, column, beyond, bool(text) and is_bold(node), group.tag == "tfoot")
            placed.update(dict.fromkeys(range(column, column + min(_span(node, "colspan"), _WIDEST_SPAN)), cell))
            limits.CELLS.require(len(placed))
        width = max(width, max(placed, default=-1) + 1)
        characters += sum(len(cell.text) for cell in placed.values())
        limits.CELLS.require(width * (number + 1))
        limits.CHARACTERS.require(characters)
        grid.append([placed.get(column, _EMPTY) for column in range(width)])
        last_group = group
    return [row + [_EMPTY] * (width - len(row)) for row in grid]


def _span(cell: Node, name: str) -> int:
    stated = cell.get(name).strip()[:7]
    if not stated.isdecimal():
        return 1
    return int(stated) or (limits.CELLS.most if name == "rowspan" else 1)  # no rows means all the rest


def _header_depth(grid: _Grid) -> int:
    depth = 0
    while depth < len(grid) - 1 and all(cell.is_header for cell in grid[depth] if cell.text):
        if depth and len(grid[depth]) > 1 and len(set(grid[depth])) == 1:
            break  # one cell across the table, beneath the header, names the rows that follow
        depth += 1
    if depth or any(cell.is_header for cell in grid[0]):
        return depth  # none where each row starts with its own name
    across = [at for at, row in enumerate(grid) if len(row) > 1 and len(set(row)) == 1]
    if len(across) > 1 and across[0] == 0:
        return 0  # the first row names a group, as later ones do
    # Without header cells the first row serves, along with the next if that divides its merged cells.
    first = [cell for cell in grid[0] if cell.text]
    is_divided = len(grid) > 2 and len(set(first)) < len(first) and len(set(grid[1])) > len(set(grid[0]))
    is_beside_tall_cell = len(grid) > 2 and len(set(first)) < len(first) and bool(set(first) & set(grid[1]))
    return 2 if is_beside_tall_cell or (is_divided and not any(_is_figure(cell.text) for cell in grid[1])) else 1


def _is_figure(text: str) -> bool:
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))
