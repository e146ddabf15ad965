"""citewell worker and citewell jobs"""

import signal
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from citewell.cli.options import Home, Json, open_workspace

if TYPE_CHECKING:
    from citewell.ingest.report import Problem

_LISTED = 1000
_SHOWN = 20


def worker(
    once: Annotated[bool, typer.Option("--once", help="Stop when the queue is empty.")] = False, home: Home = None
) -> None:
    """Embed, enrich and read uploads as jobs arrive. Several may run at once."""
    from citewell.app.working import in_background, work_off
    from citewell.cli.terminal import progress_bars, warn

    with open_workspace(home) as workspace:
        workspace.check()
        if once:
            with progress_bars() as progress:
                failed = work_off(workspace, progress, uploads=True)
            _exit_if_any(failed)
            return
        stop = stopped_by_sigterm()
        with in_background(workspace):
            warn(f"Working on the jobs of {workspace.home}. Stop with Ctrl-C.")
            while not stop.wait(1):  # an endless wait would not notice Ctrl-C on Windows
                pass


def jobs(
    job_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="One job. Default: all that are not done.")
    ] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Try the failed jobs and files again, now.")] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """List queued and failed work, or try it again."""
    from citewell.cli.terminal import print_json, show
    from citewell.core.access import OWNER

    if retry:
        _retry(home, job_id, as_json)
        return
    with open_workspace(home) as workspace:
        queue = workspace.jobs
        found = queue.listed(["failed", "running", "queued"], _LISTED) if job_id is None else [queue.status(job_id)]
        files = [p for p in workspace.catalog.file_problems(OWNER) if p["kind"] == "failed" and job_id is None]
        counts = queue.counts()
    if as_json:
        print_json({**counts, "jobs": [job.model_dump() for job in found], "failed_files": files})
        return
    for job in found[:_SHOWN]:
        show(f"{job.id}  {job.state:<8}{job.kind:<9}{job.subject}", f"\n    {job.error}" * bool(job.error))
    for problem in files:
        show(f"Failed: {problem['path']}: {problem['reason']}")
    if job_id is None:
        show(f"Jobs: {', '.join(f'{count:,} {state}' for state, count in counts.items())}.")


def stopped_by_sigterm() -> Event:
    stop = Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    return stop


def _retry(home: Home, job_id: str | None, as_json: bool) -> None:
    from citewell.app.retrying import retry
    from citewell.cli.terminal import print_json, progress_bars, show

    with open_workspace(home) as workspace, progress_bars() as progress:
        count, failed = retry(workspace, job_id, progress)
    if as_json:
        print_json({"retried": count, "failed": [problem.model_dump() for problem in failed]})
    else:
        show(f"Tried {count:,} again; {len(failed):,} failed." if count or failed else "Nothing had failed.")
    _exit_if_any(failed)


def _exit_if_any(failed: "list[Problem]") -> None:
    from citewell.cli.terminal import warn

    for problem in failed:
        warn(f"Failed: {problem.path}: {problem.reason}")
    if failed:
        raise typer.Exit(1)
