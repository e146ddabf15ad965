"""citewell remove"""

from typing import Annotated

import typer

from citewell.cli.options import Home, Json, open_workspace
from citewell.core.counts import counted


def remove(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="ID_OR_PATH…", help="Documents, files or folders.")
    ] = None,
    collection: Annotated[str | None, typer.Option(metavar="NAME", help="A collection, with all it holds.")] = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Delete documents or a collection from the index. Your own files stay on disk."""
    from citewell.app import curating
    from citewell.cli.terminal import print_json, show, warn

    with open_workspace(home) as workspace:
        removal = curating.remove(workspace, names or (), collection)
    if as_json:
        print_json({"removed": removal.documents})
        return
    show(f"Removed {counted(removal.documents, 'document')}.")
    if removal.files_left:
        warn(
            "What is still on disk is read again when its folder is next ingested. "
            "To keep it out, list it in a .gitignore, or use `citewell withdraw`."
        )
