"""Long work that a page starts and later pages look in on."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from citewell.core.errors import UsageError, explained
from citewell.ingest.report import Progress


@dataclass
class Task:
    title: str
    stage: str = "Starting"
    done: int = 0
    total: int = 0
    is_running: bool = True
    result: str = ""
    problems: Sequence[str] = ()

    def advance(self, stage: str, done: int, total: int) -> None:
        self.stage, self.done, self.total = stage, done, total


class TaskSlot:
    """Runs one task at a time, and remembers the last."""

    def __init__(self) -> None:
        self.task: Task | None = None
        self._starting = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return bool(self.task and self.task.is_running)

    def start(self, title: str, work: Callable[[Progress], tuple[str, Sequence[str]]]) -> None:
        """`work` gives what was done, and what went wrong."""
        with self._starting:
            if self.task and self.task.is_running:
                raise UsageError(f"Wait until this is done: {self.task.title}.")
            self.task = task = Task(title)

        def run() -> None:
            try:
                task.result, task.problems = work(task.advance)
            except Exception as error:
                logging.getLogger(__name__).debug("A task failed.", exc_info=True)
                task.problems = [explained(error)]
            task.is_running = False

        threading.Thread(target=run, name="citewell-task", daemon=True).start()
