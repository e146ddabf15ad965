"""citewell collection"""

from typing import Annotated

import typer

from citewell.cli.options import Home, Json, open_workspace
from citewell.core.counts import counted
from citewell.core.errors import UsageError


def collection(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Create or change it. Default: list all.")
    ] = None,
    require_approval: Annotated[
        bool | None,
        typer.Option("--require-approval/--no-approval", help="Whether its passages wait for `citewell approve`."),
    ] = None,
    description: Annotated[str | None, typer.Option(metavar="TEXT", help="What it holds.")] = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """List the collections, or create or change one."""
    from citewell.app.curating import save_collection
    from citewell.cli.terminal import plain, print_json, show
    from citewell.core.access import OWNER

    if name is None and (require_approval, description) != (None, None):
        raise UsageError("Name the collection to change, as in: citewell collection policies --require-approval")
    with open_workspace(home) as workspace:
        if name is None:
            found = workspace.collections.listed(OWNER)
        else:
            found = [save_collection(workspace, name, description, require_approval)]
    if as_json:
        print_json({"collections": [view.model_dump() for view in found]})
        return
    for view in found:
        facts = (
            counted(view.documents, "document"),
            "requires approval" * view.requires_approval,
            f"{view.pending:,} pending" * bool(view.pending),
            f"{view.withdrawn:,} withdrawn" * bool(view.withdrawn),
        )
        show(plain(view.name, "bold"), f" ({', '.join(filter(None, facts))}) {view.description}".rstrip())
    if not found:
        show("There are no collections. Make one with: citewell ingest PATH --collection NAME")
