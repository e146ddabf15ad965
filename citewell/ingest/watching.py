"""Tells when files may have changed."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event

import watchfiles

from citewell.ingest.file_kinds import TOOL_FOLDERS, is_lock_file
from citewell.ingest.files import fingerprint

# Network drives send no events, and a folder that was replaced sends none any more.
_LOOK_ANYWAY_SECONDS = 60
_TICK_MILLISECONDS = 500
_POLL_SECONDS = 2


def changes(paths: Sequence[Path], home: Path, stop: Event) -> Iterator[None]:
    """Yields once watching has begun, so that nothing is missed during the first run, and then after each change."""

    def matters(_: object, name: str) -> bool:
        path = Path(name)
        if path.parts[-3:] == (".git", "logs", "HEAD"):  # a commit, which may leave every file as it is
            return True
        return not (path.is_relative_to(home) or TOOL_FOLDERS.intersection(path.parts) or is_lock_file(path))

    looked, seen = None, _stamps(paths)
    for has_events in _ticks([path for path in paths if path.is_dir()], matters, stop):
        # Editors replace a file that they save, which would end a watch on it, so named files are polled.
        if has_events or _stamps(paths) != seen or looked is None or time.monotonic() - looked > _LOOK_ANYWAY_SECONDS:
            seen = _stamps(paths)
            yield
            looked = time.monotonic()


def _ticks(folders: Sequence[Path], matters: Callable[[object, str], bool], stop: Event) -> Iterator[bool]:
    if folders:
        with suppress(OSError, RuntimeError):  # the system's limit on watches, or a folder that has gone
            events = watchfiles.watch(
                *folders,
                watch_filter=matters,
                stop_event=stop,
                step=200,
                rust_timeout=_TICK_MILLISECONDS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )
            yield from map(bool, events)
    while not stop.wait(_POLL_SECONDS):
        yield bool(folders)


def _stamps(paths: Sequence[Path]) -> dict[Path, str]:
    stamps = {}
    for path in filter(os.path.isfile, paths):
        with suppress(OSError):  # an editor is replacing it just now
            stamps[path] = fingerprint(path)
    return stamps
