"""citewell api"""

from typing import Annotated

import typer

from citewell.cli.options import Home


def api(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Beyond loopback, it needs --token-env.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8770,
    token_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="Require the bearer token that this variable holds.")
    ] = None,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave the jobs to `citewell worker`.")] = False,
    home: Home = None,
) -> None:
    """Serve uploads, search and documents over HTTP."""
    from citewell.app.http_api import serve_api
    from citewell.cli.terminal import warn

    serve_api(home, host, port, token_env, not no_worker, lambda url: warn(f"Serving at {url}; see /openapi.json"))
