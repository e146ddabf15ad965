"""citewell search"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from citewell.cli.options import BaseUrl, Home, Json, Model, Reader, listed, open_workspace
from citewell.core.errors import CitewellError, UsageError, one_line

if TYPE_CHECKING:
    from citewell.core.evidence import SearchResult

_PREVIEW_CHARACTERS = 300


def search(
    query: Annotated[list[str] | None, typer.Argument(metavar="QUERY", help="What to look for.")] = None,
    k: Annotated[int, typer.Option("-k", min=1, max=1000, metavar="N", help="How many passages.")] = 10,
    batch: Annotated[Path | None, typer.Option(metavar="FILE", help="Search for each question in this file.")] = None,
    collection: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only in any of these.")] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only with any of these tags.")] = None,
    category: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Likewise, of categories.")] = None,
    project: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Likewise, of projects.")] = None,
    document: Annotated[str | None, typer.Option(metavar="ID_OR_PATH", help="Only in this document.")] = None,
    min_score: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="X", help="Leave out hits that score less; 0.5 is fair.")
    ] = None,
    reader: Reader = None,
    model: Model = None,
    base_url: BaseUrl = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """List the passages that best match a query."""
    from citewell.app import searching
    from citewell.app.asking import NO_DOCUMENTS
    from citewell.cli.answers import name_the_home
    from citewell.cli.terminal import print_json, show, spinner
    from citewell.core.access import principal_named
    from citewell.core.filters import filters_of

    if bool(query) == bool(batch):
        raise UsageError("Give either a query or --batch FILE.")
    collections = collection and [*collection, *filter(str.strip, listed(collection) or ())]  # a name may hold a comma
    filters = filters_of(collections, listed(tag), listed(category), listed(project), document)
    principal = principal_named(reader)
    with open_workspace(home, model, base_url) as workspace:
        find = partial(searching.search, workspace, principal, k=k, filters=filters, min_score=min_score)
        if batch:
            _search_each(find, batch)
            return
        text = " ".join(query or ())
        with spinner() as progress:
            progress("Searching")
            result = find(text)
        if as_json:
            print_json(result.model_dump(mode="json"))
        elif not (result.hits or result.problems) and searching.has_nothing_to_search(workspace, principal):
            show(NO_DOCUMENTS)
            name_the_home(home)
        else:
            _show_hits(result, text)


def _search_each(find: "Callable[[str], SearchResult]", file: Path) -> None:
    from citewell.app.question_file import read_questions
    from citewell.cli.terminal import print_json

    failed = False
    for question in read_questions(file):
        try:
            if question.error:
                raise CitewellError(question.error)
            print_json({"id": question.id, **find(question.text).model_dump(mode="json")})
        except CitewellError as error:
            failed = True
            print_json({"id": question.id, "error": str(error)})
    if failed:
        raise typer.Exit(1)


def _show_hits(result: "SearchResult", query: str) -> None:
    from citewell.cli.answers import show_reference, wrapped
    from citewell.cli.terminal import plain, show, warn
    from citewell.core.words import stems

    asked = stems(query)
    for number, hit in enumerate(result.hits, 1):
        show_reference(f"{number:>2}.", hit)
        lines = hit.text.split("\n")
        best = max(range(len(lines)), key=lambda line: len(asked & stems(lines[line])))
        if hit.model_written:
            show(plain(wrapped(f"Model-written: {hit.model_written}", "    ", "    "), "dim"))
        preview = one_line("… " * bool(best) + " ".join(lines[best:]), _PREVIEW_CHARACTERS)
        show(wrapped(preview, "    ", "    "), "\n")
    if not result.hits:
        show("Nothing matches.")
    for note in result.notes:
        warn(note)
