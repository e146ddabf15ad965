"""citewell ingest"""

from typing import TYPE_CHECKING, Annotated

import typer

from citewell.cli.options import Home, Json, open_home
from citewell.core.errors import UsageError

if TYPE_CHECKING:
    from citewell.ingest.report import IngestReport

_NAMED_FOR_A_REASON = 3


def ingest(
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH…", help="Files, folders or git checkouts.")] = None,
    readers: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Users or groups who may read these; '*' for all. Remembered."),
    ] = None,
    collection: Annotated[str | None, typer.Option(metavar="NAME", help="The collection to file them in.")] = None,
    dialect: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Their SQL dialect, such as snowflake. Remembered. Default: guessed."),
    ] = None,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Stop once keyword search works; embed next time.")
    ] = False,
    reembed: Annotated[bool, typer.Option("--reembed", help="Embed everything with the configured model.")] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Index files and folders. Run it again to apply edits, deletions and new readers."""
    from citewell.cli.terminal import print_json, progress_bars, warn

    with open_home(home) as citewell:
        if not (paths or reembed or citewell.status()["pending_vectors"]) or (
            not paths and (readers or collection or dialect)
        ):
            raise UsageError("Name a file or folder to read, as in: citewell ingest ~/notes")
        with progress_bars() as progress:
            report = citewell.ingest(
                *paths or (),
                readers=readers,
                collection=collection,
                dialect=dialect,
                wait=not no_wait,
                reembed=reembed,
                on_progress=progress,
            )
    for problem in report.failed:
        warn(f"Failed: {problem.path}: {problem.reason}")
    if as_json:
        print_json(report.model_dump())
    else:
        _summarise(report)
    if report.failed:
        raise typer.Exit(1)


def _summarise(report: "IngestReport") -> None:
    from citewell.cli.terminal import show, warn
    from citewell.core.counts import counted

    for reason in dict.fromkeys(problem.reason for problem in report.skipped):
        paths = [problem.path for problem in report.skipped if problem.reason == reason]
        more = f" and {len(paths) - _NAMED_FOR_A_REASON} more (--json lists all)" * (len(paths) > _NAMED_FOR_A_REASON)
        warn(f"Skipped, as {reason}: {', '.join(paths[:_NAMED_FOR_A_REASON])}{more}")
    for note in report.notes:
        warn(note)
    show(
        f"Documents: {report.added} added, {report.updated} updated, "
        f"{report.removed} removed, {report.unchanged} unchanged."
    )
    if (lineage := report.lineage).tables or lineage.terms:
        unresolved = f" {lineage.unresolved:,} unresolved; see `citewell lineage --all`." * bool(lineage.unresolved)
        show(
            f"Lineage: {counted(lineage.tables, 'table')}, {counted(lineage.terms, 'term')}, "
            f"{counted(lineage.commits, 'commit')} ({lineage.new_commits:,} new).{unresolved}"
        )
