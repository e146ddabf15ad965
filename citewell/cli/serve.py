"""citewell serve"""

from typing import Annotated

import typer

from citewell.cli.options import Audience, BaseUrl, Home, Host, Model, OwnUrl, Reader
from citewell.core.errors import UsageError

_DEFAULT_PORT = 8765
_LOOPBACK = "127.0.0.1"
_SERVERS = "domain-search, code, lineage-graph, live-sql, atlassian, github, databricks, google-drive or tracker-write."


def serve(
    name: Annotated[str, typer.Argument(metavar="NAME", help=_SERVERS)],
    http: Annotated[bool, typer.Option("--http", help="Streamable HTTP, in place of stdio.")] = False,
    host: Host = _LOOPBACK,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help=f"With --http. Default: {_DEFAULT_PORT}."),
    ] = None,
    url: OwnUrl = None,
    audience: Audience = None,
    reader: Reader = None,
    model: Model = None,
    base_url: BaseUrl = None,
    home: Home = None,
) -> None:
    """Run an MCP server for other clients."""
    from citewell.app.serving import Serving
    from citewell.cli.terminal import warn
    from citewell.servers.transport import Address

    serving = Serving(name, home, model, base_url)
    if http:
        address = Address(host, _DEFAULT_PORT if port is None else port, url, audience)
        serving.over_http(reader, address, lambda at: warn(f"Serving {name} at {at}"))
    elif port is not None:
        raise UsageError("--port needs --http. Add it, or leave out --port to serve over stdio.")
    elif url or audience or host != _LOOPBACK:
        raise UsageError("--host, --url and --audience need --http.")
    else:
        serving.over_stdio(reader)
