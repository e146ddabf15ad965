"""citewell login, logout, connect and servers: a user's side of the gateway."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from citewell.cli.options import Home, Json, open_workspace
from citewell.core.errors import UsageError

if TYPE_CHECKING:
    from citewell.app.workspace import Workspace


def login(
    url: Annotated[str | None, typer.Argument(metavar="[URL]", help="The gateway. Default: the last one.")] = None,
    client_id: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="A registered OAuth client, or a metadata document's URL. Default: the gateway's."
        ),
    ] = None,
    home: Home = None,
) -> None:
    """Sign in to a gateway, through which questions then go."""
    from citewell.auth.sign_in import sign_in_for
    from citewell.cli.terminal import open_in_browser, show

    async def open_url(address: str) -> None:
        open_in_browser(f"To sign in, open {address}", address)

    with open_workspace(home) as workspace:
        if not (last := None if url else workspace.login.current()) and not url:
            raise UsageError("Name the gateway, as in: citewell login https://citewell.example.com")
        sign_in = workspace.loop.run(sign_in_for(last.gateway if last else url or ""))
        if sign_in.issuer:
            earlier = last.client_id if last and last.issuer == sign_in.issuer else None
            sign_in = sign_in.model_copy(update={"client_id": client_id or earlier or sign_in.client_id})
            me = workspace.loop.run(workspace.login.in_browser(sign_in, open_url))
        elif client_id:
            raise UsageError("This gateway has no identity provider, and takes a token. Leave out --client-id.")
        else:
            me = workspace.loop.run(workspace.login.with_token(sign_in, _typed_token()))
    show(f"Signed in as {me['user']}. Questions now go through {sign_in.gateway}; `citewell logout` ends that.")


def logout(home: Home = None) -> None:
    """Sign out, and answer from this home again."""
    from citewell.cli.terminal import show

    with open_workspace(home) as workspace:
        if sign_in := workspace.login.current():
            workspace.loop.run(workspace.login.end(sign_in))
    show(f"Signed out of {sign_in.gateway}." if sign_in else "You were not signed in.")


def connect(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Default: list them.")] = None,
    forget: Annotated[bool, typer.Option("--forget", help="Delete the gateway's copy of your grant.")] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Let the gateway search Atlassian, GitHub or Google as you."""
    from citewell.app import connecting
    from citewell.cli.terminal import open_in_browser, print_json, show

    if forget and not name:
        raise UsageError("--forget takes a name, as in: citewell connect github --forget")
    with open_workspace(home) as workspace:
        if name and forget:
            _route(workspace, "DELETE", connecting.connection_path(name))
        elif name:
            gateway = workspace.login.gateway()
            workspace.loop.run(
                connecting.connect(gateway, name, lambda url: open_in_browser(f"To connect, open {url}", url))
            )
        listed = _route(workspace, "GET", "/connections")
    if as_json:
        print_json(listed)
        return
    lines = [f"{each['name']}: {'' if each['connected'] else 'not '}connected" for each in listed["connections"]]
    show("\n".join(lines) or "This gateway has no service to connect.")


def servers(as_json: Json = False, home: Home = None) -> None:
    """List your gateway's servers, with their health and tools."""
    from citewell.cli.terminal import plain, print_json, show

    with open_workspace(home) as workspace:
        listed = _route(workspace, "GET", "/servers")
    if as_json:
        print_json(listed)
        return
    for server in listed["servers"]:
        facts = [server["version"], server["owner"] and f"owned by {server['owner']}", server["endpoint"]]
        health = plain(server["health"], "green" if server["health"] == "up" else "red")
        show(plain(server["name"], "bold"), " ", health, *(f", {fact}" for fact in facts if fact))
        show(f"  {server['problem'] or ', '.join(server['tools']) or 'No tools for you.'}")
    for line in listed["problems"] if listed["servers"] else [*listed["problems"], "No server is open to you."]:
        show(plain(f"! {line}", "yellow"))


def _route(workspace: "Workspace", method: str, path: str) -> dict[str, Any]:
    return workspace.loop.run(workspace.login.gateway().route(method, path))


def _typed_token() -> str:
    """Never an argument, which the shell's history and other users' `ps` would show."""
    from getpass import getpass

    return getpass("Token: ") if sys.stdin.isatty() else sys.stdin.readline()
