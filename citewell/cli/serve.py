"""citewell serve"""

from typing import Annotated

import typer

from citewell.cli.options import (
    LOOPBACK,
    Audience,
    BaseUrl,
    DrainSeconds,
    Home,
    Host,
    Model,
    MonitorPort,
    OwnUrl,
    Reader,
    monitored,
)
from citewell.core.errors import UsageError

_DEFAULT_PORT = 8765
_SERVERS = "domain-search, code, lineage-graph, live-sql, atlassian, github, databricks, google-drive or tracker-write."


def serve(
    name: Annotated[str, typer.Argument(metavar="NAME", help=_SERVERS)],
    http: Annotated[bool, typer.Option("--http", help="Streamable HTTP, in place of stdio.")] = False,
    host: Host = LOOPBACK,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help=f"With --http. Default: {_DEFAULT_PORT}."),
    ] = None,
    url: OwnUrl = None,
    audience: Audience = None,
    monitor_port: MonitorPort = None,
    drain_seconds: DrainSeconds = 0,
    reader: Reader = None,
    model: Model = None,
    base_url: BaseUrl = None,
    home: Home = None,
) -> None:
    """Run an MCP server for other clients."""
    if not http:
        if port is not None:
            raise UsageError("--port needs --http. Add it, or leave out --port to serve over stdio.")
        if url or audience or host != LOOPBACK:
            raise UsageError("--host, --url and --audience need --http.")
        if monitor_port is not None or drain_seconds:
            raise UsageError("--monitor-port and --drain-seconds need --http.")
        from citewell.app.serving import Serving

        Serving(name, home, model, base_url).over_stdio(reader)
        return
    with monitored(host, monitor_port, drain_seconds) as health:
        from citewell.app.serving import Serving
        from citewell.cli.terminal import warn
        from citewell.servers.transport import Address

        address = Address(host, _DEFAULT_PORT if port is None else port, url, audience)
        serving = Serving(name, home, model, base_url)
        serving.over_http(reader, address, health, lambda at: warn(f"Serving {name} at {at}"))
