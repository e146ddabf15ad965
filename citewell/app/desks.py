"""What one chat process holds for all its windows: the user's home, and the sample company's beside it."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from citewell.app import ingesting
from citewell.app.chat import Chat, Run
from citewell.app.demo import demo_in, prepare_demo
from citewell.app.tasks import TaskSlot
from citewell.app.uploads import Uploads
from citewell.app.working import in_background
from citewell.app.workspace import Workspace
from citewell.core.access import Principal
from citewell.core.counts import counted
from citewell.core.errors import UsageError
from citewell.ingest.report import IngestReport, Progress

if TYPE_CHECKING:
    from citewell.mcp_clients.gateway import Gateway


class Desk:
    def __init__(self, workspace: Workspace, suggested: Sequence[str] = ()) -> None:
        self.workspace = workspace
        self.suggested = suggested  # questions that come with the home
        self.reading = TaskSlot()
        self.evaluating = TaskSlot()
        self._runs: dict[str, Run] = {}

    def chat(self, principal: Principal, gateway: "Gateway | None" = None) -> Chat:
        return Chat(self.workspace, principal, self._runs, gateway)

    def wait_for_questions(self, deadline: float) -> None:
        wait([run.future for run in self._runs.copy().values()], max(0, deadline - time.monotonic()))

    def close(self) -> None:
        """Before its sources close, which a running question would record as their failure."""
        for run in self._runs.copy().values():
            run.future.cancel()

    def read(self, path: str, collection: str | None = None) -> None:
        """Starts to ingest a file or folder of this machine."""
        path = path.strip().strip("\"'")  # as a file manager copies it
        (root,) = ingesting.checked_paths([path])
        try:
            root = root.expanduser().resolve(strict=True)
        except (OSError, RuntimeError, ValueError) as error:
            raise UsageError(f"There is no file or folder {path} on this machine. Check the path.") from error
        filing = ingesting.filing_of(None, collection, {})
        self.reading.start(
            f"Reading {root}",
            lambda progress: _told(ingesting.ingest(self.workspace, [root], filing, True, False, progress)),
        )


class Desks:
    def __init__(self, home: Path | None, model: str | None, base_url: str | None) -> None:
        self._model = (model, base_url)
        self._open = ExitStack()
        self._opening = threading.Lock()
        self._ending = threading.Event()
        self._sample: Desk | None = None
        self.preparing = TaskSlot()
        self.own = self._desk(home)
        self._demo = demo_in(self.own.workspace.home)
        self._ready = self._demo.home / "ready"  # so that a sample which was only half read is not shown

    @property
    def has_sample(self) -> bool:
        return self._ready.exists()

    @property
    def sample(self) -> Desk:
        with self._opening:
            self._sample = self._sample or self._desk(self._demo.home, self._demo.questions[:1])
            return self._sample

    def prepare_sample(self) -> None:
        def work(progress: Progress) -> tuple[str, Sequence[str]]:
            progress("Building its warehouse and history", 0, 0)
            prepare_demo(self.own.workspace.home)
            with closing(Workspace(self._demo.home, *self._model)) as workspace:
                report = ingesting.ingest(workspace, [self._demo.folder], ingesting.Filing(), True, True, progress)
            if not report.failed:
                self._ready.touch()
            return _told(report)

        if not self.has_sample:
            self.preparing.start("Setting up the sample company", work)

    def take_no_more_jobs(self) -> None:
        self._ending.set()

    def wait_for_questions(self, deadline: float) -> None:
        """The deadline is by `time.monotonic`."""
        for desk in filter(None, (self.own, self._sample)):
            desk.wait_for_questions(deadline)

    def close(self) -> None:
        self._open.close()

    def _desk(self, home: Path | None, suggested: Sequence[str] = ()) -> Desk:
        workspace = self._open.enter_context(closing(Workspace(home, *self._model)))
        Uploads(workspace).sweep()
        self._open.enter_context(in_background(workspace, ending=self._ending))
        threading.Thread(target=_warm_up, args=(workspace,), daemon=True).start()
        return self._open.enter_context(closing(Desk(workspace, suggested)))


def _warm_up(workspace: Workspace) -> None:
    """While the user types."""
    import_module("citewell.graph.research")
    workspace.warm_up_quietly()


def _told(report: IngestReport) -> tuple[str, Sequence[str]]:
    counts = f"{report.updated:,} updated, {report.removed:,} removed, {report.unchanged:,} unchanged"
    skipped = f" {counted(len(report.skipped), 'file')} skipped." * bool(report.skipped)
    result = "\n".join([f"{counted(report.added, 'document')} added, {counts}.{skipped}", *report.notes])
    return result, [f"{problem.path}: {problem.reason}" for problem in report.failed]
