"""citewell ui"""

from contextlib import closing
from functools import partial
from typing import Annotated

import typer

from citewell.cli.options import LOOPBACK, BaseUrl, DrainSeconds, Home, Host, Model, MonitorPort, Reader, monitored


def ui(
    host: Host = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8501,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open it in a browser.")] = False,
    monitor_port: MonitorPort = None,
    drain_seconds: DrainSeconds = 0,
    reader: Reader = None,
    model: Model = None,
    base_url: BaseUrl = None,
    home: Home = None,
) -> None:
    """Chat in your browser."""
    with monitored(host, monitor_port, drain_seconds) as health:
        from citewell.app.authentication import Authentication
        from citewell.app.desks import Desks
        from citewell.cli.terminal import open_in_browser, warn
        from citewell.evals.shelf import Shelf
        from citewell.servers.transport import Address
        from citewell.ui.server import serve
        from citewell.ui.session import Site

        def on_listening(url: str) -> None:
            message = f"The chat is at {url}. Stop it with Ctrl-C."
            warn(message) if no_browser else open_in_browser(message, url)

        site_of = partial(Site, evaluations_in=lambda home: Shelf(home, model, base_url))
        with closing(Authentication(home)) as auth:
            desks_in = partial(Desks, model=model, base_url=base_url)
            serve(auth, desks_in, site_of, reader, Address(host, port), health, on_listening)
