"""Results to stdout, progress and problems to stderr, and documents' text always as plain text."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
from rich.text import Text

from citewell.core.words import printable

_PLAIN_REPORTS = 10
_QUICK_STAGES = {"Comparing": 100}  # so many times as quick as the others


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def show(*pieces: Text | str) -> None:
    Console(soft_wrap=True).print(Text.assemble(*(plain(p) if isinstance(p, str) else p for p in pieces)))


def warn(message: str) -> None:
    Console(stderr=True, soft_wrap=True).print(plain(message))


def open_in_browser(message: str, url: str) -> None:
    import webbrowser
    from threading import Thread

    warn(message)
    if sys.stderr.isatty() and url.startswith(("http://", "https://")):
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def print_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each stage on a terminal; elsewhere a line for each tenth of a long stage."""
    columns = (TextColumn("{task.description:<10}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    tasks: dict[str, TaskID] = {}
    reported: set[tuple[str, int]] = set()

    def draw(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    def write(stage: str, done: int, total: int) -> None:
        is_long = total >= 10 * _PLAIN_REPORTS * _QUICK_STAGES.get(stage, 1)
        if is_long and (tenth := (stage, done * _PLAIN_REPORTS // total)) not in reported:
            reported.add(tenth)
            warn(f"{stage} {done}/{total}")

    if sys.stderr.isatty():
        with bars:
            yield draw
    else:
        yield write


@contextmanager
def spinner() -> Iterator[Callable[[str], None]]:
    if sys.stderr.isatty():
        with Console(stderr=True).status("Starting") as status:
            yield lambda message: status.update(plain(message))
    else:
        yield lambda _: None
