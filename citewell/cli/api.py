"""citewell api"""

from typing import Annotated

import typer

from citewell.cli.options import LOOPBACK, Audience, DrainSeconds, Home, Host, MonitorPort, OwnUrl, monitored


def api(
    host: Host = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8770,
    token_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="Require the bearer token that this variable holds.")
    ] = None,
    url: OwnUrl = None,
    audience: Audience = None,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave the jobs to `citewell worker`.")] = False,
    monitor_port: MonitorPort = None,
    drain_seconds: DrainSeconds = 0,
    home: Home = None,
) -> None:
    """Serve uploads, search and documents over HTTP."""
    with monitored(host, monitor_port, drain_seconds) as health:
        from citewell.app.http_api import serve_api
        from citewell.cli.terminal import warn
        from citewell.servers.transport import Address

        address = Address(host, port, url, audience)
        serve_api(
            home, address, token_env, not no_worker, health, lambda at: warn(f"Serving at {at}; see /openapi.json")
        )
