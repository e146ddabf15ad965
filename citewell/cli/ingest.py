"""citewell ingest"""

import signal
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from citewell.cli.options import Home, Json, listed, open_workspace
from citewell.core.errors import UsageError

if TYPE_CHECKING:
    from citewell.ingest.report import IngestReport


def ingest(
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH…", help="Files, folders or git checkouts.")] = None,
    readers: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Users or groups who may read these; '*' for all. Remembered."),
    ] = None,
    collection: Annotated[str | None, typer.Option(metavar="NAME", help="The collection to file them in.")] = None,
    require_approval: Annotated[
        bool, typer.Option("--require-approval", help="Make that collection's passages wait for `citewell approve`.")
    ] = False,
    tag: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Tags for them. Remembered.")] = None,
    category: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Categories, likewise.")] = None,
    project: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Projects, likewise.")] = None,
    dialect: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Their SQL dialect, such as snowflake. Remembered. Default: guessed."),
    ] = None,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Stop once keyword search works, and leave the vectors queued.")
    ] = False,
    reembed: Annotated[bool, typer.Option("--reembed", help="Embed everything with the configured model.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and apply each change.")] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Index files and folders. Run it again to apply edits, deletions and new readers."""
    from citewell.app import ingesting
    from citewell.cli.terminal import progress_bars

    labels = {"tags": listed(tag), "categories": listed(category), "projects": listed(project)}
    filing = ingesting.filing_of(readers, collection, labels, dialect, require_approval)
    named = ingesting.checked_paths(paths or ())
    if watch and reembed:
        raise UsageError("Run `citewell ingest --reembed` first, and then --watch.")
    with open_workspace(home) as workspace:
        if not named and (watch or filing != ingesting.Filing() or not (reembed or ingesting.has_work_left(workspace))):
            raise UsageError("Name a file or folder to read, as in: citewell ingest ~/notes")
        if watch:
            stop = Event()
            signal.signal(signal.SIGTERM, lambda *_: stop.set())
            ingesting.watch(workspace, named, filing, not no_wait, _Watching(as_json).show, stop)
            return
        with progress_bars() as progress:
            report = ingesting.ingest(workspace, named, filing, not no_wait, reembed, progress)
    _show(report, as_json)
    if report.failed:
        raise typer.Exit(1)


class _Watching:
    """Says nothing of a run that changed nothing, and names each problem once."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._last: IngestReport | None = None

    def show(self, report: "IngestReport") -> None:
        from citewell.cli.terminal import warn

        last, self._last = self._last, report
        if last is None:
            _show(report, self._as_json)
            warn("Watching for changes. Stop with Ctrl-C.")
            return
        news = {
            name: [p for p in getattr(report, name) if p not in getattr(last, name)]
            for name in ("failed", "skipped", "notes")
        }
        if report.added or report.updated or report.removed or report.lineage.new_commits or any(news.values()):
            _show(report if self._as_json else report.model_copy(update=news), self._as_json)


def _show(report: "IngestReport", as_json: bool) -> None:
    from citewell.cli.reports import show_lineage, show_problems
    from citewell.cli.terminal import print_json, show

    show_problems(report, as_json)
    if as_json:
        print_json(report.model_dump())
        return
    show(
        f"Documents: {report.added} added, {report.updated} updated, "
        f"{report.removed} removed, {report.unchanged} unchanged."
    )
    show_lineage(report)
