"""citewell check"""

from pathlib import Path
from typing import Annotated

import typer

from citewell.cli.options import BaseUrl, Home, Model, open_home
from citewell.core.errors import UnusableReplyError, UsageError


def check(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON Lines of {id, claim, evidence}.")],
    model: Model = None,
    base_url: BaseUrl = None,
    _: Annotated[bool, typer.Option("--json", help="It always prints JSON Lines.")] = False,
    home: Home = None,
) -> None:
    """Judge each claim in a file against its evidence."""
    from citewell.app.question_file import read_json_lines
    from citewell.cli.terminal import print_json

    rows, failed = read_json_lines(file), False
    with open_home(home, model, base_url) as citewell:
        for key, line, row in rows:
            try:
                if isinstance(row, str):
                    raise UsageError(f"{row}.")
                print_json({"id": key, **citewell.check(row.get("claim", ""), row.get("evidence", 0)).model_dump()})
            except (UsageError, UnusableReplyError) as error:
                failed = True
                print_json({"id": key, "error": f"Line {line}: {error}"})
    if failed:
        raise typer.Exit(1)
