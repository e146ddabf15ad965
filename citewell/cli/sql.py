"""citewell sql"""

from typing import TYPE_CHECKING, Annotated

import typer

from citewell.cli.options import Home, Json, Reader

if TYPE_CHECKING:
    from citewell.warehouse.values import Rows

_MOST_ROWS = 100_000
_CELL_CHARACTERS = 200


def sql(
    statement: Annotated[str, typer.Argument(metavar="STATEMENT", help="One query, in the database's dialect.")],
    database: Annotated[
        str,
        typer.Option(
            metavar="URL_OR_FILE",
            show_default=False,
            help="A configured name, a DuckDB or SQLite file, Parquet or CSV files, or a postgresql:// URL.",
        ),
    ] = "",
    max_rows: Annotated[
        int | None,
        typer.Option(min=1, max=_MOST_ROWS, metavar="N", help="The row limit. Default: the database's, or 1000."),
    ] = None,
    reader: Reader = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Run one read-only query on a database."""
    from dataclasses import replace

    from citewell.app.querying import database_at
    from citewell.cli.terminal import print_json, warn
    from citewell.core.access import principal_named
    from citewell.settings import load_settings, resolve_home

    home, principal = resolve_home(home), principal_named(reader)
    chosen = database_at(database, load_settings(home), home, principal)
    if max_rows and (principal.is_owner or max_rows < chosen.max_rows):
        chosen = replace(chosen, max_rows=max_rows)
    result = chosen.query(statement)
    if as_json:
        print_json({"columns": result.columns, "rows": result.rows, "truncated": result.truncated})
        for cut in result.cuts:
            warn(cut)
    else:
        _show_table(result)


def _show_table(result: "Rows") -> None:
    """Columns keep their width, as squeezing them to fit the screen would cut figures."""
    from rich.cells import cell_len

    from citewell.cli.terminal import plain, show
    from citewell.core.counts import counted
    from citewell.warehouse.cells import as_text

    texts = [[as_text(cell) for cell in row] for row in (result.columns, *result.rows)]
    lines = [[plain(_on_one_line(text)).plain for text in row] for row in texts]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    is_numeric = [all(isinstance(row[i], int | float | None) for row in result.rows) for i in range(len(widths))]

    def aligned(line: list[str]) -> str:
        gaps = (" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True))
        cells = zip(line, gaps, is_numeric, strict=True)
        return "  ".join(gap + text if to_right else text + gap for text, gap, to_right in cells).rstrip()

    show(plain(aligned(lines[0]), "bold"))
    print(*map(aligned, [["-" * width for width in widths], *lines[1:]]), sep="\n")
    show(f"({counted(len(result.rows), 'row')})")
    for cut in result.cuts:
        show(plain(cut, "yellow"))
    if any(len(text) > _CELL_CHARACTERS for row in texts for text in row):
        show(plain(f"Values are shown up to {_CELL_CHARACTERS} characters; --json gives more.", "yellow"))


def _on_one_line(text: str) -> str:
    shortened = text if len(text) <= _CELL_CHARACTERS else text[: _CELL_CHARACTERS - 1] + "…"
    return shortened.replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t")
