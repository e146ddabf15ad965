"""Converts files in a process of their own, which is ended if one of them hangs it, and replaced if it crashes."""

import pickle
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO

from citewell.core.errors import CitewellError
from citewell.core.processes import child_environment, command_for
from citewell.ingest.formats.values import Converted, UnreadableError

READY, WORKING = "ready", "working"
_START_UP_SECONDS = 120

Reply = str | CitewellError | list[Converted] | None  # None when the process has ended


@dataclass(frozen=True)
class Request:
    converter: str  # a module
    name: str
    data: bytes
    ocr_languages: str
    wants_pictures: bool
    timeout_seconds: float  # without progress


class ParserProcess:
    """Started by the first request, and kept for the next."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._replies: SimpleQueue[Reply] = SimpleQueue()

    def convert(self, request: Request) -> list[Converted]:
        try:
            reply = self._reply_to(request)
        except BaseException:
            self.close()
            raise
        if isinstance(reply, CitewellError):
            raise reply
        if not isinstance(reply, list):
            self.close()
            raise UnreadableError("it crashed the parser, or needs too much memory; save it again, or split it")
        return reply

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.kill()
            child.wait()
            assert child.stdin
            with suppress(OSError):
                child.stdin.close()

    def _reply_to(self, request: Request) -> Reply:
        if self._child is None or self._child.poll() is not None:
            self._start()
        assert self._child and self._child.stdin
        with suppress(OSError):  # it has ended, as its next reply shows
            pickle.dump(request, self._child.stdin)
            self._child.stdin.flush()
        try:
            reply = self._replies.get(timeout=_START_UP_SECONDS)  # once the converter is imported
            while reply in (READY, WORKING):
                reply = self._replies.get(timeout=request.timeout_seconds)
        except Empty:
            raise UnreadableError(
                f"the parser made no progress on it for {request.timeout_seconds:g} s; "
                "save it again, or raise ingest.timeout_seconds"
            ) from None
        return reply

    def _start(self) -> None:
        self.close()
        self._child = subprocess.Popen(
            command_for("citewell.ingest.parser_main"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment(),
        )
        self._replies = SimpleQueue()
        Thread(target=_listen, args=(self._child.stdout, self._replies), daemon=True).start()


def _listen(stream: IO[bytes], replies: SimpleQueue[Reply]) -> None:
    with stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            replies.put(pickle.load(stream))
    replies.put(None)
