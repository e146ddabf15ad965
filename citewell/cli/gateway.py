"""citewell gateway"""

from typing import Annotated

import typer

from citewell.cli.options import LOOPBACK, DrainSeconds, Home, Host, MonitorPort, monitored


def gateway(
    host: Host = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8760,
    monitor_port: MonitorPort = None,
    drain_seconds: DrainSeconds = 0,
    home: Home = None,
) -> None:
    """Serve every MCP server of the registry at one address."""
    with monitored(host, monitor_port, drain_seconds) as health:
        from citewell.app.gateway import serve_gateway
        from citewell.cli.terminal import warn

        serve_gateway(home, host, port, health, lambda url: warn(f"The gateway is at {url}"))
