"""Runs the configured connectors, side by side so that a slow one holds up no other."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event, Lock

from citewell.app.ingesting import link, new_reader, notes_on_approval
from citewell.app.lineage_ingest import LineageIngest
from citewell.app.sync_standing import left_over
from citewell.app.working import in_background, plan_jobs, work_off
from citewell.app.workspace import Workspace
from citewell.connectors.registry import Connection
from citewell.connectors.report import ConnectorReport, SyncReport
from citewell.connectors.sync import Sync
from citewell.core.errors import CitewellError, UsageError, explained
from citewell.ingest.report import Problem, Progress
from citewell.ingest.secrets import is_private
from citewell.lineage.remote import RemoteHistory
from citewell.stores.lineage import DbLineage
from citewell.stores.lineage_writer import DbLineageWriter
from citewell.stores.sync_status import sync_states
from citewell.stores.synced import DbSynced
from citewell.stores.vectors import DbVectors

_LOOKS_FOR_A_STOP = 0.2  # seconds


@dataclass
class Syncing:
    workspace: Workspace
    progress: Progress = lambda *_: None
    readers_now: bool = False
    fetch_all: bool = False
    _settling: Lock = field(default_factory=Lock)

    def once(self, names: Sequence[str], wait: bool) -> SyncReport:
        connections = self._chosen(names)
        report = self.workspace.loop.run(self._run(connections))
        report.notes += self._left_over()
        if wait:
            report.failed += work_off(self.workspace, self.progress, uploads=False)
        link(self.workspace, report, self.progress, wait)
        return report

    def every(
        self, seconds: float, names: Sequence[str], embeds: bool, on_report: Callable[[SyncReport], None], stop: Event
    ) -> None:
        """Each connector keeps its own pace, with this pause between its runs."""

        async def repeat(connection: Connection) -> None:
            while True:
                try:
                    report = await self._run([connection])
                except CitewellError as error:  # such as a full disk, which may pass
                    report = SyncReport(failed=[Problem(path=connection.name, reason=explained(error))])
                on_report(report)
                await asyncio.sleep(seconds)

        async def until_stopped(connections: Sequence[Connection]) -> None:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(repeat(connection)) for connection in connections]
                while not await asyncio.to_thread(stop.wait, _LOOKS_FOR_A_STOP):
                    pass
                for task in tasks:
                    task.cancel()

        connections = self._chosen(names)
        with in_background(self.workspace, is_wanted=embeds):
            self.workspace.loop.run(until_stopped(connections))

    def forget(self, names: Sequence[str]) -> SyncReport:
        """Deletes what was synced under these names, whether or not they are still configured."""
        known = {*sync_states(self.workspace.database), *self.workspace.settings.connectors}
        if unknown := [name for name in names if name not in known]:
            raise UsageError(f"There is no connector '{unknown[0]}'. There are: {', '.join(sorted(known)) or 'none'}.")
        reports = []
        for name in dict.fromkeys(names):
            with (store := DbSynced(self.workspace.database, name)).alone():
                reports.append(ConnectorReport(name=name, removed=store.forget(), is_complete=True))
        return self._settled(reports, 0)

    def _chosen(self, names: Sequence[str]) -> list[Connection]:
        synced = {name: each for name, each in self.workspace.connections.items() if each.settings.sync}
        if not synced:
            raise UsageError("No connector is set up to sync. `citewell init` writes a citewell.toml that shows how.")
        if unknown := [name for name in names if name not in synced]:
            raise UsageError(f"No connector '{unknown[0]}' is set up to sync. There are: {', '.join(synced)}.")
        DbVectors(self.workspace.database).adopt_model(self.workspace.settings.embeddings.model)
        return [synced[name] for name in dict.fromkeys(names or synced)]

    async def _run(self, connections: Sequence[Connection]) -> SyncReport:
        database = self.workspace.database
        history = RemoteHistory(DbLineage(database), DbLineageWriter(database), is_private)

        async def run(connection: Connection) -> ConnectorReport:
            store, identities = DbSynced(database, connection.name), self.workspace.settings.identities
            try:
                with store.alone(), new_reader(self.workspace) as reader:
                    sync = Sync(connection, identities, store, reader, history, self.progress)
                    return await sync.run(self.readers_now, self.fetch_all)
            except CitewellError as error:
                return ConnectorReport(name=connection.name, failed=[Problem(path=connection.name, reason=str(error))])

        reports = await asyncio.gather(*map(run, connections))
        return await asyncio.to_thread(self._settled, reports, history.new_commits)

    def _settled(self, reports: Sequence[ConnectorReport], new_commits: int) -> SyncReport:
        """Leaves lineage current and vectors queued."""
        report = SyncReport(connectors=list(reports))
        for own in reports:
            for count in ("added", "updated", "removed", "unchanged"):
                setattr(report, count, getattr(report, count) + getattr(own, count))
            report.failed += [_of(own.name, problem) for problem in own.failed]
            report.skipped += [_of(own.name, problem) for problem in own.skipped]
            report.notes += [f"{own.name}: {note}" for note in own.notes]
        with self._settling:
            LineageIngest(self.workspace, self.progress).settle(report, new_commits)
            plan_jobs(self.workspace, self.progress)
        report.notes += notes_on_approval(self.workspace, report)
        self.workspace.database.flush()
        return report

    def _left_over(self) -> list[str]:
        connections = self.workspace.connections
        synced = sync_states(self.workspace.database)
        return [left_over(name) for name in synced if name not in connections or not connections[name].settings.sync]


def _of(connector: str, problem: Problem) -> Problem:
    return problem if problem.path == connector else Problem(path=f"{connector}: {problem.path}", reason=problem.reason)
