"""citewell get"""

from typing import Annotated

import typer

from citewell.cli.options import Home, Json, Reader, open_home


def get(
    id_or_path: Annotated[
        str, typer.Argument(metavar="ID_OR_PATH", help="A document's id, URI, title or path, or a commit's hash.")
    ],
    reader: Reader = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Print a document as it was indexed."""
    from citewell.cli.terminal import plain, print_json, show

    with open_home(home) as citewell:
        document = citewell.get(id_or_path, reader=reader)
    if as_json:
        print_json(document.model_dump(mode="json"))
    else:
        show(plain(document.title, "bold"), "\n", plain(document.uri, "dim"), "\n\n", document.text.rstrip("\n"))
