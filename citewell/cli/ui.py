"""citewell ui"""

import sys
from contextlib import closing
from typing import Annotated

import typer

from citewell.cli.options import BaseUrl, Home, Model, Reader


def ui(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8501,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open it in a browser.")] = False,
    reader: Reader = None,
    model: Model = None,
    base_url: BaseUrl = None,
    home: Home = None,
) -> None:
    """Chat in your browser. It listens on this machine only."""
    import webbrowser
    from threading import Thread

    from citewell.app.desks import Desks
    from citewell.cli.terminal import warn
    from citewell.core.access import principal_named
    from citewell.evals.shelf import Shelf
    from citewell.ui.server import serve
    from citewell.ui.session import Site

    def on_listening(url: str) -> None:
        warn(f"The chat is at {url}. Stop it with Ctrl-C.")
        if not no_browser and sys.stderr.isatty():
            Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    principal = principal_named(reader)
    with closing(Desks(home, model, base_url)) as desks:
        serve(Site(desks, principal, lambda home: Shelf(home, model, base_url)), port, on_listening)
