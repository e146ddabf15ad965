"""citewell approve and citewell withdraw"""

from typing import TYPE_CHECKING, Annotated

import typer

from citewell.cli.options import Home, Json, open_workspace
from citewell.core.counts import counted
from citewell.core.errors import UsageError

if TYPE_CHECKING:
    from citewell.core.evidence import Evidence

Names = Annotated[
    list[str] | None, typer.Argument(metavar="ID_OR_PATH…", help="Documents, or single passages by their ids.")
]
_SHOWN = 50


def approve(
    names: Names = None,
    collection: Annotated[str | None, typer.Option(metavar="NAME", help="All that waits in this collection.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="All that waits, in every collection.")] = False,
    only_list: Annotated[bool, typer.Option("--list", help="Show what is held back, and approve nothing.")] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Let passages that wait for approval be found. With nothing named, list them."""
    from citewell.app import curating
    from citewell.cli.terminal import print_json, show

    if everything and names:
        raise UsageError("Give either --all or the documents to approve.")
    with open_workspace(home) as workspace:
        if only_list or not (names or everything or collection is not None):
            _list(curating.held(workspace, names or (), collection), as_json, is_whole=bool(names))
            return
        count = curating.approve(workspace, names or (), collection)
        left = sum(state == "withdrawn" for state, _ in curating.held(workspace, names or (), collection))
    if as_json:
        print_json({"approved": count})
    else:
        show(f"Approved {counted(count, 'passage')}.", f" Still withdrawn: {left:,}; approve those by id." * bool(left))


def withdraw(names: Names = None, as_json: Json = False, home: Home = None) -> None:
    """Take documents or passages out of search. `citewell approve` puts them back."""
    from citewell.app import curating
    from citewell.cli.terminal import print_json, show

    with open_workspace(home) as workspace:
        count = curating.withdraw(workspace, names or ())
    if as_json:
        print_json({"withdrawn": count})
    else:
        show(f"Withdrew {counted(count, 'passage')}.")


def _list(held: "list[tuple[str, Evidence]]", as_json: bool, is_whole: bool) -> None:
    from citewell.cli.answers import show_reference
    from citewell.cli.terminal import print_json, show

    if as_json:
        print_json({"passages": [{**evidence.model_dump(mode="json"), "state": state} for state, evidence in held]})
        return
    shown = held if is_whole else held[:_SHOWN]
    for state, evidence in shown:
        show_reference(f"{evidence.id} {state}", evidence)
        show("\n".join(f"    {line}" for line in evidence.text.split("\n")), "\n")
    if len(shown) < len(held):
        show(f"Showing {len(shown)} of {len(held):,}. See one document's with: citewell approve --list PATH")
    show("Approve by id or path, or with --collection NAME or --all." if held else "Nothing waits for approval.")
