"""citewell api"""

from typing import Annotated

import typer

from citewell.cli.options import Audience, Home, Host, OwnUrl


def api(
    host: Host = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8770,
    token_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="Require the bearer token that this variable holds.")
    ] = None,
    url: OwnUrl = None,
    audience: Audience = None,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave the jobs to `citewell worker`.")] = False,
    home: Home = None,
) -> None:
    """Serve uploads, search and documents over HTTP."""
    from citewell.app.http_api import serve_api
    from citewell.cli.terminal import warn
    from citewell.servers.transport import Address

    address = Address(host, port, url, audience)
    serve_api(home, address, token_env, not no_worker, lambda at: warn(f"Serving at {at}; see /openapi.json"))
