"""Writes a file so that a reader, or a crash, finds the old one or the new one and never half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from citewell.core.document import sha256


@contextmanager
def replaced_whole(path: Path) -> Iterator[IO[bytes]]:
    """For one writer at a time."""
    draft = path.with_name(f".{sha256(path.name)[:16]}.part")  # the name itself may leave no room for more
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise
