"""citewell doctor"""

from typing import Annotated

import typer

from citewell.cli.options import Home, Json

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


def doctor(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME…]", help="Check only these, such as jira. Default: all.")
    ] = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Try each store, model and source, and say what to fix."""
    from citewell.app.doctor import examine
    from citewell.cli.terminal import plain, print_json, show, spinner

    with spinner() as progress:
        progress("Checking")
        results = examine(home, names or ())
    if as_json:
        print_json({"checks": [result.model_dump() for result in results]})
    else:
        width = max(len(result.name) for result in results)
        for result in results:
            status = plain(f"{result.status:<9}", _STYLES[result.status])
            show(status, plain(f"{result.name:<{width}}  ", "bold"), result.detail)
    if any(result.status == "failed" for result in results):
        raise typer.Exit(1)
