"""citewell sync"""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from citewell.cli.options import LOOPBACK, DrainSeconds, Home, Json, MonitorHost, MonitorPort, monitored, open_workspace
from citewell.core.errors import UsageError
from citewell.telemetry.metrics import count_sync

if TYPE_CHECKING:
    from citewell.connectors.report import SyncReport

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600}


def sync(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME…]", help="Connectors. Default: all.")] = None,
    every: Annotated[
        str | None, typer.Option(metavar="PAUSE", help="Keep running, with this pause between runs: 30s, 10m or 2h.")
    ] = None,
    readers: Annotated[
        bool, typer.Option("--refresh-readers", help="Read every document's readers now, due or not.")
    ] = False,
    full: Annotated[bool, typer.Option("--full", help="Fetch everything again, changed or not.")] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Delete what these connectors have synced.")] = False,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Stop once keyword search works, and leave the vectors queued.")
    ] = False,
    host: MonitorHost = LOOPBACK,
    monitor_port: MonitorPort = None,
    drain_seconds: DrainSeconds = 0,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Index Confluence, Jira, GitHub, Databricks and Drive. Run it again to apply what changed there."""
    if forget and (not names or every or readers or full):
        raise UsageError("--forget takes the connectors' names and nothing else, as in: citewell sync --forget wiki")
    if every is not None and (readers or full):
        raise UsageError("Run `citewell sync` with --refresh-readers or --full first, and then with --every.")
    if every is not None:
        pause = _seconds(every)
        with monitored(host, monitor_port, drain_seconds) as health, open_workspace(home) as workspace:
            from citewell.app.monitoring import watch
            from citewell.app.syncing import Syncing
            from citewell.cli.terminal import warn

            watch(health, [workspace])
            health.is_started = True
            warn(f"Syncing, with a pause of {every} between runs. Stop with Ctrl-C.")
            Syncing(workspace).every(pause, names or (), not no_wait, _Repeating(as_json).show, health.stop)
        return
    if monitor_port is not None or drain_seconds or host != LOOPBACK:
        raise UsageError("--monitor-port, --host and --drain-seconds need --every.")
    from citewell.app.syncing import Syncing
    from citewell.cli.terminal import progress_bars

    with open_workspace(home) as workspace, progress_bars() as progress:
        syncing = Syncing(workspace, progress, readers, full)
        report = syncing.forget(names or ()) if forget else syncing.once(names or (), not no_wait)
    _show(report, as_json, tells_of_readers=not forget)
    if report.failed:
        raise typer.Exit(1)


def _seconds(pause: str) -> float:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smh])", pause.strip().lower(), re.ASCII)
    if not match or (seconds := float(match[1]) * _SECONDS_IN[match[2]]) < 1:
        raise UsageError("--every takes a pause of at least a second, with its unit: 30s, 10m or 2h.")
    return seconds


class _Repeating:
    """Says nothing of a run that changed nothing and went as the connector's last one did."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._failed: dict[str, object] = {}

    def show(self, report: "SyncReport") -> None:
        name = report.connectors[0].name if report.connectors else ""
        # A run that could not be settled has no report of its own, and its one problem bears the connector's name.
        count_sync(name or report.failed[0].path, _outcome_of(report))
        is_new = self._failed.get(name) != report.failed
        self._failed[name] = report.failed
        if is_new or report.added or report.updated or report.removed or report.lineage.new_commits:
            _show(report, self._as_json, tells_of_readers=False)


def _outcome_of(report: "SyncReport") -> str:
    if not any(own.is_complete for own in report.connectors):
        return "failed"
    return "partial" if report.failed else "ok"


def _show(report: "SyncReport", as_json: bool, tells_of_readers: bool) -> None:
    from citewell.cli.reports import show_lineage, show_problems
    from citewell.cli.terminal import print_json, show

    show_problems(report, as_json)
    if as_json:
        print_json(report.model_dump())
        return
    for own in report.connectors:
        counts = f"{own.added:,} added, {own.updated:,} updated, {own.removed:,} removed, {own.unchanged:,} unchanged."
        if not own.is_complete:
            counts += " Not all was listed, so not all changes were applied."
        elif tells_of_readers and not own.readers_refreshed:
            counts += " Readers are not due; --refresh-readers reads them now."
        show(f"{own.name}: {counts}")
    show_lineage(report)
