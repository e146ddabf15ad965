"""citewell gateway"""

from typing import Annotated

import typer

from citewell.cli.options import Home, Host


def gateway(
    host: Host = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8760,
    home: Home = None,
) -> None:
    """Serve every MCP server of the registry at one address."""
    from citewell.app.gateway import serve_gateway
    from citewell.cli.terminal import warn

    serve_gateway(home, host, port, lambda url: warn(f"The gateway is at {url}"))
