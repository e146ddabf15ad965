"""Child processes for work that may hang, crash or exhaust memory."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO


def command_for(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]


def child_environment() -> dict[str, str]:
    """The child imports from where this process does, and never from the folder it is started in."""
    search_path = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path if entry)
    return {**os.environ, "PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"}


def limit_own_memory(most_bytes: int) -> None:
    if sys.platform == "linux":  # other systems do not enforce it
        import resource

        with suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def take_over_stdout() -> BinaryIO:
    """The channel to the parent. Whatever a library prints stays out of it."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return replies
