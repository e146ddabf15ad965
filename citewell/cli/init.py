"""citewell init"""

from typing import Annotated

import typer

from citewell.cli.options import Home


def init(
    prints: Annotated[bool, typer.Option("--print", help="Print it, and write nothing.")] = False,
    home: Home = None,
) -> None:
    """Write a commented citewell.toml. It shows how to add models, databases and connectors."""
    from citewell.app.starter import starter_config, write_starter_config
    from citewell.cli.terminal import show
    from citewell.settings import resolve_home

    if prints:
        print(starter_config(), end="")
        return
    path = write_starter_config(resolve_home(home))
    show(f"Wrote {path}. Edit it, then run `citewell doctor`.")
