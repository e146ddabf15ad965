"""citewell export and citewell import"""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from citewell.cli.options import Home, Json, open_workspace
from citewell.core.counts import counted
from citewell.core.errors import UsageError

if TYPE_CHECKING:
    from citewell.app.backup.summary import Summary

_PIPE = "-"


def export(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Such as backup.tar.gz, or - for standard output.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it is there.")] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Back up a home, as it is at one moment."""
    from citewell.app.backup.exporting import export_home, require_home, written_whole
    from citewell.cli.terminal import progress_bars

    if file == _PIPE and (as_json or sys.stdout.isatty()):
        raise UsageError("With -, the backup goes to standard output. Pipe it somewhere, and leave out --json.")
    require_home(home)
    with (
        open_workspace(home) as workspace,
        nullcontext(sys.stdout.buffer) if file == _PIPE else written_whole(Path(file).expanduser(), force) as out,
        progress_bars() as progress,
    ):
        summary = export_home(workspace, out, progress)
    _tell(f"Exported from {workspace.database.name}", summary, as_json, is_aside=file == _PIPE)


def import_(
    file: Annotated[str, typer.Argument(metavar="FILE", help="What `citewell export` wrote, or - for standard input.")],
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Restore a backup into a new home or database. Nothing is embedded again."""
    from citewell.app.backup.importing import import_home
    from citewell.cli.terminal import progress_bars

    if file == _PIPE and sys.stdin.isatty():
        raise UsageError("With -, the backup comes from standard input. Pipe it in, with no -t for `kubectl exec`.")
    try:
        opened = nullcontext(sys.stdin.buffer) if file == _PIPE else Path(file).expanduser().open("rb")
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}. Check the path.") from error
    with opened as backup, open_workspace(home) as workspace, progress_bars() as progress:
        summary = import_home(workspace, backup, "The input" if file == _PIPE else file, progress)
    _tell(f"Imported into {workspace.database.name}", summary, as_json, is_aside=False)


def _tell(what: str, summary: "Summary", as_json: bool, is_aside: bool) -> None:
    from citewell.cli.terminal import print_json, show, warn

    if as_json:
        print_json(summary.model_dump())
        return
    counts = (counted(summary.documents, "document"), counted(summary.vectors, "vector"))
    (warn if is_aside else show)(f"{what}: {', '.join(counts)} and {counted(summary.conversations, 'conversation')}.")
    for note in summary.notes:
        warn(note)
