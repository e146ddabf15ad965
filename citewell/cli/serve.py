"""citewell serve"""

from typing import Annotated

import typer

from citewell.cli.options import BaseUrl, Home, Model, Reader
from citewell.core.errors import UsageError

_DEFAULT_PORT = 8765


def serve(
    name: Annotated[str, typer.Argument(metavar="NAME", help="domain-search, code, lineage-graph or live-sql.")],
    http: Annotated[bool, typer.Option("--http", help="Streamable HTTP on 127.0.0.1, in place of stdio.")] = False,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help=f"With --http. Default: {_DEFAULT_PORT}."),
    ] = None,
    reader: Reader = None,
    model: Model = None,
    base_url: BaseUrl = None,
    home: Home = None,
) -> None:
    """Run an MCP server for other clients."""
    from citewell.app import serving
    from citewell.cli.terminal import warn

    if port is not None and not http:
        raise UsageError("--port needs --http. Add it, or leave out --port to serve over stdio.")
    if http and port is None:
        port = _DEFAULT_PORT
    serving.serve(name, home, model, base_url, reader, port, lambda url: warn(f"Serving {name} at {url}"))
