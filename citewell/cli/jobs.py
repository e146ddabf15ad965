"""citewell worker and citewell jobs"""

from typing import TYPE_CHECKING, Annotated

import typer

from citewell.cli.options import LOOPBACK, DrainSeconds, Home, Json, MonitorHost, MonitorPort, monitored, open_workspace
from citewell.core.errors import UsageError

if TYPE_CHECKING:
    from citewell.ingest.report import Problem

_LISTED = 1000
_SHOWN = 20


def worker(
    once: Annotated[bool, typer.Option("--once", help="Stop when the queue is empty.")] = False,
    host: MonitorHost = LOOPBACK,
    monitor_port: MonitorPort = None,
    drain_seconds: DrainSeconds = 0,
    home: Home = None,
) -> None:
    """Embed, enrich and read uploads as jobs arrive. Several may run at once."""
    if once:
        if monitor_port is not None or drain_seconds or host != LOOPBACK:
            raise UsageError("--monitor-port, --host and --drain-seconds do not go with --once.")
        _work_off(home)
        return
    with monitored(host, monitor_port, drain_seconds) as health, open_workspace(home) as workspace:
        from citewell.app.monitoring import watch
        from citewell.app.working import in_background
        from citewell.cli.terminal import warn

        workspace.check()
        watch(health, [workspace])
        health.is_started = True
        with in_background(workspace):
            warn(f"Working on the jobs of {workspace.home}. Stop with Ctrl-C.")
            while not health.stop.wait(1):  # an endless wait would not notice Ctrl-C on Windows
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


def _work_off(home: Home) -> None:
    from citewell.app.working import work_off
    from citewell.cli.terminal import progress_bars

    with open_workspace(home) as workspace:
        workspace.check()
        with progress_bars() as progress:
            failed = work_off(workspace, progress, uploads=True)
    _exit_if_any(failed)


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
    from citewell.cli.reports import show_failures

    show_failures(failed)
    if failed:
        raise typer.Exit(1)
